"""The wide benchmark: kernels written for a GPU, beside OpenCL, ISPC and OpenMP. wide/ holds them."""

import os
import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import chart
from contestants import Contestant, install_peer, make_contestant
from table import NAME_WIDTH, milliseconds, verdict

SOURCES = Path(__file__).resolve().parent / "wide"
FOLDERS = sorted(listing.parent for listing in SOURCES.glob("*/list.inc"))
GROUPS = {"tuned_on": "Tuned on", "held_out": "Held out"}
COLUMNS = ["cubelet", "intel", "pocl", "ispc", "openmp"]
COMPUTE_BOUND = ["monte_carlo", "ray_march", "black_scholes", "bitonic"]
OUT_OF_CACHE = ["hotspot", "grey", "grid_stride"]
# What holds every contestant to AVX2 on a processor that has more.
AVX2 = {"CUBELET_CPU_TARGET": "avx2", "CL_CONFIG_CPU_TARGET_ARCH": "core-avx2", "POCL_KERNELLIB_NAME": "avx2"}


def compile_all(commands: dict[Path, list[list[str | Path]]]) -> str:
    """Builds each library. Gives the reason if one cannot be."""
    for library, steps in commands.items():
        for step in steps:
            done = subprocess.run(step, capture_output=True, text=True)
            if done.returncode != 0:
                return f"{library.name} does not build: {done.stderr.strip()}"
    return ""


def make_compiled(name: str, build: Path, peers: Path, only_avx2: bool) -> Contestant:
    folder, compiler = (build / "bench/wide").resolve(), os.environ.get("CXX", "g++")
    commands: dict[Path, list[list[str | Path]]] = {}
    absent = ""
    if name == "openmp":
        flags = ["-std=c++20", "-O3", "-march=x86-64-v3" if only_avx2 else "-march=native", "-ffast-math", "-fopenmp"]
        for variant, macro in {"as_it_sees_fit": "-UASK_FOR_SIMD", "omp_simd": "-DASK_FOR_SIMD"}.items():
            library = folder / f"{variant}.so"
            loops = [sources / "loops.cpp" for sources in FOLDERS]
            commands[library] = [[compiler, *flags, macro, "-fPIC", "-shared", *loops, "-o", library]]
    else:
        absent = install_peer("ispc", peers / "ispc")
        info = Path("/proc/cpuinfo")
        has_avx512 = not only_avx2 and info.exists() and "avx512vl" in info.read_text()
        targets = ["avx512skx-i32x8", "avx512skx-i32x16"] if has_avx512 else ["avx2-i32x8", "avx2-i32x16"]
        for target in targets if platform.machine() == "x86_64" else ["neon-i32x4", "neon-i32x8"]:
            library = folder / f"{target}.so"
            parts = {folder / f"{target}.{sources.name}.o": sources / "kernels.ispc" for sources in FOLDERS}
            flags = ["-O3", f"--target={target}", "--opt=fast-math", "--pic", "--woff"]
            commands[library] = [[peers / "ispc/bin/ispc", *flags, code, "-o", part] for part, code in parts.items()]
            commands[library].append([compiler, "-shared", *parts, "-o", library])
    environment = {"WIDE_ISPC" if name == "ispc" else "WIDE_LOOPS": ":".join(map(str, commands))}
    contestant = Contestant(name, folder / "wide_compiled", environment, absent=absent or compile_all(commands))
    contestant.introduce()
    return contestant


@dataclass
class Kernel:
    group: str  # One of GROUPS.
    has_barriers: bool


def list_kernels(build: Path) -> dict[str, Kernel]:
    listing = subprocess.run([build / "bench/wide/wide_cubelet", "list"], capture_output=True, text=True, check=True)
    rows = map(str.split, listing.stdout.splitlines())
    return {name: Kernel(group, has_barriers == "true") for name, group, has_barriers in rows}


def conclude(label: str, ratio: float, target: str = "") -> None:
    print(f"{label:<72}{ratio:7.2f} {verdict(ratio, target)}".rstrip(), flush=True)


class WideReport:
    def __init__(self, build: Path, peers: Path, rounds: int, only_avx2: bool) -> None:
        self.kernels = list_kernels(build)
        self.rounds = rounds
        if only_avx2:
            os.environ.update(AVX2)
        self.contestants = {name: make_contestant(name, build, peers, "wide/wide_") for name in COLUMNS[:3]}
        self.contestants |= {name: make_compiled(name, build, peers, only_avx2) for name in COLUMNS[3:]}
        self.ours = self.contestants["cubelet"]

    def ratio(self, kernel: str, peers: list[str], mode: str = "") -> float | None:
        ours = self.ours.seconds(kernel + mode)
        theirs = [seconds for peer in peers if (seconds := self.contestants[peer].seconds(kernel))]
        return min(theirs) / ours if ours and theirs else None

    def ratios(self, kernel: str) -> list[float | None]:
        """Against OpenCL; against the compilers, and that with fast maths; and checked against unchecked."""
        checked, unchecked = self.ours.seconds(kernel), self.ours.seconds(f"{kernel} unchecked")
        compilers = [self.ratio(kernel, ["ispc", "openmp"], mode) for mode in ["", " fast"]]
        return [self.ratio(kernel, ["intel", "pocl"]), *compilers, checked and unchecked and checked / unchecked]

    def measure(self, kernel: str) -> None:
        for _ in range(self.rounds):
            for name in COLUMNS[:3] if self.kernels[kernel].has_barriers else COLUMNS:
                self.contestants[name].measure(kernel)
        times = "".join(f"{milliseconds(self.contestants[name].seconds(kernel)):>9}" for name in COLUMNS)
        ratios = "".join(f"{ratio:>11.2f}" if ratio else " " * 11 for ratio in self.ratios(kernel))
        print(f"{kernel:<{NAME_WIDTH}}{times}{ratios}", flush=True)

    def summarise(self, heading: str, kernels: list[str]) -> None:
        targets = [
            ("the faster OpenCL", ">= 3", ">= 1"),
            ("the faster of ISPC and OpenMP", ">= 1.1", ">= 0.8"),
            ("the same, with fast maths", ">= 1.1", ">= 0.8"),
            ("unchecked mode, in time", "<= 1.03", ""),
        ]
        for column, (against, for_mean, for_least) in enumerate(targets):
            if ratios := [ratio for kernel in kernels if (ratio := self.ratios(kernel)[column])]:
                conclude(f"{heading}, against {against}: geometric mean", geometric_mean(ratios), for_mean)
                if for_least:
                    conclude(f"{heading}, against {against}: least", min(ratios), for_least)

    def scaling(self, chosen: list[str]) -> None:
        def on_threads(count: int) -> Contestant:
            return Contestant("cubelet", self.ours.program, self.ours.environment | {"CUBELET_CPU_THREADS": str(count)})

        # The host's load can change a time by half, so the two sides of a ratio take turns.
        turns = max(self.rounds, 3)
        one, two = on_threads(1), on_threads(2)
        for kernel in filter(chosen.__contains__, COMPUTE_BOUND):
            for contestant in [one, two] * turns:
                contestant.measure(kernel)
            if (alone := one.seconds(kernel)) and (together := two.seconds(kernel)):
                conclude(f"{kernel}, two threads against one", alone / together, ">= 1.9")
        self.ours.failures += one.failures + two.failures
        for kernel in filter(chosen.__contains__, OUT_OF_CACHE):
            items = [f"{kernel}*2", f"{kernel}*20"]
            for item in items * turns:
                self.ours.measure(item)
            if (small := self.ours.seconds(items[0])) and (large := self.ours.seconds(items[1])):
                conclude(f"{kernel}, ten times the data, in time", large / small, "<= 11")

    def run(self, chosen: list[str], picture: Path | None) -> None:
        groups = {
            heading: kernels
            for group, heading in GROUPS.items()
            if (kernels := [kernel for kernel in chosen if self.kernels[kernel].group == group])
        }
        heads = "".join(f"{head:>11}" for head in ["x OpenCL", "x compiler", "fast maths", "checks"])
        for heading, kernels in groups.items():
            print(f"\n{heading + ', in ms':<{NAME_WIDTH}}" + "".join(f"{name:>9}" for name in COLUMNS) + heads)
            for kernel in kernels:
                self.measure(kernel)
        print()
        for heading, kernels in (groups | {"All": chosen} if len(groups) > 1 else groups).items():
            self.summarise(heading, kernels)
        self.scaling(chosen)
        if picture:
            series = ["Against the faster of Intel's OpenCL and PoCL", "Against the faster of ISPC and OpenMP"]
            rows = {heading: [(k, self.ratios(k)[:2]) for k in kernels] for heading, kernels in groups.items()}
            picture.write_text(chart.draw(f"Cubelet's speed on {self.ours.about}", series, rows))
