"""Load-tests a real coordinator with many simulated workers (programs/simulated_workers.cc)."""

import contextlib
import json
import math
import os
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.measure import own_peak_bytes

EXAMPLES_PER_WORKER = 4
STOPPED = 75
MAX_CALLERS_PER_STEP = 64  # This must equal kMaxCallersPerStep in coordinator/rpc/service.cc.


@dataclass(frozen=True)
class Load:
    """The size and pace of a simulated job."""

    workers: int
    shards: int
    steps: int
    step_seconds: float = 1


@dataclass(frozen=True)
class Outcome:
    """The measurements of one simulation."""

    examples: dict[str, int]
    waits: list[list[float]]  # Seconds waited for each assignment, indexed [rank][step].
    joining: list[float]
    cores: float  # The CPU cores that the coordinator uses on average during training.
    peak_bytes: int


def _many_shards(program: Path, count: int, folder: Path) -> Path:
    """Fakes a data set of `count` shards with two examples each.

    Simulated workers read no shard, so all the manifest's entries name one file.
    """
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nsheep\n")
    (folder / "text.txt").write_text("sheep " * 130)
    sources = [str(folder / "text.txt"), "--tokenizer", str(folder / "vocab.txt")]
    command = [str(program), "prepare", *sources, "--out", str(folder / "data")]
    subprocess.run([*command, "--heldout-fraction=0"], check=True, capture_output=True)
    path = folder / "data/manifest.json"
    manifest = json.loads(path.read_text())
    (shard,) = manifest["train"]["shards"]
    manifest["train"] = {key: count * shard[key] for key in ["documents", "sentences", "tokens"]}
    manifest["train"]["shards"] = [shard | {"first_document": i} for i in range(count)]
    del manifest["self_checksum"]
    manifest["format_version"] = 1  # A version 1 manifest needs no checksum.
    path.write_text(json.dumps(manifest))
    return folder / "data"


def simulate(program: Path, load: Load, folder: Path) -> Outcome:
    # A copy of `drover` looks for mpirun under drover-prefix, so the simulator is linked there.
    (folder / "drover-prefix/bin").mkdir(parents=True)
    simulator = program.parent / "tools/benchmarks/programs/simulated_workers"
    (folder / "drover-prefix/bin/mpirun").symlink_to(simulator)
    shutil.copy(program, folder / "drover")
    phase = {"steps": load.steps + 1, "length": 128, "learning_rate": 1e-4}
    job = {
        "model": {"preset": "albert-base"},
        "data": {"path": str(_many_shards(program, load.shards, folder))},
        "phases": [phase | {"global_batch": EXAMPLES_PER_WORKER * load.workers}],
        "recovery": {"max_attempts": 1},
        "device": "cpu",
    }
    (folder / "job.yaml").write_text(json.dumps(job))
    command = ["./drover", "train", "job.yaml", "--run-dir=run", f"--workers={load.workers}"]
    variables = os.environ | {"SIMULATED_STEP_SECONDS": str(load.step_seconds)}
    metrics = folder / "run/metrics.jsonl"
    samples: list[tuple[float, float]] = []
    peak = 0
    with (folder / "log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, env=variables, stderr=log)
    while process.poll() is None:
        peak = max(peak, own_peak_bytes(process.pid))
        with contextlib.suppress(OSError, psutil.Error):
            if 0 < metrics.read_text().count("\n") < load.steps:
                samples.append((time.monotonic(), sum(process.cpu_times()[:2])))
        time.sleep(0.2)
    if process.returncode != STOPPED:
        sys.exit((folder / "log").read_text())

    seen = json.loads((folder / "run/simulation.json").read_text())
    waits, joining = seen.pop("waits"), seen.pop("joining")
    (began, used_before), (ended, used) = (samples[0], samples[-1]) if samples else [(0, 0)] * 2
    return Outcome(
        examples=seen,
        waits=waits,
        joining=joining,
        cores=(used - used_before) / max(ended - began, 1e-9),
        peak_bytes=peak,
    )


def run(load: Load, folder: Path) -> None:
    # Start from the common limit of 1,024 open files, which the coordinator must raise itself.
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    outcome = simulate(Path(os.environ["DROVER"]), load, folder)
    print(f"{load.workers} workers, {load.shards} shards, {load.steps} steps of a second")
    print(f"coordinator: {outcome.cores:.2f} cores, {outcome.peak_bytes / 1e6:.0f} MB at its peak")
    steps_per_call = math.ceil(load.workers / MAX_CALLERS_PER_STEP)
    calls = [
        wait
        for rank, own in enumerate(outcome.waits)
        for step, wait in enumerate(own, 1)
        if step > 1 and (step + rank) % steps_per_call == 0
    ]
    for name, waits in [
        ("every assignment", sorted(wait for own in outcome.waits for wait in own)),
        ("those that took a call", sorted(calls)),
        ("joining, all at once", sorted(outcome.joining)),
    ]:
        percentile = waits[int(0.99 * len(waits))]
        print(f"{name}: 99% within {1e3 * percentile:.1f} ms, all within {1e3 * waits[-1]:.1f} ms")
    if outcome.examples["assigned"] < outcome.examples["in_an_epoch"]:
        # The first epoch is unfinished, so unassigned examples are expected.
        del outcome.examples["missed"]
    print("examples:", ", ".join(f"{n} {key}" for key, n in outcome.examples.items()))
