"""Drives the two sides of a speed comparison: Drover, and the peer (Transformers).

Each side is a subprocess that takes a few timed steps on request, called a turn, and then pauses.
"""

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
from typing import Any, Self

from benchmarks import processes
from benchmarks.hardware import ON_GPU
from benchmarks.measure import peak_bytes, process_tree, training_lines

# These variables keep glibc from returning large buffers to the kernel after every step, which
# would make the peer page-fault them in again.
TUNED_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(1 << 32), "MALLOC_TRIM_THRESHOLD_": str(1 << 36)}

Step = dict[str, Any]


class SideError(Exception):
    """Raised when a side's process exits, or takes a step that cannot be timed."""


class Side(abc.ABC):
    """A training subprocess under measurement. Leaving its `with` block kills it."""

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
        self.speeds: list[float] = []  # The median tokens per second of each turn.

    @abc.abstractmethod
    def advance(self, count: int) -> list[Step]:
        """Lets the process take `count` steps, pauses it, and returns the steps' metrics."""

    def take_turn(self, count: int) -> None:
        self._record_turn(self.advance(count))

    def take_all_turns(self, warm_up_steps: int, turns: int, count: int) -> None:
        """Runs the warm-up and all turns without a pause, in which a GPU would change its clock."""
        steps = self.advance(warm_up_steps + turns * count)[warm_up_steps:]
        for turn in range(turns):
            self._record_turn(steps[turn * count :][:count])

    def _record_turn(self, steps: list[Step]) -> None:
        self.steps += steps
        self.speeds.append(median(step["tokens"] / step["seconds"] for step in steps))

    def gigabytes(self) -> float:
        on_gpu = max(step.get("gpu_bytes") or 0 for step in self.steps)
        return (on_gpu or peak_bytes(self.process.pid)) / 1e9

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-30:])
            code = self.process.returncode
            raise SideError(f"{self.log.stem} failed with exit code {code}:\n{tail}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            processes.kill([self.process.pid, *processes.descendants(self.process.pid)])
        self.process.wait()
        for pipe in filter(None, [self.process.stdin, self.process.stdout]):
            with contextlib.suppress(BrokenPipeError):
                pipe.close()


class Peer(Side):
    """The Transformers side, which runs benchmarks/peer.py."""

    def __init__(self, settings: dict[str, object], log: Path) -> None:
        command = [sys.executable, "-m", "benchmarks.peer", json.dumps(settings)]
        # On a CPU, torch.compile runs in-process so that idle compiler workers do not count toward
        # the peer's memory.
        compiling = {} if ON_GPU else {"TORCHINDUCTOR_COMPILE_THREADS": "1"}
        super().__init__(command, log, TUNED_ALLOCATOR | compiling)

    def advance(self, count: int) -> list[Step]:
        assert self.process.stdout is not None
        with contextlib.suppress(BrokenPipeError):
            print(count, file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            self.process.wait()
            self.check_alive()
        steps: list[Step] = json.loads(answer)
        return steps


class Drover(Side):
    """The Drover side, which runs a real `drover train`.

    Between turns its workers are paused with SIGSTOP, and the pause is subtracted from the step
    that it interrupted.
    """

    def __init__(self, job: Path, run_dir: Path, *overrides: str, workers: int = 1) -> None:
        endless = ["phases.0.steps=1000000", "checkpoint={every_steps: 0, every_minutes: 100000}"]
        endless += [f"timeouts.{kind}_seconds=100000" for kind in ["silence", "stall"]]
        command = [os.environ["DROVER"], "train", job, "--run-dir", run_dir, "--workers", workers]
        super().__init__([*command, *endless, *overrides], run_dir.with_suffix(".log"), {})
        self.run_dir = run_dir
        self.stopped_at: float | None = None
        self.page_faults: list[float] = []  # The mean page faults per step, for each turn.

    def peak_flops(self) -> float:
        """Returns the GPU's data-sheet peak in dense FLOP/s, or 0 on a CPU or an unknown GPU."""
        status = json.loads((self.run_dir / "status.json").read_text())
        peak = float(status.get("peak_flops", 0))
        # A data-sheet peak is a whole number of TFLOP/s. Any other value is a measured rate, which
        # the status holds for unknown hardware.
        return peak if peak % 1e12 == 0 else 0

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
        time.sleep(0.05)  # Let the next step begin, so that the pause falls inside it.
        for pid in self._workers():
            os.kill(pid, signal.SIGSTOP)
        self.stopped_at = time.monotonic()
        self.page_faults.append((self._faults() - faults) / count)

        if any(step["skipped"] for step in steps):
            raise SideError("a step was skipped, so it cannot be timed")
        if interrupted := next((step for step in steps if step["seconds"] > pause), None):
            interrupted["seconds"] -= pause
        return steps
