"""Draws the held-out loss of whole runs against their time, as SVG."""

import math

from benchmarks.quality_runs import Outcome

# For each recipe, the runs that a line joins, and further runs that are only dots.
Panel = dict[str, tuple[list[Outcome], list[Outcome]]]

COLOURS = ["#555555", "#e69f00", "#009e73", "#1f6fb2"]
WIDTH, PLOT_WIDTH, LEFT, TOP, BOTTOM = 360, 295, 50, 60, 290


def _text(x: float, y: float, words: object, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def _panel(title: str, panel: Panel, target: float) -> list[str]:
    runs = [run for line, dots in panel.values() for run in line + dots]
    first = math.floor(math.log2(min(run.seconds for run in runs)))
    last = math.floor(math.log2(max(run.seconds for run in runs))) + 1
    low = math.floor(2 * min(run.loss for run in runs))  # In half nats, as is `high`.
    high = math.floor(2 * max(run.loss for run in runs)) + 1

    def x(seconds: float) -> float:
        return LEFT + PLOT_WIDTH * (math.log2(seconds) - first) / (last - first)

    def y(loss: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (2 * loss - low) / (high - low)

    parts = [_text(LEFT + PLOT_WIDTH / 2, TOP - 10, f"Held-out loss, {title} model")]
    parts.append(_text(LEFT + PLOT_WIDTH / 2, BOTTOM + 36, "Seconds of a whole run"))
    parts += [_text(x(2**i), BOTTOM + 18, f"{2**i:g}") for i in range(first, last + 1)]
    for loss in (i / 2 for i in range(low, high + 1)):
        parts.append(f'<path d="M{LEFT} {y(loss):.0f}h{PLOT_WIDTH}" stroke="#ddd"/>')
        parts.append(_text(LEFT - 6, y(loss) + 4, loss, "end"))
    dashed = 'stroke="#444" stroke-dasharray="3"'
    parts.append(f'<path d="M{LEFT} {y(target):.0f}h{PLOT_WIDTH}" {dashed}/>')
    for colour, (line, dots) in zip(COLOURS, panel.values(), strict=False):
        ordered = sorted(line, key=lambda run: run.steps)
        points = " ".join(f"{x(run.seconds):.0f},{y(run.loss):.0f}" for run in ordered)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
        parts += [
            f'<circle cx="{x(run.seconds):.0f}" cy="{y(run.loss):.0f}" r="3.5" fill="{colour}"/>'
            for run in line + dots
        ]
    return parts


def chart(panels: dict[str, Panel], targets: dict[str, float]) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH * max(2, len(panels))}" '
        f'height="{BOTTOM + 46}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for i, (name, colour) in enumerate(zip(next(iter(panels.values())), COLOURS, strict=False)):
        parts.append(f'<circle cx="{LEFT + 170 * i}" cy="16" r="5" fill="{colour}"/>')
        parts.append(_text(LEFT + 170 * i + 10, 20, name, "start"))
    for i, (title, panel) in enumerate(panels.items()):
        parts += [f'<g transform="translate({WIDTH * i})">', *_panel(title, panel, targets[title])]
        parts.append("</g>")
    return "\n".join([*parts, "</svg>\n"])
