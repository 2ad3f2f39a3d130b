"""Repeats three studies of the ALBERT and DistilBERT papers on small models.

Each row is one run of the fast recipe of `tools/bench quality`, without its growth in depth.
"""

import argparse
import json
import os
import sys
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.measure import drover, run_watched
from benchmarks.quality_recipes import FAST, LAMB, Recipe, make_job
from benchmarks.quality_runs import ONE_THREAD, at_once, declare_text, prepare

RECIPE = replace(FAST, layers=LAMB.layers)
SCORED_EXAMPLES = 8192

# The accuracies on NSP and SOP, in table 5 of Lan et al. (2020).
PUBLISHED_PAIRS = {"nsp": (90.5, 52.0), "sop": (78.9, 86.5)}
# The mean downstream score with embeddings of 128, in their table 4.
PUBLISHED_SHARING = {"all": 80.1, "attention": 81.7, "ffn": 80.2, "none": 81.6}
# The change in GLUE score, in table 4 of Sanh et al. (2019), and the settings that make the change.
STUDENTS: dict[str, tuple[float, dict[str, Any]]] = {
    "All three losses": (0, {}),
    "Without the KL loss": (-2.96, {"kl_weight": 0}),
    "Without the cosine loss": (-1.46, {"cosine_weight": 0}),
    "Without the masked-LM loss": (-0.31, {"mlm_weight": 0}),
    "From random weights": (-3.69, {"copy_weights": False}),
}


class Studies:
    """Each study returns its table's lines. Runs that `folder` has are not trained again."""

    def __init__(self, data: Path, folder: Path, steps: int) -> None:
        self.data, self.folder, self.steps = data, folder, steps
        self.cores = threading.Semaphore(len(os.sched_getaffinity(0)))

    def job(self, model: str, recipe: Recipe = RECIPE) -> dict[str, Any]:
        return make_job(recipe, model, self.data, self.steps, seed=1)

    def train(self, name: str, job: dict[str, Any]) -> Path:
        run = self.folder / f"{name}-{self.steps}"
        run.with_suffix(".yaml").write_text(json.dumps(job))
        with self.cores:
            print(f"training {run.name}", file=sys.stderr)
            drover("train", run.with_suffix(".yaml"), "--run-dir", run, "--workers", 1, pause=1)
        return run

    def score(self, run: Path, *flags: object) -> Any:
        command = [os.environ["DROVER"], "eval", run, "--data", self.data, "--json", *flags]
        with self.cores:
            scored = run_watched([*command, "--examples", SCORED_EXAMPLES], env=ONE_THREAD)
        return json.loads(scored.output)

    def pair_tasks(self) -> list[str]:
        def row(task: str) -> str:
            # A pair needs more room than one text.
            job = self.job("unshared", replace(RECIPE, lengths=(8, 16, 32, 96, 96, 96)))
            job["model"]["max_position_embeddings"] = 96
            job["objective"]["pair_task"] = task
            run = self.train(task, job)
            ours = (self.score(run, "--pair-task", t)["pair_accuracy"] for t in PUBLISHED_PAIRS)
            cells = (
                f"{100 * x:.1f} ({y})" for x, y in zip(ours, PUBLISHED_PAIRS[task], strict=True)
            )
            return f"| {task.upper()} | {' | '.join(cells)} |"

        header = "| Trained with | NSP accuracy (published) | SOP accuracy (published) |"
        return [header, *at_once(row, PUBLISHED_PAIRS)]

    def sharing(self) -> list[str]:
        def row(shared: str) -> str:
            job = self.job("shared")
            job["model"]["sharing"] = shared
            scores = self.score(self.train(f"sharing-{shared}", job))
            return f"| {shared} | {scores['mlm_loss']:.2f} | {PUBLISHED_SHARING[shared]} |"

        return [
            "| Shared | Masked-LM loss | Published downstream score |",
            *at_once(row, PUBLISHED_SHARING),
        ]

    def distillation(self) -> list[str]:
        teacher = self.train("teacher", self.job("unshared"))

        def row(title: str) -> str:
            published, settings = STUDENTS[title]
            job = self.job("unshared")
            job["model"]["num_hidden_layers"] = 2
            job["distill"] = {"teacher": str(teacher), **settings}
            job["optimizer"] = {"name": "adamw", "beta2": 0.98}
            job["schedule"] = {"style": "continuous", "learning_rate": 0.001, "warmup_steps": 20}
            job["phases"] = [{"steps": max(1, self.steps // 8), "length": 48, "global_batch": 43}]
            run = self.train("-".join(["student", *settings]), job)
            scores = self.score(run, "--teacher", teacher)
            return f"| {title} | {scores['mlm_loss']:.2f} | {scores['kl_loss']:.3f} | {published} |"

        return [
            "| Student | Masked-LM loss | KL to the teacher | Published change in GLUE |",
            f"| The teacher | {self.score(teacher)['mlm_loss']:.2f} | 0 | |",
            *at_once(row, STUDENTS),
        ]


def declare(parser: argparse.ArgumentParser) -> None:
    declare_text(parser)
    parser.add_argument("--steps", type=int, default=2400, help="of each pretraining run (2400)")


def run(arguments: argparse.Namespace, scratch: Path) -> None:
    if arguments.steps < 24:
        raise SystemExit("--steps must be at least 24")
    folder = (arguments.out or scratch).resolve()
    studies = Studies(prepare(arguments.text, arguments.heldout, folder), folder, arguments.steps)
    parts = [studies.distillation, studies.pair_tasks, studies.sharing]
    print("\n\n".join("\n".join(lines) for lines in at_once(lambda part: part(), parts)))
