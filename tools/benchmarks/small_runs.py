"""Starts and watches the small runs that the recovery and monitoring benchmarks measure."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import prepare_random_words

SMALL = ["model.hidden_size=128", "model.intermediate_size=512", "model.num_attention_heads=2"]
SMALL += ["model.num_hidden_layers=2"]


class Bench:
    """A scratch folder with a data set, and a job file that trains until it is stopped."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.job = folder / "job.yaml"
        job = {
            "model": {"preset": "albert-base"},
            "data": {"path": str(prepare_random_words(30000, folder)), "snap_to_sentences": False},
            "phases": [{"steps": 10**7, "length": 128, "global_batch": 8, "learning_rate": 1e-4}],
            "evaluation": {"examples": 0},
            "checkpoint": {"every_steps": 0, "keep": 1, "keep_older": False},
            "device": "cpu",
            "threads": 1,
        }
        self.job.write_text(json.dumps(job))

    def new_run(self, name: str = "run") -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def command(self, run: Path, workers: int, *overrides: str) -> list[str]:
        return ["train", str(self.job), f"--run-dir={run}", f"--workers={workers}", *overrides]

    @contextlib.contextmanager
    def running(self, workers: int, *overrides: str, name: str = "run") -> Iterator[Path]:
        run = self.new_run(name)
        command = [os.environ["DROVER"], *self.command(run, workers, *overrides)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                yield run
            finally:
                process.terminate()


def await_status(run: Path, wanted: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    for _ in range(30_000):
        with contextlib.suppress(FileNotFoundError):
            status: dict[str, Any] = json.loads((run / "status.json").read_text())
            if status["state"] == "running" and wanted(status):
                return status
        time.sleep(0.02)
    sys.exit(f"{run} is not training")
