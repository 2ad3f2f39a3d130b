"""Trains a BERT briefly on real text, and distils it into a DistilBERT."""

import json
from pathlib import Path
from typing import Any

from benchmarks.measure import lines_of_kind, training_lines
from benchmarks.work import TINY_SHAPE, Job

from gpu_check.commands import drover
from gpu_check.recorder import Recorder
from gpu_check.settings import Settings
from gpu_check.training import check_loss_falls, prepare_text

GPU_PHASE = {"steps": 80, "length": 128, "global_batch": 256, "learning_rate": 2e-4}
CPU_PHASE = {"steps": 60, "length": 32, "global_batch": 16, "learning_rate": 3e-3}
LOSSES = ["loss", "kl_loss", "mlm_loss", "cosine_loss"]


def _train(job: Job, run_dir: Path) -> list[dict[str, Any]]:
    job_file = run_dir.with_suffix(".yaml")
    job_file.write_text(json.dumps(job))
    drover("train", job_file, "--run-dir", run_dir)
    return training_lines(run_dir)


def run(settings: Settings, record: Recorder) -> None:
    phase, shape = (GPU_PHASE, {}) if settings.on_gpu else (CPU_PHASE, TINY_SHAPE)
    job: Job = {
        "data": {"path": str(prepare_text(settings, record))},
        "phases": [{**phase, "warmup_steps": 10}],
        "optimizer": {"name": "adamw"},
        "evaluation": {"examples": 64},
        "device": settings.device,
    }
    teacher, student = record.scratch / "teacher", record.scratch / "student"

    record.begin("training the teacher")
    steps = _train(job | {"model": {"preset": "bert-base", **shape}}, teacher)
    check_loss_falls(record, "the teacher's masked-LM loss", steps, "mlm_loss", 0.05)

    record.begin("distilling")
    # The student starts from random weights. A copy of so briefly trained a teacher would agree
    # with it from the start, so the KL loss could not be seen to fall.
    job["distill"] = {"teacher": str(teacher), "copy_weights": False}
    steps = _train(job | {"model": {"preset": "distilbert", **shape}}, student)
    check_loss_falls(record, "the student's loss", steps, "loss", 0.1)
    check_loss_falls(record, "its KL to the teacher", steps, "kl_loss", 0.25)
    heldout = lines_of_kind(student / "metrics.jsonl", "eval")[-1]
    for name, line in [("first step", steps[0]), ("last step", steps[-1]), ("held out", heldout)]:
        record.row("losses", {"on": name, **{key: line.get(key) for key in LOSSES}})
