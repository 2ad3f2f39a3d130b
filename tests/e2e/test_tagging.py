"""Tests `--task tokens` against Transformers and seqeval."""

import json
import random

import pytest
import torch
import transformers
from finetuning import FAMILIES, SMALL, lines_of, one_step, results_in
from harness import drover, drover_json
from invented_tasks import ENTITIES, FILLER, tagged_sentences
from reference import assert_gradients_match, gradients_by_our_names, load_export
from saved_models import save, tiny_model
from seqeval import metrics
from torch.nn import functional

TAGS = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]


def write_conll(path, sentences):
    lines = ("".join(f"{w} {t}\n" for w, t in zip(*s, strict=True)) + "\n" for s in sentences)
    path.write_text("".join(lines))
    return path


def tagger(family, tags=TAGS, **sizes):
    labels = {"id2label": dict(enumerate(tags))}
    return tiny_model(family, layers=2, head="ForTokenClassification", **labels, **sizes)


def word_logits(model, tokenizer, words):
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    firsts = [inputs.word_to_tokens(word).start for word in range(len(words))]
    return model(inputs.input_ids).logits[0, firsts]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_loss_and_gradients_match_transformers(tmp_path, data, family):
    """One family also has a teacher and weights for its classes."""
    model, sentences = tagger(family), list(tagged_sentences(6, 1))
    source = save(model, tmp_path / "source", data)
    flags = ["--task", "tokens", "--train", write_conll(tmp_path / "train", sentences)]
    flags += ["--dev", write_conll(tmp_path / "dev", tagged_sentences(2, 2))]
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    logits = torch.cat([word_logits(model, tokenizer, words) for words, _ in sentences])
    labels = torch.tensor([TAGS.index(tag) for _, tags in sentences for tag in tags])
    loss = functional.cross_entropy(logits, labels)
    if family == "bert":
        teacher, weights = tagger("distilbert", width=24), [0.5, 2, 1, 3, 4]
        flags += [f"distill.teacher={save(teacher, tmp_path / 'teacher', data)}"]
        flags += [f"objective.class_weights={weights}"]
        taught = torch.cat([word_logits(teacher, tokenizer, words) for words, _ in sentences])
        soft = [(x / 2).log_softmax(1) for x in [logits, taught.detach()]]
        loss = functional.cross_entropy(logits, labels, torch.tensor(weights), reduction="none")
        loss = loss.mean() / 2 + 2 * functional.kl_div(
            *soft, reduction="batchmean", log_target=True
        )
    run = one_step(tmp_path, source, family, *flags)
    loss.backward()
    assert run.column("loss") == [pytest.approx(loss.item(), rel=1e-5)]
    assert_gradients_match(run, gradients_by_our_names(model))


@pytest.mark.parametrize("tags", [TAGS, [*TAGS, "E-LOC", "S-LOC", "E-PER", "S-PER"]], ids=len)
def test_scores_equal_seqevals_on_any_sequence_of_tags(tmp_path, data, tags):
    """The model is untrained and the labels are random, so both break every rule of a scheme."""
    model, generator = tagger("bert", tags, noise=0.3), random.Random(1)
    source = save(model, tmp_path / "model", data)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    texts = [generator.choices([*FILLER, "bakosu"], k=generator.randint(1, 9)) for _ in range(150)]
    said = [[tags[i] for i in word_logits(model, tokenizer, w).argmax(1)] for w in texts]
    right = [[generator.choice([t] * 5 + [generator.choice(tags)]) for t in row] for row in said]
    dev = write_conll(tmp_path / "dev", zip(texts, right, strict=True))
    ours = drover_json("eval", source, "--task", "tokens", "--dev", dev)

    report = metrics.classification_report(right, said, output_dict=True, zero_division=0)
    assert 0.2 < ours["f1"] < 0.9
    for name, scores in [("micro avg", ours), *ours["by_class"].items()]:
        expected = [report[name][key] for key in ["precision", "recall", "f1-score"]]
        assert [scores[key] for key in ["precision", "recall", "f1"]] == pytest.approx(expected)
    assert {k: v["support"] for k, v in ours["by_class"].items()} == {
        kind: report[kind]["support"] for kind in ENTITIES
    }


def test_entities_are_learned_and_found_in_a_text_of_many_windows(tmp_path, data):
    source = save(tiny_model("bert", 64, 1, noise=0.02), tmp_path / "source", data)
    train, out = write_conll(tmp_path / "train", tagged_sentences(120, 1, 12)), tmp_path / "out"
    settings = "phases.0={steps: 150, global_batch: 16, learning_rate: 0.003, length: 16}"
    arguments = ["--task", "tokens", "--train", train, "--out", out, settings, *SMALL]
    printed = drover("finetune", source, *arguments).stdout
    results = results_in(out)
    assert (results["examples"], results["cut_off"]) == (12, 0)
    assert results["f1"] > 0.95
    assert "support" in printed
    assert list(load_export(out).config.id2label.values()) == TAGS
    assert "/B-" in drover("inspect", out / "data").stdout

    text, expected = "", []
    for word, tag in zip(*next(tagged_sentences(1, 3, 60)), strict=True):
        text += " né\n " if tag == "O" and word == "ne" else " "
        if tag.startswith("B"):
            expected.append({"type": tag[2:], "start": len(text)})
        text += word
        if tag != "O":
            expected[-1] |= {"end": len(text), "text": text[expected[-1]["start"] :]}
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": text}))
    drover("predict", out, tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl", "--length", 16)
    found = lines_of(tmp_path / "out.jsonl")[0]["prediction"]
    assert [{key: entity[key] for key in expected[0]} for entity in found] == expected

    bracketed = "[de] Bako su, li [me]"
    entities = drover_json("predict", out, "--text", bracketed)["prediction"]
    assert all(bracketed[e["start"] : e["end"]] == e["text"] for e in entities)
    assert 5 in [entity["start"] for entity in entities]

    pipeline = transformers.pipeline("ner", model=out, aggregation_strategy="first")
    # The pipeline misses the start of a word whose first token is only a space, so none is.
    short = "me Bako su me Kosu me"
    ours = [
        (e["type"], e["end"]) for e in drover_json("predict", out, "--text", short)["prediction"]
    ]
    assert ours
    assert [(e["entity_group"], e["end"]) for e in pipeline(short)] == ours
