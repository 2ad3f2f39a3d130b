"""Describes the runs of `tools/bench tasks`, which both sides train with the same settings."""

from dataclasses import dataclass

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SIDES = ["drover", "peer"]
# These are the defaults of `drover finetune`. LENGTH is the number of positions that MODEL has.
BATCH, LENGTH, WARM_UP = 32, 512, 0.1


@dataclass(frozen=True)
class Task:
    """A data set, and how to fine-tune on it."""

    folder: str
    extension: str  # The folder has train.EXTENSION and dev.EXTENSION.
    epochs: int
    rate: float
    metrics: tuple[str, ...]
    flags: tuple[str, ...] = ()  # These tell `drover finetune` how to read the files.


TASKS = {
    "tokens": Task("WNUT-17", "conll", 3, 2e-4, ("f1",)),
    "multilabel": Task(
        "GoEmotions",
        "tsv.gz",
        1,
        1e-4,
        ("micro_f1", "macro_f1"),
        ("--text-column", "1", "--label-column", "2", "--no-header"),
    ),
    "embed": Task("STS-B", "tsv", 1, 2e-5, ("spearman",)),
}


@dataclass(frozen=True)
class Settings:
    """One fine-tuning run."""

    task: str
    model: str
    train: str
    dev: str
    out: str
    epochs: int
    rate: float
    seed: int
    # Only the peer uses the rest. Drover runs with its defaults.
    precision: str = "fp32"
    attention: str = "sdpa"
    trial: bool = False
