"""Scores a fine-tuned model with Transformers, as the reference for Drover's scores."""

import collections
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.utils.mkldnn import to_mkldnn

LENGTH, OVERLAP, CANDIDATES, LONGEST_ANSWER = 384, 128, 20, 30


def load(name: str, model_class: Any, bf16: bool) -> tuple[Any, Any]:
    """Returns the tokenizer and the model.

    In fp32 the linear layers run on oneDNN. In bf16 the encoder runs under autocast, and the head
    stays in fp32.
    """
    model = model_class.from_pretrained(name).eval()
    if bf16:
        model.base_model.forward = torch.autocast("cpu", torch.bfloat16)(model.base_model.forward)
    for parent in [] if bf16 else list(model.modules()):
        for key, child in parent.named_children():
            if isinstance(child, torch.nn.Linear):
                setattr(parent, key, to_mkldnn(child))  # type: ignore[no-untyped-call]
    return transformers.AutoTokenizer.from_pretrained(name), model


def outputs(tokenizer: Any, model: Any, encoded: Any) -> Iterator[tuple[list[int], Any]]:
    """Runs the model on batches of similar length, and yields each batch's indices and output."""
    order = sorted(range(len(encoded["input_ids"])), key=lambda i: len(encoded["input_ids"][i]))
    for first in range(0, len(order), 8):
        rows = order[first : first + 8]
        batch = {key: [encoded[key][row] for row in rows] for key in tokenizer.model_input_names}
        with torch.no_grad():
            yield rows, model(**tokenizer.pad(batch, return_tensors="pt"))


def score_sentences(name: str, dev: Path, bf16: bool) -> dict[str, float]:
    tokenizer, model = load(name, transformers.AutoModelForSequenceClassification, bf16)
    lines = dev.read_text().splitlines()[1:]
    texts, labels = zip(*(line.split("\t") for line in lines), strict=True)
    correct = sum(
        int(labels[row]) == prediction
        for rows, output in outputs(tokenizer, model, tokenizer(list(texts)))
        for row, prediction in zip(rows, output.logits.argmax(1).tolist(), strict=True)
    )
    return {"accuracy": correct / len(labels)}


def cut_windows(tokenizer: Any, questions: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """Cuts each passage into overlapping windows that each begin with the question.

    The tokenizer's own overflow option is not used, because it drops a passage's tokens beyond
    `max_length`.
    """
    pairs = tokenizer(
        [question["question"] for question in questions],
        [question["context"] for question in questions],
        return_offsets_mapping=True,
        verbose=False,
    )
    windows: dict[str, list[Any]] = collections.defaultdict(list)
    for row, question in enumerate(questions):
        parts = pairs.sequence_ids(row)
        lists = {key: pairs[key][row] for key in pairs} | {"parts": parts}
        begin, end = parts.index(1), len(parts) - 1
        room = LENGTH - begin - 1
        for first in range(begin, max(begin + 1, end - OVERLAP), room - OVERLAP):
            windows["question"].append(question)
            for key, values in lists.items():
                windows[key].append(values[:begin] + values[first:end][:room] + values[end:])
    return windows


def answer(name: str, questions: list[dict[str, Any]], bf16: bool) -> dict[str, str]:
    """Returns the text of the best-scoring answer span for each question id."""
    tokenizer, model = load(name, transformers.AutoModelForQuestionAnswering, bf16)
    windows = cut_windows(tokenizer, questions)
    spans: dict[str, list[tuple[float, str]]] = collections.defaultdict(list)
    for rows, output in outputs(tokenizer, model, windows):
        for row, starts, ends in zip(rows, output.start_logits, output.end_logits, strict=True):
            question = windows["question"][row]
            parts, offsets = windows["parts"][row], windows["offset_mapping"][row]
            firsts, lasts = (
                x[: len(parts)].argsort(descending=True)[:CANDIDATES].tolist()
                for x in (starts, ends)
            )
            begin, end = starts.tolist(), ends.tolist()
            spans[question["id"]] += [
                (begin[i] + end[j], question["context"][offsets[i][0] : offsets[j][1]])
                for i in firsts
                for j in lasts
                if parts[i] == parts[j] == 1 and 0 <= j - i < LONGEST_ANSWER
            ]
    return {key: max(found, default=(0.0, ""))[1] for key, found in spans.items()}
