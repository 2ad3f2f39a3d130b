"""Times whole optimizer steps of `drover train` beside Transformers, on a GPU or the CPU."""

import contextlib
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
from statistics import mean, median

from benchmarks.measure import drover, drover_json, prepare_random_words, spread
from benchmarks.sides import Drover, Peer, Side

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
FINE_TUNING_BATCH = 32
PEERS = ["eager", "compiled"]
DEVICE = os.environ.get("DROVER_DEVICE", "cpu")
ON_GPU = DEVICE == "cuda"
WARM_UP_STEPS = 5 if ON_GPU else 1
THREADS = len(os.sched_getaffinity(0))
CPU_INFO = Path("/proc/cpuinfo").read_text()
PRECISION = "bf16" if ON_GPU or "avx512_bf16" in CPU_INFO else "fp32"


@dataclass(frozen=True)
class Work:
    model: str
    length: int
    tokens: int  # In a step, which is one micro-batch.
    data: Path | None = None  # Its examples, at their own lengths, instead of full-length ones.

    @property
    def is_fine_tuning(self) -> bool:
        return self.data is not None and (self.data / "dev.json").exists()


@dataclass(frozen=True)
class Method:
    steps: int  # In a turn.
    pairs: int
    precision: str = PRECISION
    peers: Sequence[str] = tuple(PEERS)


@dataclass(frozen=True)
class Result:
    speeds: dict[str, list[float]]  # By side, for each turn.
    gigabytes: dict[str, float]
    flops: float  # That Drover's steps need, for each second that they take.
    product_flops: dict[str, float]  # The best, by library.
    page_faults: float

    @property
    def peer(self) -> str:
        return max(self.speeds.keys() - {"Drover"}, key=lambda name: median(self.speeds[name]))

    @property
    def speed_ratios(self) -> list[float]:
        return [a / b for a, b in zip(self.speeds["Drover"], self.speeds[self.peer], strict=True)]

    @property
    def memory_ratio(self) -> float:
        return self.gigabytes["Drover"] / self.gigabytes[self.peer]

    @property
    def share_of_products(self) -> float:
        return self.flops / max(self.product_flops.values())


def make_job(work: Work, precision: str, folder: Path) -> dict[str, object]:
    data = work.data or prepare_random_words(MODELS[work.model], folder)
    lengths = _lengths(work)
    batch = FINE_TUNING_BATCH if work.is_fine_tuning else round(work.tokens / mean(lengths))
    return {
        "model": {"preset": work.model},
        "data": {"path": str(data), "snap_to_sentences": work.data is not None},
        "phases": [
            {"steps": 1, "length": work.length, "global_batch": batch, "learning_rate": 1e-4}
        ],
        "optimizer": {"name": "adamw" if work.is_fine_tuning else "lamb"},
        "evaluation": {"examples": 0},
        "device": DEVICE,
        "precision": precision,
        "micro_batch": batch,
        "threads": THREADS,
    }


def _lengths(work: Work) -> list[int]:
    if work.data is None:
        return [work.length]
    shown = drover_json("inspect", work.data, "--length", work.length, "--examples", 2000)
    return [len(example["ids"]) for example in shown["examples"]]


def _export(job: dict[str, object], folder: Path, name: str, short: bool = True) -> None:
    """The peer builds its models from the configs that Drover exports."""
    (folder / "job.yaml").write_text(json.dumps(job))
    tiny_step = ["phases.0.global_batch=1", *(["phases.0.length=8"] if short else [])]
    drover("train", folder / "job.yaml", "--run-dir", folder / "once", "--workers=1", *tiny_step)
    drover("export", folder / "once", "--out", folder / name)
    shutil.rmtree(folder / "once")


def _set_up(work: Work, precision: str, folder: Path) -> dict[str, object]:
    """Writes job.yaml, and returns the peer's settings for the same work."""
    job = make_job(work, precision, folder)
    if work.model == "distilbert":
        _export(job | {"model": {"preset": "bert-base"}}, folder, "teacher")
        job["distill"] = {"teacher": str(folder / "teacher")}
    _export(job, folder, "export", short=not work.is_fine_tuning)
    return {
        "config": str(folder / "export"),
        "teacher": str(folder / "teacher") if "distill" in job else None,
        "fine_tuning": work.is_fine_tuning,
        "lengths": _lengths(work),
        "batch": job["micro_batch"],
        "threads": THREADS,
        "device": DEVICE,
        "bf16": precision == "bf16",
    }


def _flops_per_token(folder: Path) -> float:
    (phase,) = drover_json("plan", folder / "job.yaml")["phases"]
    return float(phase["flops_per_step"] / phase["global_batch"] / phase["mean_length"])


def _time_products(precision: str, best: dict[str, float]) -> None:
    program = Path(os.environ["DROVER"]).parent / "tests/scale/product_speed"
    if ON_GPU or not program.exists():
        return
    rates = json.loads(subprocess.check_output([program, str(THREADS), precision]))
    best |= {name: max(rate, best.get(name, 0)) for name, rate in rates.items()}


def measure(work: Work, method: Method, folder: Path) -> Result:
    settings = _set_up(work, method.precision, folder)
    flops_per_token = _flops_per_token(folder)
    product_flops: dict[str, float] = {}
    with contextlib.ExitStack() as running:
        ours = Drover(folder / "job.yaml", folder / "run")
        sides: dict[str, Side] = {"Drover": running.enter_context(ours)}
        ours.advance(WARM_UP_STEPS)
        for mode in method.peers if find_spec("transformers") else []:
            print(f"warming up the {mode} peer", file=sys.stderr)
            peer = Peer(settings | {"compiled": mode == "compiled"}, folder / f"{mode}.log")
            sides[mode] = running.enter_context(peer)
            peer.advance(WARM_UP_STEPS + (1 if work.data else 0))
        for number in range(1, method.pairs + 1):
            for side in sides.values():
                side.take_turn(method.steps)
            _time_products(method.precision, product_flops)
            speeds = ", ".join(f"{name} {side.speeds[-1]:.0f}" for name, side in sides.items())
            print(f"turn {number} of {method.pairs}, tokens/s: {speeds}", file=sys.stderr)
        return Result(
            speeds={name: side.speeds for name, side in sides.items()},
            gigabytes={name: side.gigabytes() for name, side in sides.items()},
            flops=flops_per_token * median(ours.speeds),
            product_flops=product_flops,
            page_faults=median(ours.page_faults[1:]),
        )


def hardware() -> str:
    if ON_GPU:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True).splitlines()[0]
    cpu = CPU_INFO.split("model name", 1)[1].splitlines()[0].strip(":\t ")
    return f"{cpu}, {THREADS} threads"


def report(work: Work, method: Method, result: Result) -> None:
    size = f"{FINE_TUNING_BATCH} examples" if work.is_fine_tuning else f"{work.tokens} tokens"
    print(f"{work.model}, {size} at length {work.length}, {method.precision}")
    print(f"{f'median (range) of {method.pairs}':<38}{'tokens per second':<26}peak memory, GB")
    for name, speeds in result.speeds.items():
        print(f"{name:<38}{spread(speeds, 0):<26}{result.gigabytes[name]:.2f}")
    if len(result.speeds) == 1:
        print(f"On {hardware()}. This Python has no Transformers, so there is no comparison.")
    else:
        label = f"Drover / the faster peer ({result.peer})"
        print(f"{label:<38}{spread(result.speed_ratios, 2):<26}{result.memory_ratio:.2f}")
        print(f"On {hardware()}; torch {version('torch')}, transformers {version('transformers')}")
    print(f"Drover: {result.flops / 1e9:.0f} GFLOP/s, {result.page_faults:.0f} page faults a step")
    if result.product_flops:
        rates = ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in result.product_flops.items())
        print(f"That is {result.share_of_products:.0%} of the best product's rate ({rates})")
    sys.stdout.flush()
