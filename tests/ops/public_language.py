"""The kernel library says nothing in a kernel that a user could not."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = sorted((ROOT / "include/cubelet/ops").glob("*.hpp"))
# A buffer without its type, and the traits behind the signatures. Only the host uses them.
OF_THE_HOST = {"RawBuffer", "is_float", "is_minifloat"}
MAY_INCLUDE = ("ops/", "support/", "runtime/overlap.hpp")
# Inside the namespace `detail` names need no prefix, but the untyped builder takes only what these give.
WAYS_DOWN = (
    r"(?:\.|->)(?:place|view)\(\)|\b(?:Op::|Operand<|Subscript\b|ElementType\b|element_type<|make_var\b|refer_to\b)"
)


def code_of(path: Path) -> str:
    return re.sub(r"//.*", "", path.read_text())


def own_names() -> set[str]:
    """What the library's headers declare in `detail`."""
    text = "".join(path.read_text() for path in HEADERS)
    inside = "".join(re.findall(r"namespace detail \{(.*?)\}  // namespace detail", text, re.DOTALL))
    types = re.findall(r"^(?:struct|class|enum class|using) (\w+)", inside, re.MULTILINE)
    return {*types, *re.findall(r"^\w[^(\n=]*?(\w+)\(", inside, re.MULTILINE)}


def faults_in(code: str, allowed: set[str]) -> list[str]:
    names = [f"detail::{name}" for name in re.findall(r"\bdetail::(\w+)", code) if name not in allowed]
    headers = [header for header in re.findall(r'#include "(.*)"', code) if not header.startswith(MAY_INCLUDE)]
    return names + headers + re.findall(rf"using namespace [\w:]*detail|{WAYS_DOWN}", code)


def main() -> None:
    allowed = own_names() | OF_THE_HOST
    for planted in ("detail::convert(x)", "detail::read(x)", "x.place()", '#include "trace/trace.hpp"', "Op::add"):
        assert faults_in(planted, allowed), planted
    paths = HEADERS + sorted((ROOT / "src/ops").rglob("*.?pp"))
    faults = [f"{path.relative_to(ROOT)}: {fault}" for path in paths for fault in faults_in(code_of(path), allowed)]
    if faults:
        sys.exit("\n".join(faults) + "\nThese are not public. Add what the library needs to the language.")
    print(f"{len(paths)} files keep to the public language")


if __name__ == "__main__":
    main()
