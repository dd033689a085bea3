"""Usage: tidy.py BUILD_FOLDER FILE...

Runs clang-tidy on each of the files that the build compiles, and so on the headers that they include. A header that
none of them includes is checked through one source that does. What has passed is remembered by a hash of everything
that it read, so a second run checks only what has changed. JOBS limits the number of processes.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"


@dataclass
class Source:
    path: Path
    folder: str
    command: list[str]

    def inputs(self) -> list[Path]:
        """The source and all its headers. Empty if it cannot be preprocessed, which clang-tidy will explain."""
        output = self.command.index("-o")
        command = self.command[:output] + self.command[output + 2 :] + ["-M", "-w"]
        rule = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        words = shlex.split(rule.stdout.replace("\\\n", " "))
        return [Path(os.path.normpath(Path(self.folder, word))) for word in words[1:]]


def read_sources(build: Path) -> dict[Path, Source]:
    entries = json.loads((build / "compile_commands.json").read_text())
    sources = (Source(Path(e["file"]).resolve(), e["directory"], shlex.split(e["command"])) for e in entries)
    return {source.path: source for source in sources}


def check(source: Source, inputs: list[Path], build: Path) -> bool:
    settings = [folder / ".clang-tidy" for folder in source.path.parents if (folder / ".clang-tidy").exists()]
    key = hashlib.blake2b(shlex.join(source.command).encode(), digest_size=16)
    for path in settings + inputs:
        key.update(path.read_bytes())
    stamp = build / "passed" / key.hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run([TIDY, "--quiet", "-p", build, source.path], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    if inputs:
        stamp.parent.mkdir(exist_ok=True)
        stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1])
    wanted = {Path(argument).resolve() for argument in sys.argv[2:]}
    sources = read_sources(build)
    chosen = sorted(wanted & sources.keys())
    with ThreadPoolExecutor(int(os.environ.get("JOBS", len(os.sched_getaffinity(0))))) as pool:
        inputs = dict(zip(chosen, pool.map(lambda path: sources[path].inputs(), chosen), strict=True))
        headers = {path for path in wanted if path.suffix == ".hpp"}.difference(*inputs.values())
        for path in sorted(sources.keys() - wanted):
            if not headers:
                break
            read = sources[path].inputs()
            if headers.intersection(read):
                inputs[path] = read
                headers.difference_update(read)
        passed = list(pool.map(lambda path: check(sources[path], inputs[path], build), inputs))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
