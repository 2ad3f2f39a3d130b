"""Saves a stage's results as it goes, so that the report has them even if the stage hangs."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gpu_check.files import write_atomically

RESULTS_FILE = "results.json"


class StageError(Exception):
    """Raised when a stage cannot continue. The message says why."""


def empty_results() -> dict[str, Any]:
    return {"progress": [], "checks": [], "figures": {}, "tables": {}, "notes": [], "error": None}


class Recorder:
    """Collects a stage's results, and rewrites RESULTS_FILE in `scratch` after each call.

    A number's key ends in its unit, if it has one that markdown.py knows. None is a number that
    was not measured, or is not finite.
    """

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch  # The runner deletes this folder when the stage ends.
        self.results = empty_results()

    def begin(self, activity: str) -> None:
        print(f"== {activity}", flush=True)
        self.results["progress"].append(activity)
        self._save()

    def check(self, name: str, passed: bool, **evidence: object) -> None:
        """Records a check. A failed check makes the stage fail, but the stage keeps running."""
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
