"""Fine-tunes one model with Drover and with the peer, and compares their scores and wall times."""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from benchmarks import hub
from benchmarks.hardware import cpu_name
from benchmarks.measure import Finished, drover, run_watched, spread
from benchmarks.sides import TUNED_ALLOCATOR
from benchmarks.tuning_settings import BATCH, MODEL, TASKS, Settings

Result = dict[str, Any]


def _run_drover(settings: Settings) -> Finished:
    files = ["--train", settings.train, "--dev", settings.dev, *TASKS[settings.task].flags]
    command = ["finetune", settings.model, "--task", settings.task, *files, "--out", settings.out]
    overrides = [
        f"phases.0.learning_rate={settings.rate}",
        "optimizer.bias_correction=true",
        "schedule.style=continuous",  # As in Transformers, the decay starts from the peak.
        f"seed={settings.seed}",
    ]
    return drover(*command, "--epochs", settings.epochs, *overrides)


def _run_peer(settings: Settings) -> Finished:
    command = [sys.executable, "-m", "benchmarks.tuning_peer", json.dumps(asdict(settings))]
    return run_watched(command, env=TUNED_ALLOCATOR)


def _measure(run: Callable[[Settings], Finished], settings: Settings) -> Result:
    finished = run(settings)
    scores = json.loads(Path(settings.out, "results.json").read_text())
    shutil.rmtree(settings.out)
    return {"scores": scores, "seconds": finished.seconds}


def _percentages(scores: list[float]) -> str:
    deviation = f" ± {100 * stdev(scores):.2f}" if len(scores) > 1 else ""
    return f"{100 * mean(scores):.2f}{deviation} ({', '.join(f'{100 * x:.2f}' for x in scores)})"


class Comparison:
    """Runs the tasks on the data sets in `data`.

    Each finished run leaves a JSON file in `out`, and is not run again while that file exists.
    """

    def __init__(self, data: Path, out: Path, scratch: Path) -> None:
        self.data, self.out, self.scratch = data, out, scratch
        self.model = hub.download(MODEL)

    def run(self, tasks: list[str], seeds: list[int], sides: list[str]) -> None:
        for file in (file for task in tasks for file in self._files(task)):
            if not file.is_file():
                sys.exit(f"{file} does not exist. Give another folder, or choose with --tasks.")
        self.out.mkdir(parents=True, exist_ok=True)
        print(f"{MODEL}, batch {BATCH}, seeds {', '.join(map(str, seeds))}, on {cpu_name()}")
        print("Scores are the mean ± the standard deviation, and then each seed's.")
        print("Seconds are the median and range of whole processes, from start to saved model.")
        for task in tasks:
            # The sides take turns, so that a change in the machine's speed affects both.
            turns = [{side: self._result(task, side, seed) for side in sides} for seed in seeds]
            self._report(task, {side: [turn[side] for turn in turns] for side in sides})

    def _files(self, name: str) -> list[Path]:
        task = TASKS[name]
        return [self.data / task.folder / f"{split}.{task.extension}" for split in ["train", "dev"]]

    def _settings(self, name: str, seed: int) -> Settings:
        task, out = TASKS[name], str(self.scratch / "tuned")
        train, dev = map(str, self._files(name))
        return Settings(name, str(self.model), train, dev, out, task.epochs, task.rate, seed)

    def _kept(self, name: str, measure: Callable[[], Result]) -> Result:
        file = self.out / f"{name}.json"
        if not file.exists():
            print(f"measuring: {name}", file=sys.stderr)
            file.write_text(json.dumps(measure()))
        result: Result = json.loads(file.read_text())
        return result

    def _peer_choices(self, task: str) -> Result:
        trial = replace(self._settings(task, 1), trial=True)
        return self._kept(f"{task}-peer-trial", lambda: json.loads(_run_peer(trial).output))

    def _result(self, task: str, side: str, seed: int) -> Result:
        run, settings = _run_drover, self._settings(task, seed)
        if side == "peer":
            run, settings = _run_peer, replace(settings, **self._peer_choices(task))
        return self._kept(f"{task}-{side}-{seed}", partial(_measure, run, settings))

    def _report(self, name: str, results: dict[str, list[Result]]) -> None:
        task = TASKS[name]
        print(f"\n{name} on {task.folder}: epochs {task.epochs}, learning rate {task.rate:g}")
        seconds = {side: [run["seconds"] for run in runs] for side, runs in results.items()}
        for side, runs in results.items():
            title = "Drover"
            if side == "peer":
                title = "Peer, in {precision} with {attention} attention".format_map(
                    self._peer_choices(name)
                )
            print(f"  {title}: {spread(seconds[side], 1)} s")
            for metric in task.metrics:
                print(f"    {metric} {_percentages([run['scores'][metric] for run in runs])}")
        if len(results) == 2:
            ratios = [b / a for a, b in zip(seconds["drover"], seconds["peer"], strict=True)]
            print(f"  The peer's time over Drover's: {spread(ratios, 2)}")
        sys.stdout.flush()
