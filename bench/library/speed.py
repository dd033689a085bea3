"""Usage: speed.py BRIDGE [GROUP...]

Times the kernel library beside its peers, and checks each result against PyTorch's. It runs in the peers' environment.
"""

import ctypes
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import torch
from bridge import Library, agree, judge, native, poisoned_like
from compare import compare
from shapes import Case, all_cases
from torch.nn import functional

Work = Callable[[], Any]
TURNS = 4
PEERS = Path(sys.prefix, "lib")


def best_seconds(work: Work) -> float:
    """The shortest of the runs that fit in a twentieth of a second. A pause lets the last one's threads sleep."""
    time.sleep(0.03)
    times: list[float] = []
    while sum(times) < 0.05 or (len(times) < 2 and sum(times) < 0.1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Bench:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.is_right = True

    def row(
        self,
        title: str,
        call: tuple[str, list[torch.Tensor], Sequence[float]],
        want: torch.Tensor,
        peers: Mapping[str, Work],
        target: float | None,
    ) -> float:
        name, inputs, numbers = call
        got = poisoned_like(want)
        ours = self.library.prepare(name, [*inputs, got], numbers)
        ours()
        agrees = agree(got, want, torch.finfo(want.dtype).eps) if want.element_size() == 2 else agree(got, want)
        self.is_right &= agrees
        # The contestants take turns, so that a slow spell of the machine falls on them all.
        turns = [(best_seconds(work), who) for _ in range(TURNS) for who, work in {"": ours, **peers}.items()]
        seconds, (theirs, peer) = min(t for t, who in turns if not who), min(turn for turn in turns if turn[1])
        ratio = theirs / seconds
        verdict = "WRONG" if not agrees else judge(ratio, target)
        print(
            f"{title:<44}{seconds * 1e3:>9.3f} ms {peer:>10}{theirs * 1e3:>10.3f} ms {ratio:>6.2f} {verdict}",
            flush=True,
        )
        return ratio

    def matmul(self) -> None:
        blas, dnnl = ctypes.CDLL(str(PEERS / "libopenblas.so.0")), ctypes.CDLL(str(PEERS / "libdnnl.so"))
        shapes = [(n, n, n) for n in [256, 512, 1024, 2048]]
        shapes += [(1000, 777, 901), (333, 1234, 555), (16384, 256, 64), (1, 4096, 4096), (4096, 4096, 1)]
        ratios = []
        for m, k, n in shapes:
            a, b, c = torch.randn(m, k), torch.randn(k, n), torch.empty(m, n)
            by_rows, plain, turned = 101, 111, 112  # CBLAS's names for an order and for transposing.
            blas_call = native(blas.cblas_sgemm, by_rows, plain, plain, m, n, k, 1.0, a, k, b, n, 0.0, c, n)
            if m == 1:
                blas_call = native(blas.cblas_sgemv, by_rows, turned, k, n, 1.0, b, n, a, 1, 0.0, c, 1)
            if n == 1:
                blas_call = native(blas.cblas_sgemv, by_rows, plain, m, k, 1.0, a, k, b, 1, 0.0, c, 1)
            dnnl_call = native(dnnl.dnnl_sgemm, ord("N"), ord("N"), m, n, k, 1.0, a, k, b, n, 0.0, c, n)
            peers = {"OpenBLAS": blas_call, "oneDNN": dnnl_call}
            ratios.append(self.row(f"matmul {m} x {k} x {n}", ("matmul", [a, b], []), a @ b, peers, None))
        print(f"{'matmul, geometric mean':<81}{geometric_mean(ratios):>7.2f} {judge(geometric_mean(ratios), 1)}")

    def bandwidth(self) -> None:
        loops, n = self.library.native, 1 << 25
        x, y, out = torch.randn(n), torch.randn(n), torch.zeros(n)
        square, reading = x.view(4096, -1), {"a loop": native(loops.sum_loop, x, n)}
        self.row("sum of 2^25", ("sum", [x], [0]), x.double().sum().float(), reading, 0.85)
        for name, axis in [("sum", 0), ("sum", 1), ("amax", 1), ("argmax", 1)]:
            want = getattr(torch, name)(square, axis)
            self.row(f"{name} of 4096 x 8192 along {axis}", (name, [square], [axis]), want, reading, 0.85)
        self.row(
            "map of 2 x 2^25", ("map", [x, y], []), 2 * x + y, {"a loop": native(loops.map_loop, x, y, out, n)}, 0.85
        )
        moving = {"a loop": native(loops.increment_loop, x, out, n)}
        self.row("inclusive_sum of 2^25", ("cumsum", [x], [0]), x.double().cumsum(0).float(), moving, 0.85)
        turning = {"PyTorch": partial(out.view(8192, -1).copy_, square.T)}
        self.row("transpose of 4096 x 8192", ("copy", [square.T], []), square.T, turning, None)

    def against_torch(
        self, title: str, call: tuple[str, list[torch.Tensor], Sequence[float]], work: Work, target: float
    ) -> None:
        self.row(title, call, work(), {"PyTorch": work}, target)

    def normalise(self) -> None:
        for rows, n in [(512, 768), (4096, 4096)]:
            x, w, b, size = torch.randn(rows, n), torch.randn(n), torch.randn(n), f"{rows} x {n}"
            self.against_torch(f"softmax {size}", ("softmax", [x], [1]), partial(torch.softmax, x, 1, out=x.clone()), 1)
            self.against_torch(
                f"layer_norm {size}", ("layer_norm", [x, w, b], []), partial(functional.layer_norm, x, [n], w, b), 1
            )
            self.against_torch(
                f"rms_norm {size}", ("rms_norm", [x, w], []), partial(functional.rms_norm, x, [n], w, 1e-5), 1
            )

    def attention(self) -> None:
        for queries, keys, features, causal in [(1024, 1024, 64, False), (1024, 1024, 128, True), (1, 2048, 64, False)]:
            q, k, v = (torch.randn(1, 12, n, features) for n in [queries, keys, keys])
            title = f"attention 12 x {queries} x {keys} x {features}{', causal' * causal}"
            work = partial(functional.scaled_dot_product_attention, q, k, v, is_causal=causal)
            self.against_torch(title, ("attention", [q, k, v], [causal]), work, 1)

    def conv(self) -> None:
        """PyTorch's convolutions are oneDNN's. It gets the better of its two layouts."""
        layers = [(64, 64, 56, 3, 1, 1), (256, 256, 14, 3, 1, 1), (256, 64, 56, 1, 1, 1), (3, 64, 224, 7, 2, 1)]
        for channels, outputs, side, window, stride, groups in [*layers, (96, 96, 56, 3, 1, 96)]:
            x, b = torch.randn(4, channels, side, side), torch.randn(outputs)
            w = torch.randn(outputs, channels // groups, window, window)
            peers: dict[str, Work] = {}
            for peer, order in {"oneDNN": torch.contiguous_format, "oneDNN, NHWC": torch.channels_last}.items():
                given = [x.contiguous(memory_format=order), w.contiguous(memory_format=order), b]
                peers[peer] = partial(torch.mkldnn_convolution, *given, [window // 2] * 2, [stride] * 2, [1, 1], groups)
            title = f"conv 4 x {channels} x {side}^2 to {outputs}, {window}^2 / {stride}{', depthwise' * (groups > 1)}"
            numbers = [groups, stride, stride, window // 2, window // 2, 1, 1]
            self.row(title, ("conv", [x, w, b], numbers), peers["oneDNN"](), peers, 0.7)

    def fft(self) -> None:
        fftw = ctypes.CDLL(str(PEERS / "libfftw3f.so"), ctypes.RTLD_GLOBAL)
        threads = ctypes.CDLL(str(PEERS / "libfftw3f_omp.so"))
        threads.fftwf_init_threads()
        threads.fftwf_plan_with_nthreads(torch.get_num_threads())
        fftw.fftwf_set_timelimit(ctypes.c_double(0.5))
        fftw.fftwf_plan_many_dft.restype = ctypes.c_void_p
        for lines, n in [(4096, 256), (1024, 1024), (256, 4096), (1, 1 << 20), (1000, 1000), (256, 1009)]:
            x, out = torch.empty(lines, n, dtype=torch.complex64), torch.empty(lines, n, dtype=torch.complex64)
            forward, measure, length = -1, 0, ctypes.byref(ctypes.c_int(n))
            plan = native(fftw.fftwf_plan_many_dft, 1, length, lines, x, 0, 1, n, out, 0, 1, n, forward, measure)()
            x.normal_()
            self.row(
                f"fft {lines} x {n}",
                ("fft", [x], [1]),
                torch.fft.fft(x),
                {"FFTW": native(fftw.fftwf_execute, plan)},
                0.5,
            )

    def sort(self) -> None:
        n = 1 << 24
        x = torch.randint(-(1 << 31), 1 << 31, [n], dtype=torch.int32)
        want = torch.from_numpy(x.numpy().copy())
        want.numpy().sort()
        peer = native(self.library.native.standard_sort, x, out := x.clone(), n)
        self.row("sort of 2^24 integers", ("sort_integers", [x], []), want, {"std::sort": peer}, 5)
        self.is_right &= agree(out, want)

    def case(self, title: str, case: Case) -> float:
        want = case.peer().clone() if case.want is None else case.want
        return self.row(title, (case.name, case.inputs, case.numbers), want, {"PyTorch": case.peer}, None)

    def shapes(self) -> None:
        ratios = [self.case(title, make()) for title, make in all_cases()]
        print(f"{'other shapes, geometric mean':<81}{geometric_mean(ratios):>7.2f}")

    def random(self) -> None:
        self.is_right &= compare(self.library, rounds=int(os.environ.get("ROUNDS", 10)))


def main() -> int:
    torch.manual_seed(1)  # By chance, a long sum could come so near 0 that no rounding is small beside it.
    bench = Bench(Library(Path(sys.argv[1])))
    groups = ["matmul", "bandwidth", "normalise", "attention", "conv", "fft", "sort", "shapes", "random"]
    for group in sys.argv[2:] or groups:
        getattr(bench, group)()
    return 0 if bench.is_right else 1


if __name__ == "__main__":
    sys.exit(main())
