"""Measures the dashboard's load time and overhead, the time breakdown, and the plan's accuracy."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean, median, stdev

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.measure import drover, drover_json, spread, training_lines
from benchmarks.small_runs import SMALL, Bench, await_status

WINDOW_SECONDS = 2
WINDOW_PAIRS = 25
STEPS = 1_000_000
SPIKE = (654_321, 50.0)
# The second flag undoes a slowdown of JavaScript that occurs only when a debugger such as
# Playwright is attached.
BROWSER_FLAGS = ["--disable-background-networking", "--js-flags=--no-enable-lazy-source-positions"]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _fetch(url: str, route: str) -> bytes:
    with DIRECT.open(url.replace("?", route + "?"), timeout=60) as response:
        return bytes(response.read())


@contextlib.contextmanager
def _served(run: Path) -> Iterator[str]:
    command = [os.environ["DROVER"], "dashboard", str(run), "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield server.stdout.readline().decode().strip() if server.stdout else ""
        finally:
            server.terminate()


def _long_run(bench: Bench) -> Path:
    """Fakes a run of STEPS steps, with one loss spike, by repeating a short run's metrics."""
    run = bench.new_run()
    drover(*bench.command(run, 1, *SMALL, "phases.0.steps=20"))
    tails = [
        json.dumps(line, separators=(",", ":")).split(',"phase"')[1] for line in training_lines(run)
    ]
    with (run / "metrics.jsonl").open("w") as file:
        for step in range(1, STEPS + 1):
            tail = random.choice(tails) if step != SPIKE[0] else f':0,"loss":{SPIKE[1]}}}'
            file.write(f'{{"format_version":1,"kind":"train","step":{step},"phase"{tail}\n')
    job = (run / "job.yaml").read_text()
    (run / "job.yaml").write_text(job.replace("- steps: 20", f"- steps: {STEPS}"))
    status = json.loads((run / "status.json").read_text())
    (run / "status.json").write_text(json.dumps(status | {"step": STEPS}))
    os.sync()
    return run


def opening(bench: Bench) -> None:
    if not (chromium := shutil.which("chromium")):
        sys.exit("chromium is not on PATH")
    run = _long_run(bench)
    drawn = f"""[...document.querySelectorAll('.js-plotly-plot')].some(
        plot => plot.data?.some(trace => trace.y?.includes({SPIKE[1]})))"""
    seconds = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        for _ in range(5):
            page = browser.new_page(viewport={"width": 1400, "height": 900}, bypass_csp=True)
            time.sleep(1)
            started = time.monotonic()
            with _served(run) as url:
                page.goto(url, wait_until="commit")
                page.wait_for_function(drawn)
                seconds.append(time.monotonic() - started)
            page.close()
    size = (run / "metrics.jsonl").stat().st_size
    print(
        f"{STEPS} steps ({size / 1e6:.0f} MB), from `drover dashboard` to a drawn spike: "
        f"{spread(seconds, 2)} s"
    )


def _poll(url: str) -> None:
    """Sends the requests that an open page makes every two seconds, and a Prometheus scrape."""
    time.sleep(0.1)  # Wait until the measurement window has begun.
    for route in ["api/runs/0", "api/runs/0/curves", "api/runs/0/trust", "metrics"]:
        _fetch(url, route)


def _window(run: Path, processes: list[psutil.Process]) -> tuple[float, float]:
    """Measures the run for WINDOW_SECONDS.

    Returns the mean step time in seconds, and the share of CPU time used by processes[0], which is
    the coordinator.
    """
    first = len(training_lines(run))
    before = [sum(process.cpu_times()[:2]) for process in processes]
    time.sleep(WINDOW_SECONDS)
    used = [sum(p.cpu_times()[:2]) - b for p, b in zip(processes, before, strict=True)]
    return mean(line["seconds"] for line in training_lines(run)[first:]), used[0] / sum(used)


def watching(bench: Bench) -> None:
    """Measures how much polling the dashboard slows training.

    Short windows with and without polling alternate in one run, so that drift in the machine's
    speed affects both equally.
    """
    with bench.running(2, *SMALL, "phases.0.global_batch=32") as run:
        status = await_status(run, lambda s: s["step"] > 20)
        url = drover_json("status", run)["dashboard_url"]
        processes = [psutil.Process(one["pid"]) for one in [status, *status["workers"]]]
        alone, watched = [], []
        for _ in range(WINDOW_PAIRS):
            alone.append(_window(run, processes))
            client = threading.Thread(target=_poll, args=[url])
            client.start()
            watched.append(_window(run, processes))
            client.join()
    losses = [b[0] / a[0] - 1 for a, b in zip(alone, watched, strict=True)]
    error = stdev(losses) / len(losses) ** 0.5
    print(f"a watched step takes {mean(losses):+.2%} longer, with a standard error of {error:.2%}")
    for name, windows in [("unwatched", alone), ("watched", watched)]:
        print(f"{name}: the coordinator has {mean(w[1] for w in windows):.2%} of the CPU time")


def accounting(bench: Bench) -> None:
    run = bench.new_run()
    job = [*SMALL, "phases.0.steps=200", "checkpoint.every_steps=40", "--unattended"]
    started = time.monotonic()
    with subprocess.Popen(
        [os.environ["DROVER"], *bench.command(run, 2, *job)], stderr=subprocess.DEVNULL
    ):
        os.kill(await_status(run, lambda s: s["step"] > 60)["workers"][1]["pid"], signal.SIGKILL)
        os.kill(await_status(run, lambda s: s["step"] > 140)["pid"], signal.SIGKILL)
    wall = time.monotonic() - started
    times = drover_json("status", run)["time"]
    print(f"with two kills: {sum(times.values()):.2f} s accounted for, of {wall:.2f} s on the wall")
    print("  " + ", ".join(f"{use} {seconds:.2f}" for use, seconds in sorted(times.items())))


def planning(bench: Bench) -> None:
    for preset, batch in [("albert-base", 16), ("bert-base", 16), ("albert-xxlarge", 4)]:
        job = [
            f"model.preset={preset}",
            "threads=auto",
            "phases.0.steps=3",
            f"phases.0.global_batch={batch}",
        ]
        started = time.monotonic()
        plan = drover_json("plan", bench.job, *job)
        took = time.monotonic() - started
        run = bench.new_run()
        peak = drover(*bench.command(run, 1, *job)).worker_bytes
        step = median(line["seconds"] for line in training_lines(run)[1:])
        print(
            f"{preset}: planned in {took:.1f} s; {plan['seconds_per_step']:.2f} s a step against "
            f"{step:.2f}; {plan['bytes_per_worker'] / 1e9:.2f} GB against {peak / 1e9:.2f}"
        )


PARTS: dict[str, Callable[[Bench], None]] = {
    "open": opening,
    "watch": watching,
    "account": accounting,
    "plan": planning,
}
