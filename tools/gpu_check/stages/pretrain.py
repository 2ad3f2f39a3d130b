"""Pretrains on real text, kills a worker, resumes, and compares the export with Transformers."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measure import lines_of_kind, training_lines
from benchmarks.work import TINY_SHAPE

from gpu_check.commands import drover, start_drover
from gpu_check.recorder import Recorder, StageError
from gpu_check.settings import Settings
from gpu_check.training import check_loss_falls, prepare_text

RECIPE = "albert-xxlarge"
# These overrides train at a constant learning rate until the run is stopped, so that it cannot
# finish before the worker is killed.
ENDLESS = ["phases.0.steps=1000000", "phases.0.warmup_steps=5", "schedule.decay_power=0"]
ENDLESS += ["checkpoint={every_steps: 0, every_minutes: 100000, keep: 1, keep_older: false}"]
ENDLESS += ["evaluation={every_steps: 10, examples: 32}"]
GPU_SIZE = ["phases.0.global_batch=64", "phases.0.learning_rate=0.001"]
CPU_SIZE = ["phases.0.global_batch=16", "phases.0.learning_rate=0.01", "phases.0.length=64"]
CPU_SIZE += [f"model.{key}={value}" for key, value in TINY_SHAPE.items()]

STEPS_BEFORE_SAVE = 20
REPEATED_STEPS = 3
NEW_STEPS = 5
# The loss of a step that is repeated after the resume may differ by this many nats. The only
# expected difference comes from the order in which a GPU adds.
RESUMED_LOSS_TOLERANCE = 5e-3

Step = dict[str, Any]


class Run:
    """A `drover train` in the background. The stage's time limit bounds every wait."""

    def __init__(self, folder: Path, process: subprocess.Popen[str]) -> None:
        self.folder, self.process = folder, process

    def status(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "status.json").read_text()))

    def steps(self) -> list[Step]:
        return training_lines(self.folder) if (self.folder / "metrics.jsonl").exists() else []

    def events(self, kind: str) -> list[dict[str, Any]]:
        return lines_of_kind(self.folder / "events.jsonl", kind)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if (code := self.process.poll()) is not None:
                raise StageError(f"`drover train` ended early, with exit code {code}")
            time.sleep(0.05)

    def wait_for_step(self, step: int) -> None:
        self.wait_until(lambda: len(self.steps()) >= step)


def _kill_and_resume(run: Run, record: Recorder) -> None:
    record.begin("saving a checkpoint")
    saved = int(drover("save", run.folder).rsplit("step-")[-1])
    # status.json, which names the workers, may be a second behind.
    run.wait_until(lambda: run.status()["saved_step"] == saved)
    run.wait_for_step(saved + REPEATED_STEPS)

    record.begin("killing a worker, and waiting for the run to resume")
    before, attempts = run.steps(), len(run.events("start"))
    os.kill(run.status()["workers"][-1]["pid"], signal.SIGKILL)
    run.wait_until(lambda: len(run.events("start")) > attempts)
    run.wait_for_step(saved + REPEATED_STEPS + NEW_STEPS)

    starts = [event["step"] for event in run.events("start")]
    record.check(
        f"the run restarts once, from its checkpoint of step {saved}", starts == [0, saved]
    )
    repeated = list(zip(before, run.steps(), strict=False))[saved:][:REPEATED_STEPS]
    same_data = all(old["examples_digest"] == new["examples_digest"] for old, new in repeated)
    record.check("the repeated steps have the same examples", same_data)
    losses = [(old["mlm_loss"], new["mlm_loss"]) for old, new in repeated]
    for step, (old, new) in enumerate(losses, saved + 1):
        record.row("mlm_loss", {"step": step, "before_the_kill": old, "resumed": new})
    finite = all(None not in pair for pair in losses)
    error = max(abs(old - new) for old, new in losses) if finite else None
    record.check_error("the repeated steps have the same losses", error, RESUMED_LOSS_TOLERANCE)


def _record_memory(job: list[str], steps: list[Step], record: Recorder) -> None:
    record.begin("planning the same job")
    here = json.loads(drover("plan", *job, "--json"))["here"]
    if here is None:
        raise StageError("`drover plan` could not time this machine")
    (phase,) = here["phases"]
    record.figures(
        planned_step_seconds=phase["seconds_per_step"],
        planned_micro_batch=phase["micro_batch"],
        measured_gpu_bytes=max(step.get("gpu_bytes", 0) for step in steps) or None,
        planned_without_libraries_bytes=phase["bytes_per_worker"] - phase["bytes"]["libraries"],
        planned_bytes=phase["bytes_per_worker"],
    )
    record.note("The measured bytes are those of LibTorch's allocator, without CUDA's libraries.")


def run(settings: Settings, record: Recorder) -> None:
    data = prepare_text(settings, record)
    job = [RECIPE, f"data.path={data}", f"device={settings.device}", *ENDLESS]
    job += GPU_SIZE if settings.on_gpu else CPU_SIZE
    run_dir, export = record.scratch / "run", record.scratch / "export"

    record.begin(f"training {RECIPE if settings.on_gpu else 'a tiny ALBERT'}")
    training = Run(run_dir, start_drover("train", *job, "--run-dir", run_dir))
    training.wait_for_step(STEPS_BEFORE_SAVE)
    _kill_and_resume(training, record)

    record.begin("stopping and exporting")
    drover("stop", run_dir)
    training.process.wait()
    steps, status = training.steps(), training.status()
    saved_last = status["state"] == "stopped" and status["saved_step"] == len(steps)
    record.check("the run saves its last step when it is stopped", saved_last)
    check_loss_falls(record, "the masked-LM loss", steps, "mlm_loss", 0.01)
    record.figures(
        steps=len(steps),
        tokens_per_second=median(step["tokens"] / step["seconds"] for step in steps),
        step_seconds=median(step["seconds"] for step in steps),
    )
    drover("export", run_dir, "--out", export)

    record.begin("comparing the export with Transformers")
    from gpu_check import agreement  # PyTorch loads slowly, and its failure must not hide the rest.

    agreement.check_export(export, settings.device, record)
    _record_memory(job, steps, record)
