"""Renders the contents of report.json as Markdown."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

# Maps a key's unit suffix to the text that replaces it in a heading, and to the function that
# formats the value.
UNITS: dict[str, tuple[str, Callable[[float], str]]] = {
    "_bytes": (", GB", lambda value: f"{value / 1e9:.3g}"),
    "_flops": (", TFLOP/s", lambda value: f"{value / 1e12:.4g}"),
    "_seconds": (", ms", lambda value: f"{value * 1e3:,.2f}"),
    "_share": (" share", lambda value: f"{value:.1%}"),
    "_ratio": (" ratio", lambda value: f"{value:.2f}"),
    "_per_second": (" per second", lambda value: f"{value:,.0f}"),
}
ACRONYMS = ["gpu", "kl", "mlm"]
SUMMARY_KEYS = ["status", "started", "seconds", "reason"]
CODE_KEYS = ["kernel", "operator", "test"]


def _heading(key: str) -> str:
    suffix = next((suffix for suffix in UNITS if key.endswith(suffix)), "")
    words = key.removesuffix(suffix).split("_")
    text = " ".join(word.upper() if word in ACRONYMS else word for word in words)
    return text[:1].upper() + text[1:] + (UNITS[suffix][0] if suffix else "")


def _cell(key: str, value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "**no**"
    if isinstance(value, int | float):
        for suffix, (_, show) in UNITS.items():
            if key.endswith(suffix):
                return show(value)
        return f"{value:.4g}" if isinstance(value, float) else str(value)
    text = " ".join(str(value).split()).replace("|", "\\|")
    return f"`{text}`" if key in CODE_KEYS else text.replace("<", "&lt;")


def _grid(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _table(rows: Sequence[Mapping[str, object]]) -> str:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[_cell(key, row[key]) if key in row else "" for key in keys] for row in rows]
    return _grid([_heading(key) for key in keys], cells)


def _pairs(heading: str, values: Mapping[str, object]) -> str:
    return _grid([heading, "Value"], [[_heading(k), _cell(k, v)] for k, v in values.items()])


def _section(name: str, stage: dict[str, Any]) -> list[str]:
    parts = [f"## {name}: {stage['status']}"]
    if stage["checks"]:
        parts.append(_table(stage["checks"]))
    if stage["figures"]:
        parts.append(_pairs("Figure", stage["figures"]))
    for title, rows in stage["tables"].items():
        parts += [f"### {_heading(title)}", _table(rows)]
    parts += stage["notes"]
    if stage.get("log_tail"):
        parts += [f"The end of its output, which is in {name}.log:"]
        parts += [f"````\n{stage['log_tail']}\n````"]
    return parts


def verdict(stages: Mapping[str, Mapping[str, Any]]) -> str:
    """Returns a summary such as "Failed: tests. Passed: doctor, speed" for the report."""
    sentences = []
    for status in ["failed", "interrupted", "running", "passed", "not run"]:
        if names := [name for name, stage in stages.items() if stage["status"] == status]:
            sentences.append(f"{status.capitalize()}: {', '.join(names)}.")
    return " ".join(sentences)


def render(report: dict[str, Any]) -> str:
    stages = report["stages"]
    parts = ["# Drover's GPU check", f"**{verdict(stages)}** As of {report['updated']}."]
    if report["environment"]["device"] == "cpu":
        parts.append("This check ran on the CPU at a small size. It says nothing about any GPU.")
    summary = [
        {"stage": name, **{key: stage.get(key) or "" for key in SUMMARY_KEYS}}
        for name, stage in stages.items()
    ]
    parts += [_table(summary), _pairs("Environment", report["environment"])]
    for name, stage in stages.items():
        if stage["status"] != "not run":
            parts += _section(name, stage)
    return "\n\n".join(parts) + "\n"
