"""Runs each stage in a process of its own, under a time limit, and keeps the report up to date."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import processes

from gpu_check.files import tail
from gpu_check.recorder import RESULTS_FILE, empty_results
from gpu_check.report import Report
from gpu_check.settings import TRACE_FILE, Settings

TAIL_LINES = 40


def say(message: str) -> None:
    # A closed terminal must not stop the check from writing its report.
    with contextlib.suppress(OSError):
        print(f"check: {message}", file=sys.stderr, flush=True)


def _failure(code: int, results: dict[str, Any]) -> str | None:
    """Returns why a stage that exited with `code` failed, or None if it passed."""
    reasons = [f"not met: {check['check']}" for check in results["checks"] if not check["passed"]]
    if code != 0:
        reasons.append(results["error"] or f"it ended with exit code {code}{_where(results)}")
    elif not results["checks"]:
        reasons.append("it checked nothing")
    return "; ".join(reasons) or None


def _where(results: dict[str, Any]) -> str:
    return f" while {results['progress'][-1]}" if results["progress"] else ""


class Runner:
    """Runs stages and cleans up after them.

    It takes over this process's stop signals, and adopts any process that a stage orphans.
    """

    def __init__(self, settings: Settings, report: Report) -> None:
        self.settings, self.report = settings, report
        self.stop_signal: int | None = None
        # Children inherited from the shell, such as the tee of `2> >(tee log)`, must not be killed.
        self.inherited = processes.descendants(os.getpid())
        processes.adopt_orphans()
        for number in [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]:
            # Under nohup, SIGHUP is ignored and must stay so.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._note_signal)

    def _note_signal(self, number: int, _: object) -> None:
        self.stop_signal = number

    def run(self, name: str, seconds: float) -> None:
        started = time.monotonic()
        self.report.start(name)
        log = self.report.claim_file(name, f"{name}.log")
        with tempfile.TemporaryDirectory(prefix="drover-check-") as folder:
            scratch = Path(folder)
            process = self._start(name, scratch, log)
            try:
                status, reason = self._watch(name, process, scratch, started + seconds)
            finally:
                self._end_processes(process)
            outcome: dict[str, Any] = {"status": status, "reason": reason}
            if status != "passed":
                outcome["log_tail"] = tail(log, TAIL_LINES)
                _append_other_logs(scratch, log)
            if (scratch / TRACE_FILE).exists():
                trace = self.report.claim_file(name, TRACE_FILE)
                trace.write_bytes((scratch / TRACE_FILE).read_bytes())
        took = time.monotonic() - started
        self.report.update(name, seconds=round(took, 1), **outcome)
        say(f"{name}: {status} after {took:.0f} s" + (f": {reason}" if reason else ""))

    def _start(self, name: str, scratch: Path, log: Path) -> subprocess.Popen[bytes]:
        # Inside an allocation, Drover would spread its workers over nodes that lack `scratch`.
        env = {key: value for key, value in os.environ.items() if not key.startswith("SLURM_")}
        env |= {
            "DROVER": str(self.settings.archive / "libexec/drover"),
            "DROVER_DEVICE": self.settings.device,
            "HF_HUB_OFFLINE": "1",
            "PYTHONUNBUFFERED": "1",
            "TMPDIR": str(scratch),
        }
        arguments = [name, str(scratch), self.settings.to_json()]
        with log.open("a") as output:
            return subprocess.Popen(
                [sys.executable, "-m", "gpu_check.stage_main", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,  # Ctrl-C then reaches only the runner, not the stage.
            )

    def _watch(
        self, name: str, process: subprocess.Popen[bytes], scratch: Path, deadline: float
    ) -> tuple[str, str | None]:
        """Copies the stage's results into the report until it ends, is interrupted or times out.

        Returns the stage's status, and the reason if it did not pass.
        """
        results = empty_results()
        while True:
            code = process.poll()
            with contextlib.suppress(FileNotFoundError):
                if (newer := json.loads((scratch / RESULTS_FILE).read_text())) != results:
                    for activity in newer["progress"][len(results["progress"]) :]:
                        say(f"{name}: {activity}")
                    results = newer
                    self.report.update(name, **results)
            if code is not None:
                reason = _failure(code, results)
                return "failed" if reason else "passed", reason
            if self.stop_signal is not None:
                return "interrupted", f"{signal.Signals(self.stop_signal).name}{_where(results)}"
            if time.monotonic() > deadline:
                return "failed", f"it reached its time limit{_where(results)}"
            time.sleep(0.05)

    def _end_processes(self, stage: subprocess.Popen[bytes]) -> None:
        # A process may start another just before it is killed, so this takes a few rounds.
        for _ in range(3):
            pids = processes.descendants(os.getpid(), self.inherited)
            processes.kill(pids)
            stage.poll()
            for pid in pids:
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, os.WNOHANG)


def _append_other_logs(scratch: Path, log: Path) -> None:
    """Appends the ends of the logs in `scratch`, which is about to be deleted, to `log`."""
    with log.open("a") as output:
        for path in sorted(scratch.rglob("*.log")):
            if text := tail(path, 200):
                print(f"\n== the end of {path.relative_to(scratch)}\n{text}", file=output)
