"""Measures what failures, saves, slow workers and reproducibility cost on this machine."""

import contextlib
import os
import random
import signal
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.measure import drover, lines_of_kind, spread, training_lines
from benchmarks.small_runs import SMALL, Bench, await_status

ROUNDS = 5
# The steps that load balancing needs to take effect: three of its measurement windows, plus the
# steps whose assignments the workers already hold.
SETTLING_STEPS = 22


def relaunch(bench: Bench) -> None:
    seconds: list[float] = []
    with bench.running(2, *SMALL, "checkpoint.every_steps=10") as run:
        for _ in range(ROUNDS):
            time.sleep(1 + random.random())
            status = await_status(run, lambda s: s["saved_step"] > 0)
            started = time.monotonic()
            os.kill(status["workers"][1]["pid"], signal.SIGKILL)
            await_status(run, lambda s: s["attempt"] > len(seconds) + 1)
            seconds.append(time.monotonic() - started)
    print(f"from a killed worker to the next step: {spread(seconds, 1)} s")


def _copy_seconds(size: int, copiers: int) -> float:
    """Returns the median time for `copiers` threads to copy `size` bytes each, all at once.

    This is the baseline for a checkpoint's stall, in which every rank copies its state.
    """
    pairs = [(np.ones(size, np.uint8), np.ones(size, np.uint8)) for _ in range(copiers)]
    seconds = []
    with ThreadPoolExecutor(copiers) as pool:
        for _ in range(ROUNDS):
            started = time.monotonic()
            list(pool.map(lambda pair: np.copyto(*pair), pairs))
            seconds.append(time.monotonic() - started)
    return median(seconds)


def saving(bench: Bench) -> None:
    for preset in ["albert-base", "bert-base"]:
        run = bench.new_run()
        steps = [f"phases.0.steps={4 * ROUNDS + 1}", "checkpoint.every_steps=4"]
        drover(*bench.command(run, 2, f"model.preset={preset}", "phases.0.global_batch=2", *steps))
        saves = lines_of_kind(run / "events.jsonl", "checkpoint")[:ROUNDS]
        share = next(run.glob("checkpoints/*/rank-00000.safetensors")).stat().st_size
        copy = _copy_seconds(share, 2)
        stalls = [save["stall_seconds"] for save in saves]
        print(
            f"saving {preset}, {share / 1e6:.0f} MB a rank: stall "
            f"{spread([1e3 * stall for stall in stalls], 1)} ms, which is "
            f"{spread([stall / copy for stall in stalls], 2)} times a copy; "
            f"{median(save['write_seconds'] for save in saves):.2f} s in the background"
        )


def resuming(bench: Bench) -> None:
    tiny = [*SMALL, "model.hidden_size=8", "model.embedding_size=2", "model.intermediate_size=8"]
    tiny += ["model.num_hidden_layers=1", "phases.0.length=8", "phases.0.global_batch=1"]
    seconds: dict[int, list[float]] = {100: [], 100_000: []}
    for more in range(ROUNDS + 1):
        for step, times in seconds.items():
            run = bench.folder / f"resumed-{step}"
            command = bench.command(run, 1, *tiny, f"phases.0.steps={step + more}")
            started = time.monotonic()
            subprocess.run([os.environ["DROVER"], *command], capture_output=True, check=True)
            times.append(time.monotonic() - started)
    for step, times in seconds.items():
        print(f"resuming at step {step}, taking a step and saving: {spread(times[1:], 2)} s")


def _pinned_speeds(runs: list[Path], cores: list[int]) -> list[float]:
    """Pins each worker to its own core, lets the runs settle, and returns each run's tokens/s."""
    workers = [w for run in runs for w in await_status(run, lambda _: True)["workers"]]
    for worker, core in zip(workers, cores, strict=True):
        for thread in Path(f"/proc/{worker['pid']}/task").iterdir():
            os.sched_setaffinity(int(thread.name), {core})
    pinned = len(training_lines(runs[0]))
    await_status(runs[0], lambda status: status["step"] > pinned + SETTLING_STEPS)
    firsts = [len(training_lines(run)) + 1 for run in runs]
    time.sleep(20)
    windows = [training_lines(run)[first:] for run, first in zip(runs, firsts, strict=True)]
    return [sum(s["tokens"] for s in w) / sum(s["seconds"] for s in w) for w in windows]


def slow_worker(bench: Bench) -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    job = [*SMALL, "model.embedding_size=16", "phases.0.global_batch=96", "micro_batch=4"]
    spin = ["taskset", "--cpu-list", str(cores[1]), "sh", "-c", "while :; do :; done"]
    with contextlib.ExitStack() as stack:
        for _ in range(2):  # Two busy loops leave the worker on that core a third of it.
            stack.callback(stack.enter_context(subprocess.Popen(spin)).kill)
        with bench.running(1, *job) as one, bench.running(1, *job, name="other") as other:
            fast, slow = _pinned_speeds([one, other], cores)
        print(f"two workers apart: {fast:.0f} and {slow:.0f} tokens/s ({fast / slow:.1f} to 1)")
        for rebalance in ["false", "true"]:
            with bench.running(2, *job, f"recovery.rebalance={rebalance}") as run:
                (speed,) = _pinned_speeds([run], cores)
            share = speed / (fast + slow)
            print(f"together, rebalance {rebalance}: {speed:.0f}, {share:.0%} of the sum")


def reproducibility(bench: Bench) -> None:
    job = ["phases.0.steps=3", "phases.0.global_batch=16", "micro_batch=8"]
    for preset in ["albert-base", "bert-base"]:
        times, extra = [], []
        for _ in range(3):
            results = []
            for exact in ["false", "true"]:
                run = bench.new_run()
                command = bench.command(
                    run, 2, *job, f"model.preset={preset}", f"reproducible={exact}"
                )
                peak = drover(*command).peak_bytes
                results.append((median(s["seconds"] for s in training_lines(run)[1:]), peak))
            times.append(results[1][0] / results[0][0])
            extra.append((results[1][1] - results[0][1]) / 2e9)
        print(
            f"reproducible {preset}: {spread(times, 2)} times the step, "
            f"{median(extra):.2f} GB more a worker"
        )


PARTS: dict[str, Callable[[Bench], None]] = {
    "relaunch": relaunch,
    "save": saving,
    "resume": resuming,
    "slow": slow_worker,
    "reproducible": reproducibility,
}
