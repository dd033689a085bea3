"""Usage: exports_test.py LIBRARY...

Every symbol that a library exports is declared in a public header, but for the few that the `cubelet` program needs.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = [*(ROOT / "include").rglob("*.hpp"), ROOT / "src/runtime/inspect.hpp"]
CODE = re.sub(r"//.*", "", "".join(header.read_text() for header in HEADERS))
MARKED = set(re.findall(r"(?:class|struct) CUBELET_API (\w+)", CODE))
MARKED |= set(re.findall(r"CUBELET_API[^;{(]*?(\w+|operator\W+?)\(", CODE))
NAMESPACES = {name for nested in re.findall(r"namespace ([\w:]+) \{", CODE) for name in nested.split("::")}


def is_public(symbol: str) -> bool:
    """Whether its outermost name inside the public namespaces is one that CUBELET_API marks."""
    name = re.sub(r"^(typeinfo|typeinfo name|vtable) for |\[abi:\w+\]|[(@].*", "", symbol).split("::")
    inner = [part for part in name if part not in NAMESPACES]
    return name[0] == "cubelet" and bool(inner) and inner[0] in MARKED


def main() -> None:
    for leak in ("cubelet::ir::print(int)", "cubelet::detail::Pool::trim()", "std::to_string(long)", "LLVMBuildAdd"):
        assert not is_public(leak), leak
    for library in sys.argv[1:]:
        command = ["nm", "--dynamic", "--defined-only", "--demangle", library]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        symbols = [symbol for _, kind, symbol in (line.split(" ", 2) for line in lines) if kind != "A"]
        if leaks := [symbol for symbol in symbols if not is_public(symbol)]:
            sys.exit(f"{library} exports what no public header declares:\n" + "\n".join(leaks))
        assert symbols
        print(f"{library} exports {len(symbols)} symbols")


if __name__ == "__main__":
    main()
