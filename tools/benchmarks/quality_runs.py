"""Trains and scores the runs of `tools/bench quality`, and remembers their results."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.measure import drover, run_watched, training_lines
from benchmarks.quality_recipes import LENGTHS, Recipe, make_job
from benchmarks.sides import TUNED_ALLOCATOR

T = TypeVar("T")
R = TypeVar("R")

SCORING = ["--length", max(LENGTHS), "--examples", 4096, "--mask-probability", 0.15]
SCORING += ["--masking", "token", "--pair-task", "none", "--device", "cpu"]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


@dataclass(frozen=True)
class Outcome:
    """One whole run. `seconds` are those of its steps, and `loss` is on the held-out text."""

    steps: int
    seconds: float
    tokens: int
    loss: float
    context_gain: float


def at_once(function: Callable[[T], R], values: Iterable[T]) -> list[R]:
    """Maps `function` in threads. A failure is printed at once, and raised when all have ended."""

    def call(value: T) -> R:
        try:
            return function(value)
        except SystemExit as error:
            if error.code != 1:
                print(error, file=sys.stderr)
            raise SystemExit(1) from None

    with ThreadPoolExecutor(64) as pool:
        return list(pool.map(call, values))


def prepare(texts: Sequence[Path], heldout: Sequence[Path], folder: Path) -> Path:
    """Makes a data set with a vocabulary of 4,000 pieces, unless `folder` has that of this text."""
    sources = folder / "sources.txt"
    named = "\n".join(str(path.resolve()) for path in [*texts, *heldout])
    if sources.exists() and sources.read_text() != named:
        raise SystemExit(f"{folder} has results on other text. Choose another --out.")
    if not sources.exists():
        vocabulary = ["--kind", "wordpiece", "--size", 4000, "--sample", 100_000]
        drover("vocab", *texts, *vocabulary, "--out", folder / "vocab")
        split = ["--heldout", *heldout] if heldout else ["--heldout-fraction", 0.05]
        drover("prepare", *texts, *split, "--tokenizer", folder / "vocab", "--out", folder / "data")
        sources.write_text(named)
    return folder.resolve() / "data"


def declare_text(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="+", type=Path, help="files or folders to train on, ideally 30 MB or more")
    add("--heldout", nargs="+", type=Path, default=[], help="default: 5%% of the text")
    add("--out", type=Path, help="a folder that keeps results for later calls")


def _train_in_drover(job_file: Path, averaged: int, out: Path) -> dict[str, Any]:
    run = job_file.with_name("run")
    drover("train", job_file, "--run-dir", run, "--workers", 1, pause=1)
    drover("export", run, "--out", out, "--average", averaged)
    lines = training_lines(run)
    return {key: sum(line[key] for line in lines) for key in ["seconds", "tokens"]}


def _train_in_transformers(job_file: Path, out: Path) -> dict[str, Any]:
    job = json.loads(job_file.read_text())
    # The first step of a warm-up has a rate of 0, so this run exports Drover's first weights. It
    # has the last phase's length, which the export records as the longest that may be scored.
    run = job_file.with_name("run")
    first_step = f"phases=[{json.dumps(job['phases'][-1] | {'steps': 1})}]"
    drover("train", job_file, "--run-dir", run, "--workers", 1, first_step)
    drover("export", run, "--out", out)
    examples = job_file.with_name("examples")
    program = Path(os.environ["DROVER"]).parent / "tools/benchmarks/programs/print_examples"
    with examples.open("wb") as file:
        subprocess.run([program, job_file], stdout=file, check=True)
    peer = [sys.executable, "-m", "benchmarks.quality_peer", json.dumps(job), out, examples]
    costs: dict[str, Any] = json.loads(run_watched(peer, 1, TUNED_ALLOCATOR | ONE_THREAD).output)
    return costs


class Runs:
    """Gives the outcome of any run on one data set. Threads may ask at once: a run has a core."""

    def __init__(self, data: Path, results: Path) -> None:
        self.data, self.results = data, results
        self.cores = threading.Semaphore(len(os.sched_getaffinity(0)))
        self.locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)
        results.mkdir(parents=True, exist_ok=True)

    def outcome(self, recipe: Recipe, model: str, steps: int, seed: int = 1) -> Outcome:
        job = make_job(recipe, model, self.data, steps, seed)
        key = hashlib.sha256(json.dumps([job, asdict(recipe)]).encode()).hexdigest()[:16]
        kept = self.results / f"{key}.json"
        with self.locks[kept]:
            if not kept.exists():
                with self.cores, tempfile.TemporaryDirectory(prefix="drover-bench-") as folder:
                    outcome = self._measure(recipe, job, steps, Path(folder))
                side = "Transformers" if recipe.in_transformers else "Drover"
                print(
                    f"{model}, {side}, {recipe.optimizer} at {recipe.rate:g}, {steps} steps, seed "
                    f"{seed}: loss {outcome.loss:.3f} in {outcome.seconds:.0f} s",
                    file=sys.stderr,
                )
                kept.write_text(json.dumps({"job": job, "outcome": asdict(outcome)}))
        return Outcome(**json.loads(kept.read_text())["outcome"])

    def _measure(self, recipe: Recipe, job: dict[str, Any], steps: int, folder: Path) -> Outcome:
        job_file, model = folder / "job.yaml", folder / "model"
        job_file.write_text(json.dumps(job))
        if recipe.in_transformers:
            costs = _train_in_transformers(job_file, model)
        else:
            costs = _train_in_drover(job_file, recipe.averaged, model)
        command = [os.environ["DROVER"], "eval", model, "--data", self.data, *SCORING, "--json"]
        scores = json.loads(run_watched(command, env=ONE_THREAD).output)
        return Outcome(steps, **costs, loss=scores["mlm_loss"], context_gain=scores["context_gain"])
