"""Draws the wide benchmark's ratios as bars on a logarithmic scale, in SVG."""

from collections.abc import Mapping, Sequence
from math import log2

Row = tuple[str, Sequence[float | None]]  # A name, and a ratio for each series.

COLOURS = ["#2b6cb0", "#dd8a1e"]
LEFT, ROW_HEIGHT, PER_DOUBLING, LOWEST, HIGHEST = 120, 20, 64, -2, 6


def position(ratio: float) -> float:
    return LEFT + PER_DOUBLING * (min(max(log2(ratio), LOWEST), HIGHEST) - LOWEST)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def draw(title: str, series: Sequence[str], groups: Mapping[str, Sequence[Row]]) -> str:
    width = int(position(2**HIGHEST)) + 40
    top = 44 + 16 * len(series)
    bottom = top + ROW_HEIGHT * sum(len(rows) + 1 for rows in groups.values())
    parts = [f'<rect width="{width}" height="{bottom + 24}" fill="white"/>', text(10, 20, title, 'font-weight="bold"')]
    for number, name in enumerate(series):
        parts.append(f'<rect x="10" y="{30 + 16 * number}" width="10" height="10" fill="{COLOURS[number]}"/>')
        parts.append(text(26, 39 + 16 * number, name))
    for power in range(LOWEST, HIGHEST + 1):
        x = position(2**power)
        parts.append(f'<path d="M{x:.0f} {top}V{bottom}" stroke="{"#333" if power == 0 else "#ddd"}"/>')
        parts.append(text(x, bottom + 15, f"{2**power:g}&#215;", 'text-anchor="middle"'))
    y = top
    for heading, rows in groups.items():
        parts.append(text(10, y + 14, heading, 'font-weight="bold"'))
        for name, ratios in rows:
            y += ROW_HEIGHT
            parts.append(text(LEFT - 6, y + 13, name, 'text-anchor="end"'))
            for number, ratio in enumerate(ratios):
                if ratio is not None:
                    begin, end = sorted([position(1), position(ratio)])
                    box = f'x="{begin:.0f}" y="{y + 1 + 8 * number}" width="{max(end - begin, 1):.0f}" height="8"'
                    parts.append(f'<rect {box} fill="{COLOURS[number]}"><title>{ratio:.2f}</title></rect>')
        y += ROW_HEIGHT
    size = f'width="{width}" height="{bottom + 24}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, *parts, "</svg>\n"])
