"""Every relative link of the docs leads to a file and a heading that exist, and the README lists every page."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def main() -> None:
    readme, pages = ROOT / "README.md", sorted(ROOT.glob("docs/*.md"))
    faults = [f"README.md does not list {page.name}" for page in pages if f"(docs/{page.name})" not in prose(readme)]
    for page in [readme, *pages]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                faults.append(f"{page.name} links to {link}, which does not exist")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
