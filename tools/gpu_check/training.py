"""Prepares real text and checks loss curves, for the `pretrain` and `distill` stages."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.manual_text import read_pages

from gpu_check.commands import drover
from gpu_check.recorder import Recorder, StageError
from gpu_check.settings import Settings

# check_loss_falls averages this many steps at each end of a loss curve.
WINDOW = 3


def prepare_text(settings: Settings, record: Recorder) -> Path:
    """Trains a vocabulary on the archive's text, and returns the data set."""
    # Like BERT's, neither vocabulary size is a multiple of 8, so the kernels must pad it. The whole
    # manual is only enough text for about 15,000 pieces.
    characters, pieces = (10_000_000, 12002) if settings.on_gpu else (250_000, 1002)
    text, vocabulary, data = (record.scratch / name for name in ["text.txt", "vocab", "data"])
    record.begin("preparing the text")
    pages = read_pages(settings.archive, characters)
    text.write_text("\n\n".join("\n".join(page) for page in pages))
    drover("vocab", text, "--size", pieces, "--out", vocabulary)
    drover("prepare", text, "--tokenizer", vocabulary, "--heldout-fraction", 0.05, "--out", data)
    return data


def check_loss_falls(
    record: Recorder, name: str, steps: Sequence[dict[str, Any]], key: str, share: float
) -> None:
    """Checks that the loss `key` falls by at least `share` from the first steps to the last."""
    losses = [step[key] for step in steps]
    if None in losses or any(step["skipped"] for step in steps):
        raise StageError(f"{name} was not finite in every step: {losses}")
    first, last = mean(losses[:WINDOW]), mean(losses[-WINDOW:])
    passed = last < (1 - share) * first
    record.check(f"{name} falls by {share:.0%}", passed, first=first, last=last)
