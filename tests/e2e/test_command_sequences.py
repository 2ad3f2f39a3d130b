"""Tests that random sequences of commands lose nothing, and exit 0 only when they succeed.

DROVER_SEQUENCES sets how many are tried. A sequence follows from its number.
"""

import json
import os
import random
import shutil

import pytest
import yaml
from harness import Run, Running, drover, snapshot

STEPS, RATE = "phases.0.steps", "phases.0.learning_rate"
RATES = [0.01, 0.002, 0.005]
UNTIL_STOPPED = 10**7
COMMANDS = 7


class User:
    """Runs commands on one run, and tracks the state that the manual says each must leave."""

    def __init__(self, folder, data, seed):
        self.folder, self.random = folder, random.Random(seed)
        checkpoint = {"every_steps": 1, "keep": 1, "keep_older": False}
        self.run = Run(folder / "run", data, schedule={"decay_power": 0}, checkpoint=checkpoint)
        self.file = {STEPS: 6, RATE: 0.01}
        # These are the job file's values and the overrides at the last `train` that took steps.
        self.given_file, self.given_overrides = dict(self.file), {}
        self.held = {}
        self.rates = []  # The learning rate of each step that has not been rolled back.
        self.kept = []  # The checkpoints that must never be deleted, as (step, snapshot).
        self.untouchable = {}  # Maps each folder that must not change to its snapshot.
        self.tuned_from = None

    def keep(self, step):
        self.kept.append((step, snapshot(self.run.checkpoint(step))))

    def check(self):
        for step, files in self.kept:
            places = [self.run.checkpoint(step), *self.run.dir.glob(f"abandoned/step-{step}.*")]
            assert files in map(snapshot, places), f"step {step} is lost"
        for folder, files in self.untouchable.items():
            assert snapshot(folder) == files, f"{folder} has changed"

    def train(self, overrides=None):
        overrides = overrides or {}
        held = {
            key: value
            for key, value in self.held.items()
            if key in overrides or self.file[key] == self.given_file[key]
        }
        held |= {k: v for k, v in overrides.items() if self.given_overrides.get(k) != v}
        job = self.file | held
        arguments = [f"{key}={value}" for key, value in overrides.items()]
        taken = len(self.rates)
        if job[STEPS] < taken or (job[STEPS] == taken and job[RATE] != self.rates[-1]):
            self.run.train(*arguments, code=2)
            return
        if job[STEPS] == UNTIL_STOPPED:
            self.train_and_stop(arguments)
        else:
            self.run.train(*arguments)
            assert self.run.saved_steps()[-1] == job[STEPS]
            self.keep(job[STEPS])
        self.rates += [job[RATE]] * (self.run.saved_steps()[-1] - taken)
        assert self.run.column("learning_rate") == self.rates
        if job[STEPS] > taken:
            self.held, self.given_file, self.given_overrides = held, dict(self.file), overrides

    def train_and_stop(self, arguments):
        attempt = self.run.written_status()["attempt"] + 1
        with Running(self.run, *arguments, workers=1) as running:
            self.run.wait_for_attempt(attempt)
            if self.random.random() < 0.5:
                self.keep(int(drover("save", self.run.dir).stdout.rsplit("-")[-1]))
            drover("stop", self.run.dir)
            running.finish(75)

    def repeat_training(self):
        self.train(self.given_overrides)

    def extend(self):
        self.train({STEPS: len(self.rates) + 3})

    def stop(self):
        self.train({STEPS: UNTIL_STOPPED})

    def override(self):
        longer = {STEPS: len(self.rates) + 3} if self.random.random() < 0.7 else {}
        self.train({RATE: self.random.choice(RATES)} | longer)

    def edit(self):
        job = yaml.safe_load(self.run.job.read_text())
        job["phases"][0]["learning_rate"] = self.file[RATE] = self.random.choice(RATES)
        self.run.job.write_text(yaml.safe_dump(job))

    def save(self):
        printed = drover("save", self.run.dir).stdout
        if self.rates:
            assert printed == f"{self.run.checkpoint(len(self.rates))}\n"
            self.keep(len(self.rates))

    def roll_back(self):
        step = self.random.choice([0, *(s for s in self.run.saved_steps() if s <= len(self.rates))])
        job = self.given_file | self.held
        rate = self.random.choice([job[RATE], *RATES])
        refused = step == job[STEPS] and rate != job[RATE]
        drover("rollback", self.run.dir, "--to", step, f"{RATE}={rate}", code=2 if refused else 0)
        if refused:
            return
        del self.rates[step:]
        if rate != job[RATE]:
            self.held[RATE] = rate
        if step > 0:
            self.keep(step)

    def copy(self):
        self.untouchable[self.run.dir] = snapshot(self.run.dir)
        self.run.dir = shutil.copytree(self.run.dir, self.folder / f"{self.run.dir.name}-copy")

    def move(self):
        self.run.dir = self.run.dir.rename(f"{self.run.dir}-moved")

    def export(self):
        out = self.folder / self.random.choice(["export-a", "export-b"])
        done = self.rates and not out.exists()
        drover("export", self.run.dir, "--out", out, code=0 if done else 2)
        if done:
            assert json.loads((out / "drover.json").read_text())["step"] == len(self.rates)
            self.make_own(out)

    def fine_tune(self):
        out, source = self.folder / "tuned", None
        if self.rates:
            weights = self.run.checkpoint(len(self.rates)) / "rank-00000.safetensors"
            source = (self.run.dir, weights.read_bytes())
        for name, word in [("train", "ba"), ("dev", "mi")]:
            rows = [f"{word} {'ko ' * i},{i % 2}" for i in range(1, 9)]
            (self.folder / f"{name}.csv").write_text("\n".join(["text,label", *rows]))
        if not source and self.tuned_from:
            # The manual does not say what fine-tuning again does once the source has no weights.
            return
        done = source and self.tuned_from in [None, source]
        task = ["--task", "classify", "--train", "train.csv", "--dev", "dev.csv", "--out", out]
        job = ["phases.0.steps=2", "threads=1"]
        drover("finetune", self.run.dir, *task, *job, cwd=self.folder, code=0 if done else 2)
        if done and not self.tuned_from:
            assert json.loads((out / "results.json").read_text())["examples"] == 8
            self.tuned_from = source
            self.make_own(out)

    def make_own(self, folder):
        (folder / "README.md").write_text("My own words.")
        self.untouchable[folder] = snapshot(folder)


CHOICES = [
    *[User.train, User.repeat_training, User.extend, User.stop, User.override, User.edit],
    *[User.save, User.roll_back, User.copy, User.move, User.export, User.fine_tune],
]


@pytest.mark.parametrize("seed", range(int(os.environ.get("DROVER_SEQUENCES", "3"))))
def test_a_sequence(tmp_path, data, seed):
    user = User(tmp_path, data, seed)
    command = User.train
    for _ in range(COMMANDS):
        print(command.__name__)  # pytest shows these names if the sequence fails.
        command(user)
        user.check()
        if user.random.random() > 0.25:
            command = user.random.choice(CHOICES)
