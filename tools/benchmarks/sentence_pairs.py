"""Prepares a fine-tuning data set from MRPC's sentence pairs, or from pairs of similar lengths."""

import argparse
import collections
import random
import re
import string
from pathlib import Path

from benchmarks.manual_text import read_pages
from benchmarks.measure import SPECIAL_TOKENS, drover
from benchmarks.work import MODELS, TINY_SHAPE, export_first_step

# The number of MRPC's training pairs, and their length statistics in BERT's vocabulary, including
# three special tokens.
PAIRS, MEAN_TOKENS, DEVIATION, SHORTEST, LONGEST = 3668, 53.2, 13.0, 19, 103
HEADER = "Quality\t#1 ID\t#2 ID\t#1 String\t#2 String"


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|\S", text.lower())


def _pairs_like_mrpc(prefix: Path) -> list[str]:
    """Returns lines in MRPC's format, made of the Perl manual's sentences and random labels."""
    by_length = collections.defaultdict(list)
    for page in read_pages(prefix, 1_000_000):
        for sentence in re.split(r"(?<=[.?]) (?=[A-Z])", " ".join(page)):
            by_length[len(_words(sentence))].append(sentence)
    generator = random.Random(1)
    lines = [HEADER]
    for number in range(PAIRS):
        tokens = min(max(round(generator.gauss(MEAN_TOKENS, DEVIATION)), SHORTEST), LONGEST)
        halves = [(tokens - 3) // 2, (tokens - 2) // 2]
        first, second = (generator.choice(by_length[length]) for length in halves)
        lines.append(f"{generator.randrange(2)}\t{number}\t{number}\t{first}\t{second}")
    return lines


def _write_vocabulary(sentences: list[str], path: Path) -> None:
    """Writes a WordPiece vocabulary of the text's own words, padded to the size of BERT's.

    BERT's own vocabulary would need a download.
    """
    letters = string.ascii_lowercase + string.digits
    counts = collections.Counter(word for sentence in sentences for word in _words(sentence))
    pieces = [*SPECIAL_TOKENS, *letters, *(f"##{letter}" for letter in letters)]
    pieces += [word for word, _ in counts.most_common()]
    pieces += [f"[unused{i}]" for i in range(MODELS["bert-base"])]
    path.write_text("\n".join(list(dict.fromkeys(pieces))[: MODELS["bert-base"]]))


def _read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig").strip().split("\n")


def mrpc_file(argument: str) -> Path:
    """Checks that the argument of --mrpc is a file in MRPC's published format, for argparse."""
    try:
        lines = _read_lines(Path(argument))
    except (OSError, UnicodeError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {argument}: {error}") from error
    if lines[0] != HEADER or len(lines) < 2 or any(line.count("\t") != 4 for line in lines):
        columns = HEADER.replace("\t", ", ")
        raise argparse.ArgumentTypeError(f"{argument} must have the columns {columns}, with tabs")
    return Path(argument).resolve()


def prepare_pairs(mrpc: Path | None, prefix: Path, folder: Path) -> Path:
    """Prepares the fine-tuning data set in `folder`, and returns its path.

    Without `mrpc`, the sentences come from the Perl manual under `prefix`.
    """
    lines = _read_lines(mrpc) if mrpc else _pairs_like_mrpc(prefix)
    (folder / "train.tsv").write_text("\n".join(lines) + "\n")
    (folder / "dev.tsv").write_text("\n".join(lines[:9]) + "\n")
    sentences = [sentence for line in lines[1:] for sentence in line.split("\t")[3:]]
    _write_vocabulary(sentences, folder / "vocab.txt")

    # Only `drover finetune` writes a fine-tuning data set, and it takes the vocabulary from a
    # model. So train a tiny model with this vocabulary for one step, and fine-tune that.
    (folder / "text.txt").write_text("\n\n".join(sentences[:100]))
    sources = [folder / "text.txt", "--tokenizer", folder / "vocab.txt"]
    drover("prepare", *sources, "--heldout-fraction", 0, "--out", folder / "words", pause=0.05)
    job = {
        "model": {"preset": "distilbert", **TINY_SHAPE},
        "data": {"path": str(folder / "words")},
        "phases": [{"steps": 1, "learning_rate": 1e-4}],
        "evaluation": {"examples": 0},
        "device": "cpu",
    }
    export_first_step(job, folder / "model")
    task = ["--task", "mrpc", "--train", folder / "train.tsv", "--dev", folder / "dev.tsv"]
    one_step = ["--workers=1", "phases.0.steps=1", "device=cpu"]
    drover("finetune", folder / "model", *task, "--out", folder / "tuned", *one_step, pause=0.05)
    return folder / "tuned/data"
