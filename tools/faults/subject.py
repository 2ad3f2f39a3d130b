"""Starts the run that faults are injected into, and observes its files and processes."""

import contextlib
import json
import os
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
import waiting

SAVE_EVERY = 5
SILENCE_SECONDS = 4
STORAGE_SECONDS = 5
# The campaign leaves a file of this name in each checkpoint that it has damaged.
DAMAGE_MARKER = "damaged-by-campaign"
ROLES = {"drover-worker": "worker", "prterun": "launcher", "drover": "coordinator"}


class GuaranteeError(AssertionError):
    """Raised when a run breaks one of Drover's fault-tolerance guarantees."""


def wait_until(condition: Callable[[], object], what: str, pause: float = 0.02) -> None:
    waiting.wait_until(condition, what, seconds=180, pause=pause)


def processes() -> dict[str, list[psutil.Process]]:
    """Returns the live processes of the campaign's PID namespace by role, except this one."""
    roles: dict[str, list[psutil.Process]] = {}
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.pid == os.getpid() or process.status() == psutil.STATUS_ZOMBIE:
                continue
            is_watchdog = "--unattended" in process.cmdline()
            role = "watchdog" if is_watchdog else ROLES.get(process.name(), "other")
            roles.setdefault(role, []).append(process)
    return roles


def is_training(status: dict[str, Any], roles: dict[str, list[psutil.Process]]) -> bool:
    """Returns whether the run is training.

    The status file can be stale, so the workers that it lists must also be alive.
    """
    alive = {process.pid for process in roles.get("worker", [])}
    return status["state"] == "running" and {w["pid"] for w in status["workers"]} <= alive


class RunUnderTest:
    """The `drover train` under test, and its run directory."""

    def __init__(self, job: Path, folder: Path, log: Path) -> None:
        self.job, self.dir, self.log = job, folder, log
        self.flip_trigger = log.with_suffix(".flip")
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, workers: int) -> None:
        command = [os.environ["DROVER"], "train", str(self.job), "--run-dir", str(self.dir)]
        libraries = Path(command[0]).parent / "tests/e2e"
        variables = {
            "LD_PRELOAD": f"{libraries}/stale_lookups.so {libraries}/node_faults.so",
            "STALE_FOLDER": str(self.dir),
            "FAULTY_HOST": socket.gethostname(),
            "FLIP_IF_EXISTS": str(self.flip_trigger),
        }
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, f"--workers={workers}", "--unattended"],
                stderr=log,
                env=os.environ | variables,
            )

    def exit_code(self) -> int | None:
        return self.process.poll() if self.process else None

    def has_ended(self) -> bool:
        return self.exit_code() is not None

    def status(self) -> dict[str, Any]:
        path = self.dir / "status.json"
        return dict(json.loads(path.read_text())) if path.exists() else {"state": "", "attempt": 0}

    def attempts(self) -> int:
        return len(list(self.dir.glob("attempts/*.json")))

    def lines(self, name: str, kind: str) -> list[dict[str, Any]]:
        path = self.dir / name
        whole = path.read_text().split("\n")[:-1] if path.exists() else []
        return [line for line in map(json.loads, whole) if line["kind"] == kind]

    def is_saving(self) -> bool:
        return any(self.dir.glob(f"checkpoints/*.partial-{self.status()['attempt']}"))

    def checkpoint(self, step: int) -> Path:
        return self.dir / f"checkpoints/step-{step}"

    def intact_steps(self) -> list[int]:
        published = [path for path in self.dir.glob("checkpoints/step-*") if not path.suffix]
        return sorted(
            int(path.name[5:]) for path in published if not (path / DAMAGE_MARKER).exists()
        )
