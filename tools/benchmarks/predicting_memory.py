"""Measures whether the peak memory of `drover predict` grows with the number of rows."""

import json
import random
import sys
from pathlib import Path

import torch
import transformers

from benchmarks.measure import SPECIAL_TOKENS, drover

ROW_COUNTS = [100_000, 1_000_000]
FORMATS = ["jsonl", "csv", "parquet"]
WORDS = [f"w{i}" for i in range(1000)]


def _save_classifier(folder: Path) -> None:
    """Saves a random classifier so small that its weights cannot hide a growth in memory."""
    pieces = [*SPECIAL_TOKENS, *WORDS]
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=128,
        id2label={0: "negative", 1: "positive"},
    )
    torch.manual_seed(1)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)


def _write_rows(count: int, path: Path) -> None:
    generator = random.Random(1)
    with path.open("w") as file:
        for number in range(count):
            text = " ".join(generator.choices(WORDS, k=generator.randint(4, 16)))
            file.write(json.dumps({"id": number, "text": text}) + "\n")


def _check_rows(out: Path, count: int) -> None:
    """Exits if a text file lacks rows. The pinned packages cannot read Parquet."""
    if out.suffix != ".parquet":
        with out.open("rb") as lines:
            rows = sum(1 for _ in lines) - (out.suffix == ".csv")
        if rows != count:
            sys.exit(f"{out.name} has {rows:,} rows, but the input has {count:,}")


def run(folder: Path) -> None:
    model = folder / "tiny-classifier"
    _save_classifier(model)
    inputs = {count: folder / f"rows-{count}.jsonl" for count in ROW_COUNTS}
    for count, path in inputs.items():
        _write_rows(count, path)
    print("Peak resident memory of `drover predict`, summed over its processes, on JSONL input:")
    for extension in FORMATS:
        out, peaks = folder / f"predictions.{extension}", []
        for count, path in inputs.items():
            finished = drover("predict", model, path, "--out", out, pause=0.02)
            _check_rows(out, count)
            out.unlink()
            peaks.append(finished.peak_bytes)
            measured = f"{finished.peak_bytes / 1e6:.0f} MB, {finished.seconds:.1f} s"
            print(f"  {count:,} rows to .{extension}: {measured}", flush=True)
        print(f"    The peak changes by {peaks[-1] / peaks[0] - 1:+.1%}")
