"""Converts an export with the script in docs/onnx.md, and measures what INT8 gains and costs."""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
import transformers
from numpy.typing import NDArray

from benchmarks.measure import run_watched

PAGE = Path(__file__).parents[2] / "docs/onnx.md"
LENGTH = 128
SEQUENCES = 128

Ids = NDArray[np.int64]


def _heldout(export: Path, data: Path) -> tuple[Ids, Ids, NDArray[np.bool_]]:
    """Cuts evenly spaced sequences from the first held-out shard, and masks 15% of the tokens.

    Returns the original ids, the masked ids and the boolean mask, each [SEQUENCES, LENGTH].
    """
    tokenizer = transformers.AutoTokenizer.from_pretrained(export)
    shard = json.loads((data / "manifest.json").read_text())["heldout"]["shards"][0]
    dtype = np.uint16 if len(tokenizer) <= 65536 else np.int32
    tokens = np.fromfile(data / shard["file"], dtype)[-shard["tokens"] :]
    starts = np.linspace(0, len(tokens) - LENGTH, SEQUENCES, dtype=int)
    ids = tokens[starts[:, None] + np.arange(LENGTH)].astype(np.int64)
    ids[:, 0], ids[:, -1] = tokenizer.cls_token_id, tokenizer.sep_token_id
    blanks = np.random.default_rng(1).random(ids.shape) < 0.15
    blanks[:, [0, -1]] = False
    return ids, np.where(blanks, tokenizer.mask_token_id, ids), blanks


def run(export: Path, data: Path, folder: Path) -> None:
    ids, shown, blanks = _heldout(export, data)
    copy = shutil.copytree(export, folder / "export")
    (folder / "to_onnx.py").write_text(PAGE.read_text().split("```python")[1].split("```")[0])
    print("converting", file=sys.stderr)
    run_watched([sys.executable, folder / "to_onnx.py", copy])

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    for file in [copy / "model.onnx", copy / "model-int8.onnx"]:
        session = onnxruntime.InferenceSession(file, options)
        seconds, predictions = [], []
        for row in shown[:, None]:
            started = time.perf_counter()
            (logits,) = session.run(None, {"input_ids": row, "attention_mask": np.ones_like(row)})
            seconds.append(time.perf_counter() - started)
            predictions.append(logits[0].argmax(1))
        print(
            f"{file.name}: {file.stat().st_size / 1e6:.0f} MB; {1000 * median(seconds):.0f} ms; "
            f"{np.mean((np.stack(predictions) == ids)[blanks]):.1%} of {blanks.sum()} blanks right"
        )
