"""Draws each row's lead as a bar, on a logarithmic scale, with a mark at its target."""

import math
from html import escape

from .rows import Row

LABEL_WIDTH, PLOT_WIDTH, ROW_HEIGHT, TOP = 170, 520, 15, 44
LOWEST, HIGHEST = 0.7, 12


def position(lead: float) -> float:
    within = min(max(lead, LOWEST), HIGHEST)
    return LABEL_WIDTH + PLOT_WIDTH * math.log(within / LOWEST) / math.log(HIGHEST / LOWEST)


def draw_row(row: Row, lead: float, top: int) -> str:
    left, right = sorted((position(1), position(lead)))
    colour = "#2a7f62" if lead >= row.target else "#c9a227" if lead >= 1 else "#b5372f"
    target = position(row.target)
    return (
        f'<text x="{LABEL_WIDTH - 6}" y="{top + 10}" text-anchor="end">{escape(row.label)}</text>'
        f'<rect x="{left:.0f}" y="{top + 1}" width="{right - left:.0f}" height="11" fill="{colour}"/>'
        f'<path d="M{target:.0f} {top}v13" stroke="#000" stroke-width="2"/>'
        f'<text x="{max(right, target) + 5:.0f}" y="{top + 10}">{lead:.{2 if lead < 10 else 0}f}</text>'
    )


def draw(leads: dict[Row, float]) -> str:
    bottom = TOP + ROW_HEIGHT * len(leads)
    width = LABEL_WIDTH + PLOT_WIDTH + 50
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 8}" '
        'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{LABEL_WIDTH}" y="16" font-size="13">Lead over the best peer, and its target</text>',
    ]
    for tick in (1, 2, 3, 5, 10):
        x = position(tick)
        parts.append(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="#ccc"/>')
        parts.append(f'<text x="{x:.0f}" y="{TOP - 8}" text-anchor="middle">{tick}×</text>')
    parts += [
        draw_row(row, lead, TOP + ROW_HEIGHT * place) for place, (row, lead) in enumerate(leads.items())
    ]
    return "\n".join([*parts, "</svg>\n"])
