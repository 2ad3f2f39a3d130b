"""Compares `drover predict` on released models with their own Python libraries."""

import json

import numpy as np
import pytest
import torch
import transformers
from harness import drover
from sentence_transformers import CrossEncoder, SentenceTransformer

TEXTS = [
    "Ada Lovelace met Charles Babbage in London, in 1833.",
    "Zoë Müller-Schäfer flew from São Paulo to the U.N. 🙂 for Siemens AG.",
    "what a dull, endless film",
    "The Seine flows through Paris. " * 50,
]


def predict(tmp_path, name, records):
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    printed = drover("predict", name, tmp_path / "in.jsonl", "--out", "-").stdout
    return [json.loads(line) for line in printed.splitlines()]


def test_entities_are_those_of_the_pipeline(tmp_path):
    name = "dslim/bert-base-NER"
    theirs = transformers.pipeline("ner", model=name, aggregation_strategy="first")(TEXTS)
    ours = predict(tmp_path, name, [{"text": text} for text in TEXTS])
    assert len(theirs[1]) >= 4
    for line, entities in zip(ours, theirs, strict=True):
        assert [list(entity.values()) for entity in line["prediction"]] == [
            [
                *(e[key] for key in ["entity_group", "start", "end"]),
                line["text"][e["start"] : e["end"]],
                pytest.approx(e["score"], abs=1e-4),
            ]
            for e in entities
        ]


def test_classes_are_those_of_the_pipeline(tmp_path):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    theirs = transformers.pipeline("text-classification", model=name)(TEXTS)
    ours = predict(tmp_path, name, [{"text": text} for text in TEXTS])
    assert [(line["prediction"], line["probability"]) for line in ours] == [
        (answer["label"], pytest.approx(answer["score"], abs=1e-4)) for answer in theirs
    ]


def test_answers_are_the_spans_that_transformers_scores_highest(tmp_path):
    name = "distilbert/distilbert-base-cased-distilled-squad"
    questions = ["Whom did Ada Lovelace meet?", "Where did she fly from?"]
    records = [{"question": q, "context": c} for q, c in zip(questions, TEXTS, strict=False)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(name)
    for line in predict(tmp_path, name, records):
        inputs = tokenizer(line["question"], line["context"], return_tensors="pt")
        with torch.no_grad():
            output = model(inputs.input_ids)
        outside = torch.tensor([i > 0 and s != 1 for i, s in enumerate(inputs.sequence_ids())])
        first, last = (x[0].masked_fill(outside, -1e9).softmax(0).max(0) for x in output[:2])
        span = [inputs.token_to_chars(first.indices).start, inputs.token_to_chars(last.indices).end]
        assert [line["start"], line["end"]] == span
        assert line["prediction"] == line["context"][slice(*span)]
        assert line["probability"] == pytest.approx((first.values * last.values).item(), abs=1e-4)


@pytest.mark.parametrize("name", ["sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"])
def test_embeddings_are_those_of_sentence_transformers(tmp_path, name):
    ours = predict(tmp_path, name, [{"text": text} for text in TEXTS])
    theirs = SentenceTransformer(name).encode(TEXTS)
    assert np.abs([line["prediction"] for line in ours] - theirs).max() < 1e-5


def test_a_cross_encoder_reranks_as_in_sentence_transformers(tmp_path):
    name, query = "cross-encoder/ms-marco-MiniLM-L6-v2", "which river is in paris"
    ours = predict(tmp_path, name, [{"query": query, "passage": text} for text in TEXTS])
    theirs = CrossEncoder(name).predict([(query, text) for text in TEXTS])
    assert [line["prediction"] for line in ours] == pytest.approx(theirs.tolist(), abs=1e-3)
    assert theirs.argmax() == 3
