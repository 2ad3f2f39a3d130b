"""Runs the real `drover` program for the end-to-end tests, and reads the files that it writes."""

import contextlib
import copy
import json
import os
import random
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml
from safetensors import safe_open
from waiting import is_gone, wait_until

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ["DROVER_BIN"])
SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def drover(*arguments, code=0, **options):
    """Runs `drover`, asserts that it exits with `code`, and returns the completed process."""
    result = subprocess.run(
        [BIN / "drover", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        timeout=1800,
        check=False,
        **options,
    )
    assert result.returncode == code, result.stderr
    return result


def drover_json(*arguments):
    return json.loads(drover(*arguments, "--json").stdout)


def real_data(path):
    root = os.environ.get("DROVER_TEST_DATA")
    if not root:
        pytest.skip("DROVER_TEST_DATA is not set")
    return Path(root) / path


def invented_text(documents, seed=1):
    """Returns text made of invented words, in documents of very different lengths."""
    generator = random.Random(seed)
    syllables = [c + v for c in "bdklmnrst" for v in "aeiou"]
    words = ["".join(generator.choices(syllables, k=generator.randint(1, 3))) for _ in range(400)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def sentence():
        return " ".join(generator.choices(words, weights, k=generator.randint(2, 12))).capitalize()

    return "".join(
        "".join(sentence() + ". " for _ in range(generator.choice([1, 3, 20]))) + "\n\n"
        for _ in range(documents)
    )


def snapshot(folder):
    """Maps the relative path of every file under `folder` to its bytes."""
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def flip_last_byte(path):
    contents = path.read_bytes()
    path.write_bytes(contents[:-1] + bytes([contents[-1] ^ 1]))


TINY_MODEL = {
    "preset": "albert-base",
    "embedding_size": 16,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 64,
    "hidden_dropout_prob": 0.1,
    "attention_probs_dropout_prob": 0.1,
}

# These job settings train until the run is stopped. The learning rate is constant, so a test can
# choose the last step afterwards without changing the earlier ones.
ENDLESS = {
    "phases": [{"steps": 10**7, "length": 32, "global_batch": 7, "learning_rate": 0.01}],
    "schedule": {"decay_power": 0},
}
EXACT = {"reproducible": True, "micro_batch": 2}

# After one step with these settings, the first moment in the checkpoint is the gradient itself.
KEEP_GRADIENT = ["optimizer.beta1=0", "optimizer.max_grad_norm=0", "phases.0.steps=1"]


class Run:
    """Writes a tiny job file, trains it, and reads its run directory."""

    def __init__(self, folder, data, **job):
        self.dir = folder
        self.job = folder.with_name(folder.name + ".yaml")
        defaults = {
            "model": TINY_MODEL,
            "data": {"path": str(data)},
            "phases": [{"steps": 6, "length": 32, "global_batch": 7, "learning_rate": 0.01}],
            "evaluation": {"examples": 25},
            "device": "cpu",
            "precision": "fp32",
            "threads": 1,
        }
        self.job.write_text(yaml.safe_dump(defaults | job, sort_keys=False))

    def command(self, *overrides, workers=1):
        return ["train", self.job, "--run-dir", self.dir, "--workers", workers, *overrides]

    def train(self, *overrides, workers=1, **options):
        return drover(*self.command(*overrides, workers=workers), **options)

    def lines(self, name, kind):
        path = self.dir / name
        whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [line for line in map(json.loads, whole_lines) if line["kind"] == kind]

    def metrics(self, kind="train"):
        return self.lines("metrics.jsonl", kind)

    def events(self, kind):
        return self.lines("events.jsonl", kind)

    def status(self):
        return drover_json("status", self.dir)

    def written_status(self):
        """Reads status.json directly.

        This is quicker than status(), but is accurate only while the coordinator is alive.
        """
        path = self.dir / "status.json"
        return json.loads(path.read_text()) if path.exists() else {"state": "", "attempt": 0}

    def wait_for_attempt(self, number, seconds=120):
        """Waits until attempt `number` or a later one is training, and returns the status."""

        def running():
            status = self.written_status()
            return status["state"] == "running" and status["attempt"] >= number and status

        return wait_until(running, f"attempt {number} to run", seconds)

    def column(self, key):
        return [line[key] for line in self.metrics()]

    def saved_steps(self):
        names = (path.name for path in self.dir.glob("checkpoints/step-*"))
        return sorted(int(name[5:]) for name in names if "partial" not in name)

    def checkpoint(self, step=None):
        return self.dir / f"checkpoints/step-{step or self.saved_steps()[-1]}"

    def flat(self, buffer):
        """Returns one flat buffer, such as "weights", of the newest checkpoint.

        It joins the shards as docs/formats.md describes.
        """
        manifest = json.loads((self.checkpoint() / "manifest.json").read_text())
        shards = [
            safe_open(self.checkpoint() / shard["file"], "np") for shard in manifest["shards"]
        ]
        return np.concatenate([shard.get_tensor(buffer) for shard in shards])

    def tensors(self, buffer):
        flat = self.flat(buffer)
        manifest = json.loads((self.checkpoint() / "manifest.json").read_text())
        return {
            t["name"]: flat[t.get("offset", 0) :][: np.prod(t["shape"])].reshape(t["shape"])
            for t in manifest["tensors"]
        }

    def state_bytes(self):
        return [self.flat(name).tobytes() for name in ["weights", "first_moment", "second_moment"]]

    def assert_same_as_unbroken(self):
        """Asserts that this run matches, bit for bit, an uninterrupted run on one worker."""
        last = self.saved_steps()[-1]
        fresh = copy.copy(self)
        fresh.dir, fresh.job = self.dir.with_name("unbroken"), self.dir / "job.yaml"
        fresh.train(f"phases.0.steps={last}", "checkpoint.every_steps=0")
        assert self.state_bytes() == fresh.state_bytes()
        for key in ["step", "examples_digest", "loss"]:
            assert self.column(key) == fresh.column(key)

    def export(self):
        out = self.dir.with_name(self.dir.name + "-export")
        drover("export", self.dir, "--out", out)
        return out


class Running:
    """A `drover train` in the background, with a process group of its own as in a terminal."""

    def __init__(self, run, *overrides, workers=2):
        self.log = run.dir.with_name(run.dir.name + ".log")
        steps_before = max(run.saved_steps(), default=0)
        with self.log.open("w") as log:
            command = [BIN / "drover", *map(str, run.command(*overrides, workers=workers))]
            self.process = psutil.Popen(command, stderr=log, start_new_session=True)
        wait_until(
            lambda: self.process.poll() is not None or len(run.metrics()) > steps_before,
            "a training step",
        )
        assert self.process.poll() is None, self.log.read_text()
        self.run = run
        self.children = self.process.children(recursive=True)

    def worker(self, rank):
        """Returns the worker process of that rank in the attempt that is running now."""
        pid = self.run.wait_for_attempt(1)["workers"][rank]["pid"]
        self.children += self.process.children(recursive=True)
        return next(process for process in self.children if process.pid == pid)

    def coordinator(self):
        return psutil.Process(self.run.written_status()["pid"])

    def finish(self, code):
        """Waits for exit code `code` and for every child process to end, and returns stderr."""
        with contextlib.suppress(psutil.NoSuchProcess):
            self.children += self.process.children(recursive=True)
        assert self.process.wait(120) == code, self.log.read_text()
        wait_until(lambda: all(map(is_gone, self.children)), "the workers to end")
        return self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if not is_gone(self.process):
            self.children += self.process.children(recursive=True)
        for process in [self.process, *self.children]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


@contextlib.contextmanager
def serving(*runs):
    """Runs `drover dashboard` on the runs, and yields its URL."""
    command = [BIN / "drover", "dashboard", *(run.dir for run in runs), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
    assert server.returncode == 0
