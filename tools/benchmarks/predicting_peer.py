"""Classifies or embeds texts in fp32 with another library, as a peer of `drover predict`.

It takes its settings as JSON, and writes records like Drover's to the file that `out` names. It
prints the batch size, and the seconds from texts in memory to answers in memory.
"""

import json
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers

from benchmarks.hardware import THREADS

BATCH_SIZES = [4, 8, 16, 32, 64, 128]
TRIAL_TEXTS = 512

Answer = dict[str, Any]
Predictor = Callable[[list[str], int], list[Answer]]  # The second argument is the batch size.


def pipeline(model: Path, sort: bool) -> Predictor:
    """Returns Transformers' pipeline, which by itself batches the texts in their given order."""
    classify = transformers.pipeline("text-classification", str(model), device="cpu")

    def predict(texts: list[str], batch: int) -> list[Answer]:
        order = list(range(len(texts)))
        if sort:
            lengths = classify.tokenizer(texts, truncation=True, return_length=True)["length"]
            order.sort(key=lengths.__getitem__)
        found = classify([texts[row] for row in order], batch_size=batch, truncation=True)
        answers = [{"prediction": x["label"], "probability": x["score"]} for x in found]
        return [answers[place] for place in np.argsort(order)]

    return predict


def encode(model: Path) -> Predictor:
    """Returns sentence-transformers' encode, which sorts the texts by length."""
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(str(model), device="cpu")
    return lambda texts, batch: [{"prediction": x} for x in encoder.encode(texts, batch_size=batch)]


def onnx_runtime(folder: Path) -> Predictor:
    """Runs a folder from benchmarks/onnx_export.py, on batches of similar length."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    names = transformers.AutoConfig.from_pretrained(folder).id2label
    is_classifier = session.get_outputs()[0].name == "probabilities"

    def answer(output: Any) -> Answer:
        if is_classifier:
            return {"prediction": names[output.argmax()], "probability": output.max()}
        return {"prediction": output}

    def predict(texts: list[str], batch: int) -> list[Answer]:
        encoded = tokenizer(texts, truncation=True)["input_ids"]
        lengths = np.array([len(ids) for ids in encoded])
        order = np.argsort(lengths)
        answers: list[Answer] = []
        for rows in np.split(order, range(batch, len(order), batch)):
            mask = np.arange(lengths[rows].max()) < lengths[rows, None]
            ids = np.full(mask.shape, tokenizer.pad_token_id, np.int64)
            ids[mask] = np.concatenate([encoded[row] for row in rows])
            inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
            answers += map(answer, session.run(None, inputs)[0])
        return [answers[place] for place in np.argsort(order)]

    return predict


def best_batch_size(predict: Predictor, texts: list[str], is_sorted: bool) -> int:
    """Times each batch size on a sample of the texts.

    Sorting a small sample leaves more padding than sorting all texts does, which would favour small
    batches. So a peer that sorts gets a sample of medium lengths.
    """
    sample = texts[:TRIAL_TEXTS]
    if is_sorted:
        sample = sorted(texts, key=len)[max(0, len(texts) - TRIAL_TEXTS) // 2 :][:TRIAL_TEXTS]
    return min(BATCH_SIZES, key=lambda x: timeit.timeit(partial(predict, sample, x), number=1))


def main(settings: dict[str, Any]) -> None:
    torch.set_num_threads(THREADS)
    loaders: dict[str, Callable[[Path], Predictor]] = {
        "pipeline": partial(pipeline, sort=False),
        "sorted-pipeline": partial(pipeline, sort=True),
        "encode": encode,
        "onnx": onnx_runtime,
    }
    predict = loaders[settings["side"]](Path(settings["model"]))
    with Path(settings["input"]).open() as lines:
        texts = [json.loads(line)["text"] for line in lines]
    predict(texts[:64], 32)  # A library's first call sets up threads and kernels.
    batch = settings["batch"] or best_batch_size(predict, texts, settings["side"] != "pipeline")
    start = time.perf_counter()
    answers = predict(texts, batch)
    seconds = time.perf_counter() - start
    with Path(settings["out"]).open("w") as out:
        out.writelines(json.dumps(x, default=lambda array: array.tolist()) + "\n" for x in answers)
    print(json.dumps({"seconds": seconds, "batch": batch}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
