"""Reads SQuAD files and computes exact match and F1, independently of Drover's own scorer."""

import collections
import gzip
import json
import re
import string
from pathlib import Path
from typing import Any

NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def read_questions(path: Path) -> list[dict[str, Any]]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [
        question | {"context": paragraph["context"]}
        for article in json.loads(data)["data"]
        for paragraph in article["paragraphs"]
        for question in paragraph["qas"]
    ]


def _words(text: str) -> list[str]:
    bare = text.lower().translate(NO_PUNCTUATION)
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


def _f1(prediction: list[str], gold: list[str]) -> float:
    if not prediction or not gold:
        return float(prediction == gold)
    shared = (collections.Counter(prediction) & collections.Counter(gold)).total()
    return 2 * shared / (len(prediction) + len(gold))


def score_answers(questions: list[dict[str, Any]], answers: dict[str, str]) -> dict[str, float]:
    exact = f1 = 0.0
    for question in questions:
        prediction = _words(answers[question["id"]])
        golds = [gold for given in question["answers"] if (gold := _words(given["text"]))] or [[]]
        exact += prediction in golds
        f1 += max(_f1(prediction, gold) for gold in golds)
    return {"exact_match": exact / len(questions), "f1": f1 / len(questions)}
