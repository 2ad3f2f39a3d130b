"""Tests holding out a dev set, keeping the best epoch, weighting classes and scores by class."""

import collections
import json
import random

import numpy as np
import pytest
import yaml
from finetuning import BRIEF, SMALL, lines_of, results_in, run_in
from harness import drover, drover_json, snapshot
from invented_tasks import comma_separated, sentence, write_task
from saved_models import save, tiny_model
from sklearn import metrics
from sklearn.utils.class_weight import compute_class_weight


@pytest.fixture(scope="module")
def source(tmp_path_factory, data):
    model = tiny_model("bert", 64, 1, noise=0.02)
    return save(model, tmp_path_factory.mktemp("source"), data)


def test_without_dev_a_part_is_held_out_and_scored_by_class(tmp_path, source):
    generator, out = random.Random(1), tmp_path / "out"
    texts = {sentence(generator, longest=9) for _ in range(200)}
    rows = [[text, generator.choice("aaabbc")] for text in sorted(texts)]
    (tmp_path / "all.csv").write_text(comma_separated([["text", "label"], *rows, *rows]))
    flags = ["--task", "classify", "--train", tmp_path / "all.csv", "--out", out, *SMALL]
    flags += ["--weight-classes", "phases.0.learning_rate=0.003"]
    printed = drover("finetune", source, *flags)
    results, lines = results_in(out), lines_of(out / "predictions.jsonl")
    assert results["examples"] == pytest.approx(len(rows) / 5, abs=2)
    assert results["shared_with_training"] == 0
    assert f"{results['examples']} of those are held out" in printed.stderr

    right, said = ([line[key] for line in lines] for key in ["label", "prediction"])
    report = metrics.classification_report(right, said, output_dict=True, zero_division=0)
    for name, scores in results["by_class"].items():
        assert list(scores.values()) == pytest.approx(list(report[name].values()))
    wrong = collections.Counter(p for p in zip(right, said, strict=True) if p[0] != p[1])
    assert {(c["label"], c["prediction"]): c["count"] for c in results["confusions"]} == wrong
    first = results["confusions"][0]
    assert f"{max(wrong.values())}  {first['label']} -> {first['prediction']}" in printed.stdout

    held = {item["text"] for item in json.loads((out / "data/dev.json").read_text())["items"]}
    trained = [label for text, label in rows if text not in held]
    expected = compute_class_weight("balanced", classes=np.array(list("abc")), y=trained)
    job = yaml.safe_load((out / "run/job.yaml").read_text())
    assert job["objective"]["class_weights"] == pytest.approx(expected, abs=1e-4)


def test_the_best_epoch_is_the_result(tmp_path, source):
    """The dev set's labels are swapped, so its score falls as the model learns."""
    flags, out = write_task(tmp_path, "sst2"), tmp_path / "out"
    dev = tmp_path / "dev"
    dev.write_text(dev.read_text().translate(str.maketrans("01", "10")))
    flags += ["--out", out, "--epochs", 8, *SMALL]
    flags += ["phases.0.global_batch=8", "phases.0.learning_rate=0.002", "phases.0.warmup_steps=90"]
    refusal = drover("finetune", source, *flags, "--keep-best", "loss", code=2).stderr
    assert "must be one of: accuracy, f1, matthews" in refusal
    drover("finetune", source, *flags, "--keep-best", "accuracy")
    results = results_in(out)
    scores = {candidate["step"]: candidate["accuracy"] for candidate in results["best_of"]}
    assert list(scores) == run_in(out).saved_steps() == list(range(12, 97, 12))
    assert results["accuracy"] == scores[results["best_step"]] == max(scores.values()) > scores[96]
    again = drover_json("eval", out, "--task", "sst2", "--dev", dev)
    assert again["accuracy"] == results["accuracy"]

    before = snapshot(out)
    assert "already has" in drover("finetune", source, *flags, "--keep-best", "accuracy").stderr
    drover("finetune", source, *flags, "--keep-best", "f1", code=2)
    assert snapshot(out) == before


def test_a_task_without_classes_refuses_weights(tmp_path, source):
    flags = [*write_task(tmp_path, "stsb"), "--out", tmp_path / "out", *BRIEF, "--weight-classes"]
    assert "goes with a task of classes" in drover("finetune", source, *flags, code=2).stderr
