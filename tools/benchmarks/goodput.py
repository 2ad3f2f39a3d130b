"""Measures the share of wall time that goes into kept steps, with and without failures."""

import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.measure import drover_json, lines_of_kind
from benchmarks.small_runs import Bench, await_status

SECONDS_BETWEEN_KILLS = 60
MODEL = {
    "preset": "bert-base",
    "num_hidden_layers": 4,
    "hidden_size": 256,
    "intermediate_size": 1024,
    "num_attention_heads": 4,
}


def _train(bench: Bench, minutes: int, with_kills: bool) -> tuple[dict[str, Any], Path]:
    """Trains for `minutes` after the first step, and returns the status and the run's folder."""
    with bench.running(2) as run:
        await_status(run, lambda _: True)
        started = time.monotonic()
        # Each kill is in the middle of its minute, so that every recovery is within the time.
        for kill in range(minutes if with_kills else 0):
            time.sleep(max(0, started + (kill + 0.5) * SECONDS_BETWEEN_KILLS - time.monotonic()))
            os.kill(await_status(run, lambda _: True)["workers"][kill % 2]["pid"], signal.SIGKILL)
            print(f"killed a worker, {kill + 1} of {minutes}", file=sys.stderr)
        time.sleep(max(0, started + 60 * minutes - time.monotonic()))
        return drover_json("status", run), run


def run(minutes: int, calm_minutes: int, folder: Path) -> None:
    bench = Bench(folder)
    job = json.loads(bench.job.read_text()) | {"model": MODEL}
    del job["checkpoint"]
    bench.job.write_text(json.dumps(job))
    for length, with_kills in [(minutes, True), (calm_minutes, False)]:
        if length == 0:
            continue
        status, run_dir = _train(bench, length, with_kills)
        times = status["time"]
        times["startup"] -= status["seconds_before_first_step"]
        total = sum(times.values())
        saves = lines_of_kind(run_dir / "events.jsonl", "checkpoint")
        writing = sum(save["cpu_seconds"] for save in saves)
        print(
            f"{length} minutes with {'a kill each minute' if with_kills else 'no failure'}: "
            f"goodput {status['goodput']:.1%}, {status['step']} steps, {len(saves)} saves\n"
            f"  restarting {times['startup'] / total:.1%}, redone {times['redone'] / total:.1%}, "
            f"paused for saves {times['saving'] / total:.2%}\n"
            f"  within the steps' time, writing saves took {writing / total:.2%} of a worker's core"
        )
