"""Tests that the demo's model learns from context, as judged by Transformers on its export."""

import json

import numpy as np
import pytest
import torch
import transformers
from harness import drover, drover_json, real_data
from reference import load_export

LENGTH = 32


def split_tokens(data, split):
    """Reads shards as docs/formats.md describes them."""
    shards = json.loads((data / "manifest.json").read_text())[split]["shards"]
    parts = [np.fromfile(data / s["file"], np.uint16)[-s["tokens"] :] for s in shards]
    return torch.from_numpy(np.concatenate(parts).astype(np.int64))


def context_gain(demo):
    """Returns the export's context gain, computed without any of Drover's code."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(demo / "export")
    counts = torch.bincount(split_tokens(demo / "data", "train"), minlength=len(tokenizer)) + 1
    windows = split_tokens(demo / "data", "heldout").unfold(0, LENGTH - 2, LENGTH - 2)[:1500]
    torch.manual_seed(1)
    hidden = torch.rand(windows.shape) < 0.15
    ends = [tokenizer.cls_token_id, tokenizer.sep_token_id]
    first, last = (torch.full((len(windows), 1), token) for token in ends)
    ids = torch.cat([first, windows.masked_fill(hidden, tokenizer.mask_token_id), last], dim=1)
    with torch.no_grad():
        logits = load_export(demo / "export")(ids).logits[:, 1:-1][hidden]
    baseline = -torch.log(counts / counts.sum())[windows[hidden]].mean()
    return float(baseline - torch.nn.functional.cross_entropy(logits, windows[hidden]))


@pytest.mark.parametrize(
    ("corpus", "least"),
    [(None, 1.8), pytest.param("corpus/enwiki/train", 1.0, marks=pytest.mark.release)],
)
def test_the_demo_learns_to_fill_blanks_from_context(tmp_path, corpus, least):
    command = ["demo", *([real_data(corpus)] if corpus else []), "--out", tmp_path]
    result = drover(*command)
    assert "rank 1: process" in result.stderr
    assert result.stdout.count("  [MASK] = '") == 8

    gain = context_gain(tmp_path)
    print(f"context gain by Transformers: {gain:.3f}")
    assert gain >= least
    own = drover_json("eval", tmp_path / "export", "--data", tmp_path / "data", "--length", LENGTH)
    assert own["context_gain"] == pytest.approx(gain, abs=0.25)

    again = drover(*command)
    assert "already finished" in again.stderr
    assert again.stdout == result.stdout
    if corpus is None:
        paragraphs = [line for line in (tmp_path / "text.txt").read_text().splitlines() if line]
        assert len(set(paragraphs)) == len(paragraphs) > 10_000
