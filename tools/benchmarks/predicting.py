"""Times `drover predict` beside other libraries, and checks that all give the same answers."""

import json
import os
import random
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks import hub, released, tuning_settings
from benchmarks.hardware import cpu_name
from benchmarks.labelled_files import read_texts
from benchmarks.measure import run_watched, spread
from benchmarks.sides import TUNED_ALLOCATOR

Answer = dict[str, Any]


@dataclass(frozen=True)
class Model:
    """A released model, and the sides that run it."""

    name: str
    peers: tuple[str, ...]  # The first peer's answers are the reference.
    # The largest difference in a probability or a coordinate that counts as the same answer.
    fp32_tolerance: float
    bf16_tolerance: float


MODELS = {
    "classify": Model(released.SST2, ("pipeline", "sorted-pipeline", "onnx"), 1e-4, 0.1),
    "embed": Model(tuning_settings.MODEL, ("encode", "onnx"), 1e-5, 0.01),
}
PRECISIONS = ("fp32", "bf16")  # Drover has one side for each.
TITLES = {
    "fp32": "Drover in fp32",
    "bf16": "Drover in bf16",
    "pipeline": "Transformers' pipeline",
    "sorted-pipeline": "Transformers' pipeline, on texts sorted by length",
    "encode": "sentence-transformers' encode",
    "onnx": "ONNX Runtime, on texts sorted by length",
}


@dataclass
class Side:
    """One way to run a model, and the seconds of its turns so far."""

    name: str
    model: Path
    out: Path
    batch: int | None = None  # A peer chooses its batch size in its first turn.
    seconds: list[float] = field(default_factory=list)

    def take_turn(self, texts: Path) -> None:
        self.out.unlink(missing_ok=True)
        self.seconds.append((self._drover if self.name in PRECISIONS else self._peer)(texts))

    def answers(self) -> list[Answer]:
        with self.out.open() as lines:
            return [json.loads(line) for line in lines]

    def _drover(self, texts: Path) -> float:
        # run_watched would round the time up, and its polling would take the cores from Drover.
        command = [os.environ["DROVER"], "predict", str(self.model), str(texts)]
        command += ["--out", str(self.out), "--precision", self.name]
        start = time.perf_counter()
        finished = subprocess.run(command, capture_output=True, text=True)
        if finished.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{finished.stderr}")
        return time.perf_counter() - start

    def _peer(self, texts: Path) -> float:
        paths = {"model": str(self.model), "input": str(texts), "out": str(self.out)}
        settings = json.dumps({"side": self.name, "batch": self.batch, **paths})
        command = [sys.executable, "-m", "benchmarks.predicting_peer", settings]
        measured = json.loads(run_watched(command, pause=1, env=TUNED_ALLOCATOR).output)
        self.batch = measured["batch"]
        return float(measured["seconds"])


def sample_texts(files: list[Path], count: int) -> list[str]:
    """Returns `count` different texts in a fixed random order, or all if the files have fewer."""
    texts = list(dict.fromkeys(text for file in files for text in read_texts(file) if text.strip()))
    if not texts:
        sys.exit("the files have no texts")
    return random.Random(1).sample(texts, min(count, len(texts)))


def _difference(answer: Answer, reference: Answer) -> float:
    """Returns how far apart two embeddings are, or two answers of a model with two classes."""
    if "probability" not in reference:
        return float(np.abs(np.subtract(answer["prediction"], reference["prediction"])).max())
    same_class = answer["prediction"] == reference["prediction"]
    probability = answer["probability"] if same_class else 1 - answer["probability"]
    return float(abs(probability - reference["probability"]))


def _check_answers(model: Model, side: Side, reference: Side) -> bool:
    """Prints how a side's answers differ from the reference's, and returns whether they agree."""
    answers, expected = side.answers(), reference.answers()
    if len(answers) != len(expected):
        print(f"    DIFFERENT: {len(answers):,} answers for {len(expected):,} texts")
        return False
    pairs = list(zip(answers, expected, strict=True))
    largest = np.max([_difference(*pair) for pair in pairs])
    agrees = largest <= (model.bf16_tolerance if side.name == "bf16" else model.fp32_tolerance)
    found = f"coordinates differ by up to {largest:.1e}"
    if "probability" in expected[0]:
        changed = sum(a["prediction"] != b["prediction"] for a, b in pairs)
        found = f"{changed} classes differ, and probabilities by up to {largest:.1e}"
    print(f"    {'' if agrees else 'DIFFERENT: '}against {TITLES[reference.name]}, {found}")
    return bool(agrees)


def _make_side(kind: str, name: str, folder: Path) -> Side:
    model = hub.download(MODELS[kind].name)
    if name == "onnx":
        source, model = model, folder / f"{kind}-onnx"
        run_watched([sys.executable, "-m", "benchmarks.onnx_export", kind, source, model])
    return Side(name, model, folder / f"{kind}-{name}.jsonl")


def _report(model: Model, sides: dict[str, Side], count: int) -> bool:
    """Prints each side's speed, and returns whether all answers agree."""
    print(f"\n{model.name}, in texts a second:")
    reference = sides.get(model.peers[0]) or next(iter(sides.values()))
    agree = True
    for side in sides.values():
        batch = f", batch {side.batch}" if side.batch else ""
        print(f"  {TITLES[side.name]}{batch}: {spread([count / x for x in side.seconds], 1)}")
        for ours in [sides[name] for name in PRECISIONS if name in sides and side.batch]:
            ratios = [b / a for a, b in zip(ours.seconds, side.seconds, strict=True)]
            print(f"    {TITLES[ours.name]} is {spread(ratios, 2)} times as fast")
        if side is not reference:
            agree &= _check_answers(model, side, reference)
    sys.stdout.flush()
    return agree


def run(texts: list[str], kinds: list[str], sides: list[str], turns: int, folder: Path) -> None:
    """Compares the `sides`, which are "drover" and "peer", on the MODELS that `kinds` names."""
    file = folder / "texts.jsonl"
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    words = mean(len(text.split()) for text in texts)
    print(f"{len(texts):,} texts of {words:.1f} words on average, on {cpu_name()}")
    print(f"Figures are the median and range of each side's turns, of which there are {turns}.")
    print("Drover is timed as a whole process, which loads the model, and reads and writes files.")
    print("Peers run in fp32 at their best batch size. Their times include tokenizing, but NOT")
    print("imports, loading the model, a warm-up, or reading and writing files.", flush=True)
    agree = True
    for kind in kinds:
        names = {"drover": PRECISIONS, "peer": MODELS[kind].peers}
        chosen = {name: _make_side(kind, name, folder) for side in sides for name in names[side]}
        for turn in range(turns):
            for side in chosen.values():
                print(f"measuring: {kind}, {side.name}, turn {turn + 1}", file=sys.stderr)
                side.take_turn(file)
        agree &= _report(MODELS[kind], chosen, len(texts))
    if not agree:
        sys.exit("the sides gave different answers")
