"""Usage: check.py FILE COMPILER [FLAG...]

Compiles FILE once. Each of its lines with an `// error: words` comment must cause an error that holds those words.
Other errors may follow from those inside the headers, but none may stand in FILE itself.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path


def main() -> int:
    source, command = Path(sys.argv[1]), sys.argv[2:]
    lines = enumerate(source.read_text().splitlines(), start=1)
    wanted = {number: line.split("// error: ")[1] for number, line in lines if "// error: " in line}
    output = subprocess.run(
        [*command, "-std=c++20", "-fsyntax-only", "-w", "-x", "c++", str(source)],
        env={**os.environ, "LC_ALL": "C"},
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    ).stderr

    # Quoted source lines hold the words too, but they start with a space.
    errors = re.findall(r"^\S+ error: .*", output, re.MULTILINE)
    named = {int(number) for number in re.findall(rf"{re.escape(source.name)}:(\d+):", output)}
    faults = [f"line {number} compiles" for number in wanted if number not in named]
    for words, count in Counter(wanted.values()).items():
        if sum(words in error for error in errors) < count:
            faults.append(f"fewer than {count} errors say: {words}")
    faults += [f"unexpected: {error}" for error in errors if source.name in error.split(" error: ")[0]]
    print("\n".join(faults) or f"{len(wanted)} misuses are each refused with a sentence")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
