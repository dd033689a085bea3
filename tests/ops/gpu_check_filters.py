"""Usage: gpu_check_filters.py SCRIPT PROGRAM...

Each pattern by which tools/gpu-check picks tests must match one, since GoogleTest passes where it runs none.
"""

import re
import subprocess
import sys
from pathlib import Path


def main() -> int:
    script, *programs = map(Path, sys.argv[1:])
    text = script.read_text().replace("\\\n", " ")
    unmatched = []
    for program in programs:
        filters = re.findall(rf"\"\$kit/{program.name}\" +--gtest_filter='-?([^']*)'", text)
        if not filters:
            sys.exit(f"{script} has no filter for {program.name}")
        for pattern in ":".join(filters).split(":"):
            command = [str(program), "--gtest_list_tests", f"--gtest_filter={pattern}"]
            if "\n  " not in subprocess.run(command, capture_output=True, text=True, check=True).stdout:
                unmatched.append(pattern)
                print(f"{pattern} matches no test of {program.name}")
    return 1 if unmatched else 0


if __name__ == "__main__":
    sys.exit(main())
