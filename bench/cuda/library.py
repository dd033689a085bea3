"""Usage: library.py KIT [GROUP...]

Times the kernel library on a GPU beside cuBLAS, CUB, Triton and PyTorch, and checks each result against PyTorch's.
KIT is the folder of libcuda_library.so and libcub_peers.so. The groups are the methods that GROUPS names.
With CUBELET_BENCH_DRY=1 it runs tiny shapes on the CPU, whose times mean nothing.
"""

import ctypes
import os
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import torch
from bridge import Library, agree, judge, native, poisoned_like
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Work = Callable[[], Any]
Call = tuple[str, list[torch.Tensor], Sequence[float]]
GROUPS = [
    "squares",
    "transformer",
    "skinny",
    "types",
    "attention",
    "normalise",
    "lines",
    "sort",
    "elements",
    "windows",
    "others",
]
IS_DRY = os.environ.get("CUBELET_BENCH_DRY") == "1"
HALF = torch.bfloat16


def size(real: int, dry: int = 32) -> int:
    return min(real, dry) if IS_DRY else real


def noise(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(shape).to(dtype)


def wait() -> None:
    if not IS_DRY:
        torch.cuda.synchronize()


def repeated(work: Work, times: int) -> None:
    for _ in range(times):
        work()
    wait()


def seconds_of(contestants: Mapping[str, Callable[[int], None]]) -> dict[str, float]:
    """The median of batches of about 10 ms. The contestants take turns, since a hot GPU lowers its clock."""

    def timed(run: Callable[[int], None], times: int) -> float:
        start = time.perf_counter()
        run(times)
        return (time.perf_counter() - start) / times

    batch = {name: 1 if IS_DRY else max(round(0.01 / timed(run, 2)), 1) for name, run in contestants.items()}
    rounds = [{name: timed(run, batch[name]) for name, run in contestants.items()} for _ in range(size(7, 1))]
    return {name: median(each[name] for each in rounds) for name in contestants}


def in_triton(kind: str, *inputs: torch.Tensor) -> dict[str, Work]:
    try:
        from triton_peers import normalisers
    except ImportError as error:
        print(f"SKIPPED: Triton, since {error}")
        return {}
    return normalisers(kind, *inputs)


class Bench:
    def __init__(self, kit: Path) -> None:
        self.library = Library(kit / "libcuda_library.so")
        self.is_right = True
        try:
            self.cub: ctypes.CDLL | None = None if IS_DRY else ctypes.CDLL(str(kit / "libcub_peers.so"))
        except OSError as error:
            self.cub = None
            print(f"SKIPPED: CUB, since {error}")

    def row(
        self,
        title: str,
        call: Call,
        peers: Mapping[str, Work],
        target: float | None = None,
        want: torch.Tensor | None = None,
        tolerance: float | None = None,
        flops: float = 0,
    ) -> float:
        """`want` is by default what the first peer gives. The ratio is to the quickest peer that works."""
        results = {}
        for peer, work in peers.items():
            try:
                results[peer] = work()
            except Exception as error:
                print(f"SKIPPED: {peer} for {title}, since {repr(error)[:140]}")
        want = next(iter(results.values())) if want is None else want
        name, inputs, numbers = call
        got = poisoned_like(want, keeps_order=name == "conv")
        wait()
        ours = self.library.prepare(name, [*inputs, got], numbers)
        ours()
        agrees = agree(got, want, tolerance or (2e-2 if want.element_size() == 2 else 1e-4))
        self.is_right &= agrees
        seconds = seconds_of({"": ours} | {peer: partial(repeated, peers[peer]) for peer in results})
        own = seconds.pop("")
        line, ratio = f"{title:<58}{own * 1e6:>10.1f} us", float("nan")
        if seconds:
            theirs, peer = min((value, peer) for peer, value in seconds.items())
            ratio = theirs / own
            line += f" {peer:>10}{theirs * 1e6:>10.1f} us {ratio:>6.2f} {judge(ratio, target)}"
        print(line + f"  {flops / own / 1e12:.0f} TFLOP/s" * (flops > 0) + "  WRONG" * (not agrees), flush=True)
        return ratio

    def against_torch(self, title: str, call: Call, work: Work, target: float | None = None) -> None:
        self.row(title, call, {"PyTorch": work}, target)

    def against_cub(self, title: str, call: Call, work: Work, *more: float, want: torch.Tensor | None = None) -> None:
        """The target is CUB's, so without CUB there is none."""
        name, [x], _ = call
        want = work() if want is None else want
        if self.cub is None:
            self.row(title, call, {"PyTorch": work}, want=want)
            return
        out = poisoned_like(want)
        peer = native(getattr(self.cub, name), x, out, x.numel(), *more)
        if peer() != 0 or not agree(out, want, 1e-4):
            raise RuntimeError(f"CUB's {name} fails, or disagrees with PyTorch")
        self.row(title, call, {"CUB": peer}, 0.95, want)

    def product(self, m: int, k: int, n: int, order: str, target: float | None, dtype: torch.dtype = HALF) -> float:
        """`order` has an N for each factor that lies by rows, and a T for one that lies by columns."""
        m, k, n = size(m), size(k), size(n)
        a = noise(m, k, dtype=dtype) if order[0] == "N" else noise(k, m, dtype=dtype).T
        b = noise(k, n, dtype=dtype) if order[1] == "N" else noise(n, k, dtype=dtype).T
        peer = {"cuBLAS": partial(torch.mm, a, b, out=torch.empty(m, n, dtype=dtype))}
        title = f"matmul {str(dtype)[6:]} {m} x {k} x {n} {order}"
        return self.row(title, ("matmul", [a, b], []), peer, target, flops=2 * m * k * n)

    def squares(self) -> None:
        for side in [4096, 8192]:
            for order in ["NN", "NT"]:
                self.product(side, side, side, order, 1)

    def transformer(self) -> None:
        """The projections and the feed-forward layers of models of 768, 4096 and 8192 features."""
        layers = [(768, 2304), (768, 3072), (3072, 768), (768, 50304), (4096, 6144), (4096, 14336), (14336, 4096)]
        shapes = [(tokens, k, n) for tokens in [1024, 8192] for k, n in layers] + [(4096, 8192, 28672)]
        mean = geometric_mean([self.product(*shape, "NT", None) for shape in shapes])
        print(f"{'matmul, geometric mean over transformer shapes':<95}{mean:>7.2f} {judge(mean, 0.9)}")

    def skinny(self) -> None:
        """Few tiles and a long depth, as when decoding a small batch."""
        for m, k, n in [(1, 8192, 8192), (16, 8192, 8192), (16, 4096, 4096), (64, 14336, 4096), (256, 16384, 256)]:
            self.product(m, k, n, "NT", None)

    def types(self) -> None:
        for dtype in [torch.float16, torch.float32]:
            self.product(4096, 4096, 4096, "NN", None, dtype)
        for m, k, n, order in [(4096, 4096, 4096, "TN"), (4001, 4004, 4002, "NT")]:
            self.product(m, k, n, order, None)
        n, scale = size(4096), torch.ones([])
        a, b = (torch.randint(-3, 4, [n, n]).float() for _ in range(2))
        x, y, exact = a.to(torch.int8), b.to(torch.int8).T, a @ b.T
        peer = {"cuBLAS": partial(torch._int_mm, x, y)}
        self.row(f"matmul int8 {n}^3 NT", ("matmul", [x, y], []), peer, want=exact.int(), flops=2 * n**3)
        x, y = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn).T
        peer = {"cuBLAS": partial(torch._scaled_mm, x, y, scale, scale, out_dtype=torch.float32, use_fast_accum=True)}
        self.row(f"matmul e4m3 {n}^3 NT", ("matmul", [x, y], []), peer, want=exact, tolerance=1e-2, flops=2 * n**3)
        x, y, bias = noise(n, n, dtype=HALF), noise(n, n, dtype=HALF).T, noise(n, dtype=HALF)
        peer = {"cuBLAS": partial(torch._addmm_activation, bias, x, y)}
        self.row(f"matmul bfloat16 {n}^3 NT, bias and ReLU", ("linear", [x, y, bias], []), peer, flops=2 * n**3)
        x, y = (noise(size(64, 2), size(1024), size(1024), dtype=HALF) for _ in range(2))
        self.row(f"matmul bfloat16 {list(x.shape)}", ("matmul", [x, y], []), {"cuBLAS": partial(torch.bmm, x, y)})

    def attention(self) -> None:
        def by(backend: SDPBackend, *inputs: torch.Tensor, causal: bool) -> torch.Tensor:
            with sdpa_kernel(backend):
                grouped = {"enable_gqa": True} if inputs[0].shape[1] > inputs[1].shape[1] else {}
                return functional.scaled_dot_product_attention(*inputs, is_causal=causal, **grouped)

        backends = {"Flash": SDPBackend.FLASH_ATTENTION, "cuDNN": SDPBackend.CUDNN_ATTENTION}
        # The batch, the heads of keys, the queries, the keys and the features.
        cases = [((4, 32, 4096, 4096, features), causal) for features in [64, 128] for causal in [False, True]]
        cases += [((4, 32, 1, 4096, 128), False), ((1, 8, 1, 32768, 128), False)]
        for (batch, key_heads, queries, keys, features), causal in cases:
            q = noise(size(batch, 1), size(32, 4), size(queries), features, dtype=HALF)
            k, v = (noise(len(q), q.shape[1] * key_heads // 32, size(keys), features, dtype=HALF) for _ in range(2))
            peers = {name: partial(by, backend, q, k, v, causal=causal) for name, backend in backends.items()}
            title = f"attention bfloat16 {list(q.shape)} over {k.shape[2]} keys{', causal' * causal}"
            flops = (2 if causal else 4) * q.numel() * k.shape[2]
            self.row(title, ("attention", [q, k, v], [causal]), peers, 1, flops=flops)

    def normalise(self) -> None:
        for rows, n, dtype in [(65536, 768, HALF), (16384, 4096, HALF), (16384, 4096, torch.float32)]:
            x, w, b = noise(size(rows, 4), n, dtype=dtype), noise(n, dtype=dtype), noise(n, dtype=dtype)
            calls: list[tuple[Call, Work]] = [
                (("softmax", [x], [1]), partial(torch.softmax, x, 1)),
                (("layer_norm", [x, w, b], []), partial(functional.layer_norm, x, [n], w, b)),
                (("rms_norm", [x, w], []), partial(functional.rms_norm, x, [n], w, 1e-5)),
            ]
            for call, work in calls:
                triton = in_triton(call[0], x, w, b)
                peers = {"PyTorch": work} | triton
                self.row(f"{call[0]} {str(dtype)[6:]} {list(x.shape)}", call, peers, 1 if triton else None)

    def lines(self) -> None:
        x = torch.rand(size(1 << 27, 1 << 12))
        square = x.view(size(8192), -1)
        self.against_cub(f"sum of {len(x)}", ("sum", [x], [0]), partial(x.sum, 0))
        self.against_cub(f"max of {len(x)}", ("amax", [x], [0]), partial(x.amax, 0))
        exact = x.double().cumsum(0).float()
        self.against_cub(f"inclusive_sum of {len(x)}", ("cumsum", [x], [0]), partial(x.cumsum, 0), want=exact)
        for name, axis in [("sum", 0), ("sum", 1), ("mean", 1), ("argmax", 1), ("cumsum", 1)]:
            work = partial(getattr(torch, name), square, axis)
            self.against_torch(f"{name} of {list(square.shape)} along {axis}", (name, [square], [axis]), work)

    def sort(self) -> None:
        n = size(1 << 26, 1 << 12)
        keys, x = torch.randint(-(1 << 31), 1 << 31, [n]).int(), torch.randint(0, 1 << 16, [n]).float()
        self.against_cub(f"sort of {n} integers", ("sort_integers", [keys], []), lambda: keys.sort().values)
        self.against_torch(f"argsort of {n} floats", ("argsort", [x], [0, 0]), partial(x.argsort, stable=True))
        for lines in [x, x.view(size(1024, 2), -1)]:
            work = partial(lambda lines: lines.topk(50).values, lines)
            self.against_torch(f"top_k, 50 of {list(lines.shape)}", ("topk", [lines], [50, -1]), work)
        keep = x < 1 << 15
        self.against_torch(f"compact half of {n}", ("compact", [x, keep], []), partial(x.masked_select, keep))
        counts = torch.bincount(x.long() >> 8, minlength=256).int()
        call = ("histogram", [x], [256, 0, 1 << 16])
        self.against_cub(f"histogram of {n}", call, partial(x.histc, 256, 0, 1 << 16), 256, 0.0, 65536.0, want=counts)

    def elements(self) -> None:
        x, y, out = (noise(size(8192), size(8192)) for _ in range(3))
        self.against_torch(f"map of 2 x {x.numel()}", ("map", [x, y], []), partial(torch.add, y, x, alpha=2, out=out))
        self.against_torch(f"transpose of {list(x.shape)}", ("copy", [x.T], []), partial(out.copy_, x.T))

    def windows(self) -> None:
        for channels, outputs, side, window in [
            (64, 64, 56, 3),
            (256, 256, 28, 3),
            (1024, 256, 14, 1),
            (3, 64, 224, 7),
        ]:
            for layout, order in {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}.items():
                x = noise(size(64, 1), size(channels), size(side, 8), size(side, 8), dtype=HALF)
                w, b = noise(size(outputs), x.shape[1], window, window, dtype=HALF), noise(size(outputs), dtype=HALF)
                x, w = x.contiguous(memory_format=order), w.contiguous(memory_format=order)
                call = ("conv", [x, w, b], [1, 1, 1, window // 2, window // 2, 1, 1])
                peer = {"cuDNN": partial(functional.conv2d, x, w, b, padding=window // 2)}
                self.row(f"conv bfloat16 {layout} {list(x.shape)} to {len(w)}, {window}^2", call, peer)
        x = noise(size(64, 1), size(64), size(112), size(112))
        for name in ["max_pool", "avg_pool"]:
            work = partial(getattr(functional, f"{name}2d"), x, 3, 2, 1)
            self.against_torch(f"{name} of {list(x.shape)}, 3^2 / 2", (name, [x], [3, 3, 2, 2, 1, 1]), work)

    def others(self) -> None:
        for lines, n in [(65536, 256), (4096, 4096), (16, 1 << 20), (16384, 1000)]:
            x = torch.randn(size(lines, 2), size(n, 1000), dtype=torch.complex64)
            self.row(f"fft of {list(x.shape)}", ("fft", [x], [1]), {"cuFFT": partial(torch.fft.fft, x)})
        x = noise(size(4096, 2), size(4096))
        self.row(f"rfft of {list(x.shape)}", ("rfft", [x], [1]), {"cuFFT": partial(torch.fft.rfft, x)})

        def rounded() -> torch.Tensor:
            blocks = x.view(-1, 32)
            scales = blocks.abs().amax(1, keepdim=True) / 127
            return ((blocks / scales).round() * scales).view(x.shape)

        call = ("quantise", [x], [32])
        self.row(f"quantise and dequantise {list(x.shape)}", call, {"PyTorch": rounded}, tolerance=1e-2)
        out = torch.empty(size(1 << 27, 1 << 16))
        for name, mean, deviation in [("uniform", 0.5, 12**-0.5), ("normal", 0.0, 1.0)]:
            ours = self.library.prepare(name, [out])
            ours()
            agrees = abs(float(out.mean()) - mean) < 0.02 and abs(float(out.std()) - deviation) < 0.02
            self.is_right &= agrees
            own, theirs = seconds_of({"": ours, "PyTorch": partial(repeated, getattr(out, f"{name}_"))}).values()
            times = f"{own * 1e6:>10.1f} us    PyTorch{theirs * 1e6:>10.1f} us {theirs / own:>6.2f}"
            print(f"{f'{name} of {len(out)}':<58}{times}{'  WRONG' * (not agrees)}")


def main() -> int:
    groups = sys.argv[2:] or GROUPS
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"There is no group {unknown.pop()}. The groups are {' '.join(GROUPS)}.")
    if not IS_DRY and not torch.cuda.is_available():
        print("SKIPPED: PyTorch sees no GPU")
        return 77
    torch.set_default_device("cpu" if IS_DRY else "cuda")
    torch.manual_seed(1)
    torch.backends.cudnn.benchmark = True
    print(f"Beside PyTorch {torch.__version__}. A ratio above 1 means that Cubelet is quicker.")
    bench = Bench(Path(sys.argv[1]).resolve())
    for group in groups:
        try:
            getattr(bench, group)()
        except Exception:  # The other groups may still work, and a GPU's time is scarce.
            traceback.print_exc(file=sys.stdout)
            bench.is_right = False
    return 0 if bench.is_right else 1


if __name__ == "__main__":
    sys.exit(main())
