"""How a stage records what it finds, so that the report has it even if the stage then hangs."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gpu_check.files import write_atomically

RESULTS_FILE = "results.json"


class StageError(Exception):
    """The stage cannot go on. The message says why."""


def empty_results() -> dict[str, Any]:
    return {"progress": [], "checks": [], "figures": {}, "tables": {}, "notes": [], "error": None}


class Recorder:
    """Rewrites the results in `scratch` after each call.

    A number's key ends in its unit, if it has one that markdown.py knows. None is a number that
    was not measured, or is not finite.
    """

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch  # The stage's own folder, which is deleted after it.
        self.results = empty_results()

    def begin(self, activity: str) -> None:
        print(f"== {activity}", flush=True)
        self.results["progress"].append(activity)
        self._save()

    def check(self, name: str, passed: bool, **evidence: object) -> None:
        """A check that fails makes the stage fail, but does not end it."""
        self.results["checks"].append({"check": name, "passed": passed, **evidence})
        self._save()

    def check_error(self, name: str, error: float | None, tolerance: float) -> None:
        passed = error is not None and math.isfinite(error) and error <= tolerance
        self.check(name, passed, error=error, tolerance=tolerance)

    def figures(self, **values: object) -> None:
        self.results["figures"] |= values
        self._save()

    def row(self, table: str, values: Mapping[str, object], replace_last: bool = False) -> None:
        rows = self.results["tables"].setdefault(table, [])
        rows[len(rows) - replace_last :] = [dict(values)]
        self._save()

    def note(self, text: str) -> None:
        self.results["notes"].append(text)
        self._save()

    def give_up(self, reason: str) -> None:
        self.results["error"] = reason
        self._save()

    def _save(self) -> None:
        finite = json.loads(json.dumps(self.results), parse_constant=lambda _: None)
        write_atomically(self.scratch / RESULTS_FILE, json.dumps(finite).encode())
