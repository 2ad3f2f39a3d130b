"""Maintains the report's folder, which holds report.json, report.md and the stages' files."""

import fcntl
import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gpu_check import markdown
from gpu_check.files import write_atomically
from gpu_check.recorder import empty_results
from gpu_check.settings import TRACE_FILE
from gpu_check.stages import STAGES

FORMAT = {"format": "drover-gpu-check", "format_version": 1}
REPORTS = ["report.json", "report.md"]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class FolderError(Exception):
    """Raised when the output folder is locked, or holds files that this check must not replace."""


class Report:
    """Continues a report of the same build and machine, in which to run the `chosen` stages.

    It replaces only files that the earlier report lists as its own, and raises FolderError before
    changing anything if another file is in the way.
    """

    def __init__(self, folder: Path, environment: dict[str, str], chosen: Sequence[str]) -> None:
        self.folder, self.environment = folder, environment
        folder.mkdir(parents=True, exist_ok=True)
        self._lock()
        earlier = self._read_earlier()
        self.stages: dict[str, dict[str, Any]] = {
            name: earlier.get(name, {"status": "not run"}) for name in STAGES
        }
        ours = [file for stage in earlier.values() for file in stage.get("files", [])]
        needed = [f"{name}.log" for name in chosen] + [TRACE_FILE] * ("trace" in chosen)
        for name in needed + ([] if earlier else REPORTS):
            if name not in ours and os.path.lexists(folder / name):
                raise FolderError(f"{folder / name} is not from an earlier check")

        for stage in self.stages.values():
            if stage["status"] == "running":
                stage |= {"status": "interrupted", "reason": "the check was killed"}
        self._write()

    def start(self, name: str) -> None:
        """Marks a stage as running, and discards its earlier results.

        They are kept until now so that an interrupted check loses nothing for the stages that it
        did not reach.
        """
        for file in {f"{name}.log", TRACE_FILE}.intersection(self.stages[name].get("files", [])):
            (self.folder / file).unlink(missing_ok=True)
        self.stages[name] = {"status": "running", "started": _now(), **empty_results()}
        self._write()

    def update(self, name: str, **fields: object) -> None:
        self.stages[name] |= fields
        self._write()

    def claim_file(self, stage: str, name: str) -> Path:
        """Creates an empty file in the folder, and lists it in the report as owned by `stage`."""
        (self.folder / name).touch(exist_ok=False)
        self.update(stage, files=[*self.stages[stage].get("files", []), name])
        return self.folder / name

    def _lock(self) -> None:
        """Locks the folder against other checks until this process ends."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FolderError(f"another check is writing to {self.folder}") from None
        except OSError:
            return  # Some network file systems have no locks.

    def _read_earlier(self) -> dict[str, dict[str, Any]]:
        try:
            report = json.loads((self.folder / "report.json").read_text())
        except (FileNotFoundError, ValueError):
            return {}
        if not isinstance(report, dict) or not FORMAT.items() <= report.items():
            return {}
        for key, value in self.environment.items():
            if (before := report["environment"].get(key)) != value:
                raise FolderError(
                    f"the report in {self.folder} has {key} '{before}', not '{value}'"
                )
        return dict(report["stages"])

    def _write(self) -> None:
        report = {
            **FORMAT,
            "updated": _now(),
            "environment": self.environment,
            "stages": self.stages,
        }
        write_atomically(self.folder / "report.json", json.dumps(report, indent=1).encode() + b"\n")
        write_atomically(self.folder / "report.md", markdown.render(report).encode())
