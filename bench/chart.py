"""Draws the wide benchmark's ratios as bars on a logarithmic scale, in SVG."""

from collections.abc import Mapping, Sequence
from math import ceil, floor, log2

Row = tuple[str, Sequence[float | None]]  # A name, and a ratio for each series.

COLOURS = ["#2b6cb0", "#dd8a1e"]
LEFT, ROW_HEIGHT, PER_DOUBLING = 120, 20, 64


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def draw(title: str, series: Sequence[str], groups: Mapping[str, Sequence[Row]]) -> str:
    logs = [log2(ratio) for rows in groups.values() for _, ratios in rows for ratio in ratios if ratio is not None]
    powers = range(floor(min([-2, *logs])), ceil(max([6, *logs])) + 1)

    def position(ratio: float) -> float:
        return LEFT + PER_DOUBLING * (log2(ratio) - powers[0])

    def scale(y: float) -> list[str]:
        return [text(position(2**power), y, f"{2**power:g}&#215;", 'text-anchor="middle"') for power in powers]

    width = int(position(2 ** powers[-1])) + 40
    top = 44 + 16 * len(series)
    bottom = top + ROW_HEIGHT * sum(len(rows) + 1 for rows in groups.values())
    parts = [f'<rect width="{width}" height="{bottom + 24}" fill="white"/>', text(10, 20, title, 'font-weight="bold"')]
    for number, name in enumerate(series):
        parts.append(f'<rect x="10" y="{30 + 16 * number}" width="10" height="10" fill="{COLOURS[number]}"/>')
        parts.append(text(26, 39 + 16 * number, name))
    y = top
    for heading, rows in groups.items():
        parts.append(text(10, y + 14, heading, 'font-weight="bold"'))
        parts += scale(y + 14)
        for power in powers:
            line = f"M{position(2**power):.0f} {y + ROW_HEIGHT}v{ROW_HEIGHT * len(rows)}"
            parts.append(f'<path d="{line}" stroke="{"#333" if power == 0 else "#ddd"}"/>')
        for row, (name, ratios) in enumerate(rows):
            y += ROW_HEIGHT
            if row % 2 == 0:
                parts.append(f'<rect y="{y - 1}" width="{width}" height="{ROW_HEIGHT}" fill-opacity="0.04"/>')
            parts.append(text(LEFT - 6, y + 13, name, 'text-anchor="end"'))
            for number, ratio in enumerate(ratios):
                if ratio is not None:
                    begin, end = sorted([position(1), position(ratio)])
                    box = f'x="{begin:.0f}" y="{y + 1 + 8 * number}" width="{max(end - begin, 1):.0f}" height="8"'
                    parts.append(f'<rect {box} fill="{COLOURS[number]}"><title>{ratio:.2f}</title></rect>')
        y += ROW_HEIGHT
    parts += scale(bottom + 15)
    size = f'width="{width}" height="{bottom + 24}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([head, *parts, "</svg>\n"])
