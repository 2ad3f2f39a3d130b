"""Measures the speedup from a second worker, and the data loader's throughput on one core."""

import json
import os
import subprocess
from pathlib import Path

from benchmarks.hardware import PRECISION
from benchmarks.measure import spread
from benchmarks.sides import Drover
from benchmarks.work import Work, make_job

TOKENS_PER_STEP = 4096


def two_workers(pairs: int, folder: Path) -> None:
    job = make_job(Work("albert-base", 128, TOKENS_PER_STEP), PRECISION, folder)
    (folder / "job.yaml").write_text(json.dumps(job | {"threads": 1, "micro_batch": 16}))
    with Drover(folder / "job.yaml", folder / "one") as one:
        one.advance(1)
        with Drover(folder / "job.yaml", folder / "two", workers=2) as two:
            two.advance(1)
            for _ in range(pairs):
                one.take_turn(1)
                two.take_turn(1)
    print(f"albert-base, {TOKENS_PER_STEP} tokens a step, {PRECISION}, a thread a worker")
    print(f"tokens per second: one worker {spread(one.speeds, 0)}, two {spread(two.speeds, 0)}")
    print(f"two / one: {spread([b / a for a, b in zip(one.speeds, two.speeds, strict=True)], 2)}")


def loader(data: Path, runs: int) -> None:
    program = Path(os.environ["DROVER"]).parent / "tools/benchmarks/programs/loader_speed"
    rates: dict[str, list[float]] = {}
    for _ in range(runs):
        for line in subprocess.check_output([program, data], text=True).splitlines():
            name, rate = line.split("\t")
            rates.setdefault(name, []).append(float(rate) / 1e6)
    for name, values in rates.items():
        print(f"{name}: {spread(values, 1)} million tokens a second on one core")
