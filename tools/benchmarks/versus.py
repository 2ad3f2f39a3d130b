"""Times whole optimizer steps of `drover train` beside Transformers, on a GPU or the CPU."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks.measure import drover, prepare_random_words, run_watched, spread, training_lines

# Each preset, and the size of its published vocabulary.
MODELS = {
    "albert-base": 30000,
    "albert-large": 30000,
    "albert-xlarge": 30000,
    "albert-xxlarge": 30000,
    "bert-base": 30522,
    "bert-large": 30522,
    "distilbert": 30522,  # Distilled from bert-base.
}
DEVICE = os.environ.get("DROVER_DEVICE", "cpu")
ON_GPU = DEVICE == "cuda"
WARM_UP_STEPS = 5 if ON_GPU else 2
THREADS = len(os.sched_getaffinity(0))
CPU_INFO = Path("/proc/cpuinfo").read_text()
BF16 = ON_GPU or "avx512_bf16" in CPU_INFO

# Keeps glibc from returning large buffers to the kernel, and faulting them in again, every step.
TUNED_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(1 << 32), "MALLOC_TRIM_THRESHOLD_": str(1 << 36)}


@dataclass(frozen=True)
class Work:
    model: str
    length: int
    batch: int
    steps: int

    @property
    def tokens(self) -> int:
        return self.length * self.batch


@dataclass(frozen=True)
class Result:
    tokens_per_second: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.tokens_per_second:.0f} tokens/s in {self.gigabytes:.2f} GB"


def _result(work: Work, seconds: Sequence[float], peak_bytes: int) -> Result:
    return Result(work.tokens / median(seconds[WARM_UP_STEPS:]), peak_bytes / 1e9)


def _export(job: dict[str, object], folder: Path, name: str) -> None:
    """The peer builds its models from the configs that Drover exports."""
    (folder / "job.yaml").write_text(json.dumps(job))
    shutil.rmtree(folder / "run", ignore_errors=True)
    one_step = ["phases.0.steps=1", "phases.0.global_batch=1"]
    drover("train", folder / "job.yaml", "--run-dir", folder / "run", "--workers=1", *one_step)
    drover("export", folder / "run", "--out", folder / name)


def _set_up(work: Work, folder: Path) -> None:
    data = prepare_random_words(MODELS[work.model], folder)
    phase = {"length": work.length, "global_batch": work.batch, "learning_rate": 1e-4}
    job: dict[str, object] = {
        "model": {"preset": work.model},
        "data": {"path": str(data), "snap_to_sentences": False},
        "phases": [{"steps": WARM_UP_STEPS + work.steps, **phase}],
        "evaluation": {"examples": 0},
        "device": DEVICE,
        "precision": "bf16" if BF16 else "fp32",
        "micro_batch": work.batch,
        "threads": THREADS,
    }
    if work.model == "distilbert":
        _export(job | {"model": {"preset": "bert-base"}}, folder, "teacher")
        job["distill"] = {"teacher": str(folder / "teacher")}
    _export(job, folder, "export")


def _run_drover(work: Work, folder: Path) -> Result:
    shutil.rmtree(folder / "run")
    finished = drover("train", folder / "job.yaml", "--run-dir", folder / "run", "--workers=1")
    lines = training_lines(folder / "run")
    if any(line["tokens"] != work.tokens or line["skipped"] for line in lines):
        sys.exit(f"not every step trained on {work.tokens} tokens; try another --steps")
    peak = max(line["gpu_bytes"] for line in lines) if ON_GPU else finished.peak_bytes
    return _result(work, [line["seconds"] for line in lines], peak)


def _run_peer(work: Work, folder: Path, compiled: bool) -> Result:
    settings = {
        "config": str(folder / "export"),
        "teacher": str(folder / "teacher") if (folder / "teacher").exists() else None,
        "length": work.length,
        "batch": work.batch,
        "steps": WARM_UP_STEPS + work.steps,
        "threads": THREADS,
        "device": DEVICE,
        "bf16": BF16,
        "compiled": compiled,
    }
    finished = run_watched(
        [sys.executable, "-m", "benchmarks.peer", json.dumps(settings)],
        # Compiling in the one process keeps idle helpers out of the peer's memory.
        {**TUNED_ALLOCATOR, "TORCHINDUCTOR_COMPILE_THREADS": "1"},
    )
    measured = json.loads(finished.output)
    return _result(work, measured["seconds"], measured["gpu_bytes"] or finished.peak_bytes)


def _print_row(name: str, speeds: Sequence[float], sizes: Sequence[float], digits: int) -> None:
    print(f"{name:<38}{spread(speeds, digits):<26}{spread(sizes, 2)}")


def _hardware() -> str:
    if ON_GPU:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True).splitlines()[0]
    cpu = CPU_INFO.split("model name", 1)[1].splitlines()[0].strip(":\t ")
    return f"{cpu}, {THREADS} threads"


def run(work: Work, pairs: int, folder: Path) -> None:
    """Each round runs all three, so a change in the machine's speed touches them alike."""
    _set_up(work, folder)
    if find_spec("transformers") is None:
        print(f"{work.model} on {_hardware()}: {_run_drover(work, folder)}")
        print("This Python has no Transformers, so there is no comparison.")
        return
    print("compiling the peer", file=sys.stderr)
    _run_peer(work, folder, compiled=True)  # Fills its cache, so that no timed run compiles.
    ours: list[Result] = []
    peers: dict[str, list[Result]] = {"eager": [], "compiled": []}
    for number in range(1, pairs + 1):
        peers["eager"].append(_run_peer(work, folder, compiled=False))
        ours.append(_run_drover(work, folder))
        peers["compiled"].append(_run_peer(work, folder, compiled=True))
        others = "; ".join(f"{mode} {results[-1]}" for mode, results in peers.items())
        print(f"round {number} of {pairs}: Drover {ours[-1]}; {others}", file=sys.stderr)

    print(f"{work.model}, {work.batch} sequences of {work.length}, {'bf16' if BF16 else 'fp32'}")
    print(f"{_hardware()}; torch {version('torch')}, ", end="")
    print(f"transformers {version('transformers')}")
    print(f"{f'median (range) of {pairs}':<38}{'tokens per second':<26}peak memory, GB")
    for name, results in [("Drover", ours), *((f"Transformers, {k}", v) for k, v in peers.items())]:
        _print_row(name, [r.tokens_per_second for r in results], [r.gigabytes for r in results], 0)
    best = max(peers, key=lambda mode: median(r.tokens_per_second for r in peers[mode]))
    rounds = list(zip(ours, peers[best], strict=True))
    _print_row(
        f"Drover / the faster peer ({best})",
        [a.tokens_per_second / b.tokens_per_second for a, b in rounds],
        [a.gigabytes / b.gigabytes for a, b in rounds],
        2,
    )
