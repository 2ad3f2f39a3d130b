"""Tests the script in docs/onnx.md, which converts an export for ONNX Runtime."""

import subprocess
import sys

import onnxruntime
import pytest
import torch
import transformers
from harness import ROOT, TINY_MODEL
from numerics import relative_error

SIZES = {"embedding_size": 256, "hidden_size": 256, "intermediate_size": 1024}


@pytest.mark.parametrize("preset", ["albert-base", "distilbert"])
def test_the_int8_model_is_smaller_and_predicts_alike(tmp_path, new_run, preset):
    run = new_run(model=TINY_MODEL | SIZES | {"preset": preset, "initializer": "fan_in"})
    run.train()
    export = run.export()
    script = tmp_path / "to_onnx.py"
    script.write_text((ROOT / "docs/onnx.md").read_text().split("```python")[1].split("```")[0])
    subprocess.run([sys.executable, script, export], check=True)
    exact, small = export / "model.onnx", export / "model-int8.onnx"
    assert small.stat().st_size < 0.5 * exact.stat().st_size

    texts = ["Lomi [MASK].", "Basu keru ta, lomi [MASK] ta basu keru.", "Ta"]
    batch = transformers.AutoTokenizer.from_pretrained(export)(
        texts, padding=True, return_tensors="pt", return_token_type_ids=False
    )
    with torch.no_grad():
        expected = transformers.AutoModelForMaskedLM.from_pretrained(export)(**batch).logits.numpy()
    inputs = {name: values.numpy() for name, values in batch.items()}
    for file, tolerance in [(exact, 1e-4), (small, 0.05)]:
        (logits,) = onnxruntime.InferenceSession(file).run(None, inputs)
        assert relative_error(logits, expected) < tolerance
