"""A bar chart of ratios, as SVG."""

from collections.abc import Mapping
from html import escape

LEFT, WIDTH, TOP, ROW, BAR = 130, 430, 44, 22, 17


def bar_chart(title: str, ratios: Mapping[str, float]) -> str:
    scale = WIDTH / max(*ratios.values(), 1)
    bottom = TOP + ROW * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 60}"'
        f' height="{bottom + 26}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="24" font-size="15" font-weight="bold">{escape(title)}</text>',
    ]
    for position, (name, ratio) in enumerate(ratios.items()):
        y, end = TOP + ROW * position, LEFT + ratio * scale
        colour = "#2b6cb0" if ratio >= 1 else "#c05621"
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{end - LEFT:.0f}" height="{BAR}" fill="{colour}"/>',
            f'<text x="{max(end, LEFT + scale) + 6:.0f}" y="{y + 13}">{ratio:.1f}x</text>',
        ]
    even = f"{LEFT + scale:.0f}"
    parts += [
        f'<path d="M{even} {TOP - 4}V{bottom}" stroke="#222" stroke-dasharray="3"/>',
        f'<text x="{even}" y="{bottom + 16}" text-anchor="middle">as fast</text>',
        "</svg>",
    ]
    return "\n".join(parts) + "\n"
