"""The programs that a comparison times. All stay loaded and take turns of a few steps each, so that
a change in the machine's speed touches them alike."""

import abc
import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measure import peak_bytes, process_tree, training_lines

# Keeps glibc from returning large buffers to the kernel, and faulting them in again, every step.
TUNED_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(1 << 32), "MALLOC_TRIM_THRESHOLD_": str(1 << 36)}

Step = dict[str, Any]


class Side(contextlib.AbstractContextManager["Side"]):
    def __init__(self, command: Sequence[object], log: Path, env: Mapping[str, str]) -> None:
        self.log = log
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [str(part) for part in command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**os.environ, **env},
                text=True,
            )
        self.steps: list[Step] = []
        self.speeds: list[float] = []  # Tokens per second, in each turn.

    @abc.abstractmethod
    def advance(self, count: int) -> list[Step]:
        """Takes that many steps, and then waits."""

    def take_turn(self, count: int) -> None:
        steps = self.advance(count)
        self.steps += steps
        self.speeds.append(median(step["tokens"] / step["seconds"] for step in steps))

    def gigabytes(self) -> float:
        on_gpu = max(step.get("gpu_bytes") or 0 for step in self.steps)
        return (on_gpu or peak_bytes(self.process.pid)) / 1e9

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            sys.exit(f"{self.log.stem} failed:\n{self.log.read_text()}")

    def __exit__(self, *_: object) -> None:
        for pid in process_tree(self.process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.communicate()


class Peer(Side):
    def __init__(self, settings: dict[str, object], log: Path) -> None:
        command = [sys.executable, "-m", "benchmarks.peer", json.dumps(settings)]
        # Compiling in the one process keeps idle helpers out of the peer's memory.
        super().__init__(command, log, {**TUNED_ALLOCATOR, "TORCHINDUCTOR_COMPILE_THREADS": "1"})

    def advance(self, count: int) -> list[Step]:
        assert self.process.stdout is not None
        print(count, file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            self.process.wait()
            self.check_alive()
        steps: list[Step] = json.loads(answer)
        return steps


class Drover(Side):
    """A real `drover train`. Between turns its workers are stopped by a signal, and that time is
    taken off the step that it fell in."""

    def __init__(self, job: Path, run_dir: Path, workers: int = 1) -> None:
        endless = ["phases.0.steps=1000000", "checkpoint={every_steps: 0, every_minutes: 100000}"]
        endless += [f"timeouts.{kind}_seconds=100000" for kind in ["silence", "stall"]]
        command = [os.environ["DROVER"], "train", job, "--run-dir", run_dir, "--workers", workers]
        super().__init__([*command, *endless], run_dir.with_suffix(".log"), {})
        self.run_dir = run_dir
        self.stopped_at: float | None = None
        self.page_faults: list[float] = []  # For each step, in each turn.

    def _workers(self) -> list[int]:
        pids = process_tree(self.process.pid)
        return [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() == "drover-worker\n"]

    def _lines(self) -> list[Step]:
        return training_lines(self.run_dir) if (self.run_dir / "metrics.jsonl").exists() else []

    def _faults(self) -> int:
        return sum(int(Path(f"/proc/{p}/stat").read_text().split()[9]) for p in self._workers())

    def advance(self, count: int) -> list[Step]:
        before, faults, pause = len(self._lines()), 0, 0.0
        if self.stopped_at is not None:
            faults = self._faults()
            pause = time.monotonic() - self.stopped_at
            for pid in self._workers():
                os.kill(pid, signal.SIGCONT)
        while len(steps := self._lines()[before:]) < count:
            self.check_alive()
            time.sleep(0.05)
        time.sleep(0.05)  # So that the next step has begun.
        for pid in self._workers():
            os.kill(pid, signal.SIGSTOP)
        self.stopped_at = time.monotonic()
        self.page_faults.append((self._faults() - faults) / count)

        if any(step["skipped"] for step in steps):
            sys.exit("a step was skipped, so it cannot be timed")
        if interrupted := next((step for step in steps if step["seconds"] > pause), None):
            interrupted["seconds"] -= pause
        return steps
