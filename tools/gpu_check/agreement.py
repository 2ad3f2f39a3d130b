"""Compares Drover's logits on an export with those of Transformers, in fp32 on the CPU."""

import json
from pathlib import Path

import torch
import transformers

from gpu_check.commands import drover
from gpu_check.recorder import Recorder

TEXTS = [
    "If the file does not [MASK] then the function returns an [MASK] value.",
    "A regular [MASK] matches a string when every part of the pattern matches in turn, and the "
    "engine goes back to try another [MASK] whenever one of them fails.",
    "See the [MASK] below.",
]
# The largest error allowed in a [MASK] position's logits, relative to the norm of the centred
# reference logits. Rounding alone gives far less.
TOLERANCES = {"fp32": 1e-3, "bf16": 5e-2}


def reference_logits(export: Path, record: Recorder) -> torch.Tensor:
    """Returns Transformers' logits at the [MASK] positions of TEXTS, as [masks, vocabulary]."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(export)
    model, loading = transformers.AutoModelForPreTraining.from_pretrained(
        export, output_loading_info=True
    )
    problems = {kind: sorted(map(str, names)) for kind, names in loading.items() if names}
    record.check("Transformers loads every weight of the export", not problems, **problems)
    inputs = tokenizer(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        logits: torch.Tensor = model.eval()(**inputs).prediction_logits
    return logits[inputs["input_ids"] == tokenizer.mask_token_id]


def drover_logits(export: Path, vocabulary: int, device: str, precision: str) -> torch.Tensor:
    """Returns Drover's logits at the [MASK] positions of TEXTS, as [masks, vocabulary]."""
    hardware = ["--device", device, "--precision", precision]
    output = drover("fill-mask", export, *TEXTS, "--json", "--top", vocabulary, *hardware)
    blanks = [blank for line in output.splitlines() for blank in json.loads(line)["blanks"]]
    ordered = [sorted(blank, key=lambda prediction: prediction["id"]) for blank in blanks]
    # Drover's JSON has null in place of a logit that is not finite.
    rows = [[torch.nan if g["logit"] is None else g["logit"] for g in row] for row in ordered]
    return torch.tensor(rows)


def worst_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    spread = (expected - expected.mean(1, keepdim=True)).norm(dim=1)
    return float(((actual - expected).norm(dim=1) / spread).max())


def check_export(export: Path, device: str, record: Recorder) -> None:
    expected = reference_logits(export, record)
    for precision, tolerance in TOLERANCES.items():
        actual = drover_logits(export, expected.shape[1], device, precision)
        name = f"Drover's logits in {precision} agree with Transformers'"
        record.check_error(name, worst_error(actual, expected), tolerance)
