"""Usage: skipped.py RESULTS.xml

Prints each test that ctest skipped, with the last thing that it said. The status is 1 if there is any.
"""

import sys
from xml.etree import ElementTree


def main() -> int:
    skipped = [case for case in ElementTree.parse(sys.argv[1]).iter("testcase") if case.find("skipped") is not None]
    for case in skipped:
        lines = case.findtext("system-out", "").strip().splitlines()
        print(f"skipped {case.get('name')}: {lines[-1] if lines else 'it gave no reason'}")
    return 1 if skipped else 0


if __name__ == "__main__":
    sys.exit(main())
