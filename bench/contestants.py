"""Runs each contestant's program in a process of its own, and installs the peers that are missing."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

TIME_LIMIT = 300
PEER_PACKAGES = {
    "intel": "intel-opencl-rt",
    "pocl": "pocl-cpu=7",
    "ispc": "ispc",
    "library": "pytorch-cpu numpy onednn fftw libopenblas",
}


@dataclass
class Figure:
    seconds: float
    remark: str = ""


@dataclass
class Contestant:
    name: str
    program: Path
    environment: dict[str, str] = field(default_factory=dict)
    wrapper: list[str] = field(default_factory=list)  # A command that runs the program.
    figures: dict[str, Figure] = field(default_factory=dict)
    about: str = ""
    absent: str = ""  # Why it takes no part.
    failures: list[str] = field(default_factory=list)

    def run(self, item: str) -> str:
        """Keeps the best of each figure that the item reports. Gives what went wrong, if anything did."""
        try:
            command = [*self.wrapper, str(self.program), item]
            done = subprocess.run(command, env=os.environ | self.environment, capture_output=True, timeout=TIME_LIMIT)
            output, error = done.stdout, ""
            if done.returncode != 0:
                error = f"{done.stderr.decode().strip()} (status {done.returncode})"
        except subprocess.TimeoutExpired as late:
            output, error = late.stdout or b"", f"no answer in {TIME_LIMIT} s"
        for line in output.decode().splitlines():
            name, seconds, remark = line.split("\t")
            if name not in self.figures or float(seconds) < self.figures[name].seconds:
                self.figures[name] = Figure(float(seconds), remark)
        return error

    def measure(self, item: str) -> None:
        if not self.absent and (error := self.run(item)):
            self.failures.append(f"{self.name}, {item}: {error}")

    def introduce(self) -> None:
        if not self.absent and not self.program.exists():
            self.absent = f"{self.program} was not built"
        if not self.absent and (error := self.run("about")):
            self.absent = f"it does not run here: {error}"
        if not self.absent:
            self.about = self.figures["about"].remark

    def seconds(self, name: str) -> float | None:
        return self.figures[name].seconds if name in self.figures else None


def install_peer(name: str, home: Path) -> str:
    """Gives the reason if the peer cannot be had."""
    if (home / {"library": "bin/python", "ispc": "bin/ispc"}.get(name, "etc/OpenCL/vendors")).exists():
        return ""
    package = PEER_PACKAGES[name]
    if not shutil.which("micromamba"):
        return f"it is not in {home}, and installing conda-forge's {package} there takes micromamba"
    print(f"installing {package} in {home}", file=sys.stderr)
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(home), "--channel", "conda-forge"]
    done = subprocess.run(command + package.split(), capture_output=True, text=True)
    return "" if done.returncode == 0 else f"micromamba could not install {package}: {done.stderr.strip()}"


def make_contestant(name: str, build: Path, peers: Path, prefix: str = "bench_") -> Contestant:
    """`prefix` is how the programs' paths start, below the build's bench/."""
    if name in PEER_PACKAGES:
        home = peers / name
        environment = {
            "LD_LIBRARY_PATH": f"{home}/lib:{home}/lib/intel-ocl-cpu",
            "OCL_ICD_VENDORS": f"{home}/etc/OpenCL/vendors",
            "POCL_KERNEL_CACHE": "0",
        }
        contestant = Contestant(name, build / f"bench/{prefix}opencl", environment, absent=install_peer(name, home))
    else:
        contestant = Contestant(name, build / f"bench/{prefix}{name}", {"CUBELET_CACHE": "0"})
    contestant.introduce()
    return contestant


def make_checkers(build: Path) -> tuple[Contestant, Contestant]:
    """The `check` device, and Oclgrind."""
    ours = Contestant("check", build / "bench/bench_cubelet", {"CUBELET_CACHE": "0", "CUBELET_DEVICE": "check"})
    absent = "" if shutil.which("oclgrind") else "it is not installed"
    theirs = Contestant("oclgrind", build / "bench/bench_opencl", wrapper=["oclgrind", "--data-races"], absent=absent)
    ours.introduce()
    theirs.introduce()
    return ours, theirs
