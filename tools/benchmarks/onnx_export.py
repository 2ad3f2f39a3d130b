"""Converts a classifier or a sentence-transformers model to ONNX, as docs/onnx.md converts one.

Its arguments are `classify` or `embed`, the model's folder and the folder to write.
"""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from onnxruntime.transformers.optimizer import optimize_model
from sentence_transformers import SentenceTransformer

INPUTS = ["input_ids", "attention_mask"]


class Classifier(torch.nn.Module):
    """Computes the probability of each class."""

    output = "probabilities"

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder, attn_implementation="eager"
        )
        self.config = self.model.config
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        return self.model(input_ids, attention_mask).logits.softmax(1)


class Embedder(torch.nn.Module):
    """Computes each text's embedding, with the model's own pooling and normalization."""

    output = "embeddings"

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.model: Any = SentenceTransformer(
            folder, device="cpu", model_kwargs={"attn_implementation": "eager"}
        )
        self.config, self.tokenizer = self.model.transformers_model.config, self.model.tokenizer

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        features = {"input_ids": input_ids, "attention_mask": attention_mask}
        return self.model(features)["sentence_embedding"]


def main(kind: str, source: str, out: Path) -> None:
    model = Classifier(source) if kind == "classify" else Embedder(source)
    model.config.save_pretrained(out)
    model.tokenizer.save_pretrained(out)
    axes = {name: {0: "batch", 1: "length"} for name in INPUTS} | {model.output: {0: "batch"}}
    torch.onnx.export(
        model.eval(),
        (torch.ones(2, 8, dtype=torch.long), torch.ones(2, 8, dtype=torch.long)),
        out / "model.onnx",
        input_names=INPUTS,
        output_names=[model.output],
        dynamic_axes=axes,
        dynamo=False,
    )
    # This optimizer fuses operations that a session's own optimizations leave apart.
    fused = optimize_model(str(out / "model.onnx"), "bert", opt_level=0)
    fused.save_model_to_file(str(out / "model.onnx"))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
