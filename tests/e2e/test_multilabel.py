"""Tests `--task multilabel` against Transformers and scikit-learn."""

import pytest
import torch
import transformers
from finetuning import FAMILIES, SMALL, lines_of, one_step, results_in
from harness import drover, drover_json
from invented_tasks import CUES, multilabel_rows, write_jsonl
from reference import assert_gradients_match, gradients_by_our_names, load_export
from saved_models import save, tiny_model
from sklearn import metrics
from torch.nn import functional


def indicators(lists, classes=CUES):
    return torch.tensor([[float(name in names) for name in classes] for names in lists])


def labeller(family, classes=CUES, **sizes):
    settings = {"id2label": dict(enumerate(classes)), "problem_type": "multi_label_classification"}
    return tiny_model(family, layers=2, head="ForSequenceClassification", **settings, **sizes)


def logits_of(model, tokenizer, rows):
    inputs = (tokenizer(row["text"], return_tensors="pt").input_ids for row in rows)
    return torch.cat([model(ids).logits for ids in inputs])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_loss_and_gradients_match_transformers(tmp_path, data, family):
    """One family also has a teacher and weights for its classes."""
    model, rows = labeller(family), multilabel_rows(6, 1)
    source = save(model, tmp_path / "source", data)
    flags = ["--task", "multilabel", "--train", write_jsonl(tmp_path / "train", rows)]
    flags += ["--dev", write_jsonl(tmp_path / "dev", multilabel_rows(2, 2))]
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    logits, labels = logits_of(model, tokenizer, rows), indicators(r["labels"] for r in rows)
    entropy = functional.binary_cross_entropy_with_logits
    loss = entropy(logits, labels)
    if family == "bert":
        teacher, weights = labeller("distilbert", width=24), [0.5, 2, 3]
        flags += [f"distill.teacher={save(teacher, tmp_path / 'teacher', data)}"]
        flags += [f"objective.class_weights={weights}"]
        taught = logits_of(teacher, tokenizer, rows).detach() / 2
        gap = entropy(logits / 2, taught.sigmoid()) - entropy(taught, taught.sigmoid())
        loss = entropy(logits, labels, pos_weight=torch.tensor(weights)) / 2 + 2 * gap
    run = one_step(tmp_path, source, family, *flags)
    loss.backward()
    assert run.column("loss") == [pytest.approx(loss.item(), rel=1e-5)]
    assert_gradients_match(run, gradients_by_our_names(model))


def test_scores_equal_scikit_learns(tmp_path, data):
    """The model is untrained, and has a class that the dev set lacks."""
    classes, rows = [*CUES, "unused"], multilabel_rows(200, 3)
    model = labeller("bert", classes, noise=1)
    source = save(model, tmp_path / "model", data)
    flags = ["--task", "multilabel", "--dev", write_jsonl(tmp_path / "dev", rows)]
    ours = drover_json("eval", source, *flags)
    said = logits_of(model, transformers.AutoTokenizer.from_pretrained(source), rows) > 0
    right = indicators((row["labels"] for row in rows), classes)
    assert 0 < ours["macro_f1"] != ours["micro_f1"]
    for mean in ["micro", "macro"]:
        expected = metrics.f1_score(right, said, average=mean, zero_division=0)
        assert ours[f"{mean}_f1"] == pytest.approx(expected)
    assert ours["subset_accuracy"] == pytest.approx(metrics.accuracy_score(right, said))
    by_class = metrics.f1_score(right, said, average=None, zero_division=0)
    assert [ours["by_class"][name]["f1"] for name in CUES] == pytest.approx(by_class[:3])


def test_labels_are_learned_and_the_export_predicts_the_same(tmp_path, data):
    source = save(tiny_model("distilbert", 64, 1, noise=0.02), tmp_path / "source", data)
    rows, out = multilabel_rows(30, 2), tmp_path / "out"
    flags = ["--train", write_jsonl(tmp_path / "train", multilabel_rows(120, 1)), "--out", out]
    flags += ["--dev", write_jsonl(tmp_path / "dev", rows), "--task", "multilabel"]
    drover("finetune", source, *flags, *SMALL, "phases.0={steps: 200, learning_rate: 0.003}")
    assert results_in(out)["micro_f1"] > 0.95
    model = load_export(out)
    assert model.config.problem_type == "multi_label_classification"

    drover("predict", out, tmp_path / "dev", "--out", tmp_path / "all.jsonl", "--threshold", 0)
    theirs = logits_of(model, transformers.AutoTokenizer.from_pretrained(out), rows).sigmoid()
    lines = lines_of(tmp_path / "all.jsonl")
    assert all(line["prediction"] == CUES for line in lines)
    assert torch.allclose(torch.tensor([line["probability"] for line in lines]), theirs, atol=1e-4)


def test_a_new_head_starts_as_large_as_in_transformers(tmp_path, data):
    source = save(tiny_model("bert", 512, 1), tmp_path / "source", data)
    flags = [
        "--task",
        "multilabel",
        "--train",
        write_jsonl(tmp_path / "train", multilabel_rows(20, 1)),
    ]
    run = one_step(tmp_path, source, "bert", *flags, "phases.0.learning_rate=1e-9")
    assert run.tensors("weights")["task.output.weight"].std() == pytest.approx(0.02, rel=0.05)
