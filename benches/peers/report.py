"""Comparisons as Markdown tables and as a chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

WIDTH, LABEL_WIDTH, LINE_HEIGHT = 760, 250, 18
# The axis is logarithmic, so that a loss is drawn as long as the same gain.
LOWEST_POWER, HIGHEST_POWER = -2, 4
MET, MISSED = "#2b6cb0", "#dd8a1f"


@dataclass(frozen=True)
class Comparison:
    group: str
    label: str
    ours: float
    theirs: float
    target: float
    is_less_better: bool = False

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.is_less_better else self.ours / self.theirs

    @property
    def is_met(self) -> bool:
        return self.ratio >= self.target


def by_group(comparisons: Sequence[Comparison]) -> dict[str, list[Comparison]]:
    groups: dict[str, list[Comparison]] = {}
    for comparison in comparisons:
        groups.setdefault(comparison.group, []).append(comparison)
    return groups


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.2f}"


def tables(comparisons: Sequence[Comparison]) -> str:
    lines = []
    for group, members in by_group(comparisons).items():
        lines += ["", f"| {group} | Deuce | Compared with | Ratio | Aim |", "| --- | --- | --- | --- | --- |"]
        for it in members:
            aim = f"{it.target:g}" + ("" if it.is_met else ", missed")
            lines.append(f"| {it.label} | {rounded(it.ours)} | {rounded(it.theirs)} | {it.ratio:.2f} | {aim} |")
    return "\n".join(lines)


def x_of(ratio: float) -> float:
    power = min(max(math.log2(ratio), LOWEST_POWER), HIGHEST_POWER)
    return LABEL_WIDTH + (power - LOWEST_POWER) / (HIGHEST_POWER - LOWEST_POWER) * (WIDTH - LABEL_WIDTH - 70)


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def line(x: float, top: float, bottom: float, colour: str) -> str:
    return f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" stroke="{colour}" stroke-width="2"/>'


def bar(comparison: Comparison, y: float) -> list[str]:
    left, right = sorted((x_of(1), x_of(comparison.ratio)))
    colour = MET if comparison.is_met else MISSED
    return [
        text(20, y, comparison.label.split(", rows")[0].removesuffix(", ms")),
        f'<rect x="{left:.0f}" y="{y - 11:.0f}" width="{right - left:.0f}" height="13" fill="{colour}"/>',
        line(x_of(comparison.target), y - 13, y + 4, "#111"),
        text(WIDTH - 10, y, f"{comparison.ratio:.2f}", 'text-anchor="end"'),
    ]


def chart(comparisons: Sequence[Comparison]) -> str:
    y = 2 * LINE_HEIGHT
    shapes = [text(10, LINE_HEIGHT, "Times as fast as the peer. A black mark is the aim, and an orange bar misses it.")]
    for group, members in by_group(comparisons).items():
        y += LINE_HEIGHT * 3 // 2
        shapes.append(text(10, y, group.split(",")[0], 'font-weight="bold"'))
        for comparison in members:
            y += LINE_HEIGHT
            shapes += bar(comparison, y)
    height = y + LINE_HEIGHT
    frame = [f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>']
    for power in range(LOWEST_POWER, HIGHEST_POWER + 1):
        x = x_of(2**power)
        frame.append(line(x, 2.6 * LINE_HEIGHT, y + 8, "#eee" if power else "#999"))
        frame.append(text(x, 2.3 * LINE_HEIGHT, f"{2**power:g}", 'text-anchor="middle"'))
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, *frame, *shapes, "</svg>\n"])
