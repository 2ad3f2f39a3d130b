"""Measures how much of the all-reduce the backward pass hides, on two nodes with a slowed link."""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from two_nodes import NODES, Cluster, obstacle

from benchmarks.measure import drover_json, prepare_random_words, spread, training_lines

TIMED_STEPS = [2, 3]
TRACED_STEPS = [4, 5]  # These steps are not timed, because the profiler slows them.
# The link is slowed until the all-reduce takes this share of a step without overlap.
ALL_REDUCE_SHARE = 0.25


@dataclass(frozen=True)
class Step:
    """The mean timings of a run's steps."""

    seconds: float
    waiting: float  # Seconds that rank 0 waits for the all-reduce.


def _limit_links(cluster: Cluster, bytes_per_second: float) -> None:
    bucket = f"rate {int(8 * bytes_per_second)} burst 256kb latency 200ms"
    for node in NODES:
        cluster.run(node, *f"tc qdisc replace dev eth0 root tbf {bucket}".split())


def _train(cluster: Cluster, job: Path, overlap: bool) -> Step:
    run = job.with_name("run")
    shutil.rmtree(run, ignore_errors=True)
    command = [cluster.program, "train", job, "--run-dir", run, f"overlap={overlap}".lower()]
    cluster.run("head", "salloc", "--nodes=2", "--ntasks-per-node=1", *command)
    waits = [
        event["dur"] / 1e6
        for step in TRACED_STEPS
        for event in json.loads((run / f"logs/trace-{step}.json").read_text())["traceEvents"]
        if event.get("name") == "wait for the all-reduce"
    ]
    lines = training_lines(run)
    return Step(mean(lines[step - 1]["seconds"] for step in TIMED_STEPS), mean(waits))


def _measure(cluster: Cluster, job: Path, pairs: int) -> None:
    parameters = drover_json("plan", job, "--no-trial")["parameters"]
    rate = 4.0 * parameters
    _limit_links(cluster, rate)
    trial = _train(cluster, job, overlap=False)
    wanted = (trial.seconds - trial.waiting) * ALL_REDUCE_SHARE / (1 - ALL_REDUCE_SHARE)
    rate *= trial.waiting / wanted
    _limit_links(cluster, rate)

    rounds = [(_train(cluster, job, False), _train(cluster, job, True)) for _ in range(pairs)]
    rows = {
        "step without overlap, s": [plain.seconds for plain, _ in rounds],
        "the all-reduce's share of it": [plain.waiting / plain.seconds for plain, _ in rounds],
        "step with overlap, s": [hidden.seconds for _, hidden in rounds],
        "hidden, by the wait that is left": [1 - b.waiting / a.waiting for a, b in rounds],
        "hidden, by the time saved": [(a.seconds - b.seconds) / a.waiting for a, b in rounds],
    }
    print(f"{job.stem}, on links of {8 * rate / 1e6:.0f} Mbit/s; median (range) of {pairs}")
    for name, values in rows.items():
        print(f"  {name:<36}{spread(values, 2)}", flush=True)


def run(models: list[str], pairs: int, folder: Path) -> None:
    if problem := obstacle():
        sys.exit(problem)
    data = prepare_random_words(30000, folder)
    with (
        tempfile.TemporaryDirectory(prefix="slurm-") as short_path,
        Cluster(Path(short_path), Path(os.environ["DROVER"])) as cluster,
    ):
        for model in models:
            print(f"measuring: {model}", file=sys.stderr)
            phase = {"steps": TRACED_STEPS[-1], "length": 128, "global_batch": 8}
            job = {
                "model": {"preset": model},
                "data": {"path": str(data), "snap_to_sentences": False},
                "phases": [phase | {"learning_rate": 1e-4}],
                "evaluation": {"examples": 0},
                "trace": {"steps": TRACED_STEPS},
                "device": "cpu",
                "micro_batch": 4,
                "threads": 1,
            }
            (folder / f"{model}.yaml").write_text(json.dumps(job))
            _measure(cluster, folder / f"{model}.yaml", pairs)
