"""Tests that default lengths, class orders and metrics do not give misleading scores."""

import json
import shutil

import pytest
import torch
from finetuning import BRIEF, lines_of, results_in, run_in, with_head
from harness import Run, drover, drover_json
from invented_tasks import questions_of, squad_file, task_file, write_task
from saved_models import save, tiny_model


def write_table(path, rows):
    path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    return path


def always_first(folder, data, names, **sizes):
    """Saves a classifier whose logits are all equal, so that it always predicts its first class."""
    id2label = dict(enumerate(names))
    model = tiny_model("bert", 32, 1, "ForSequenceClassification", id2label=id2label, **sizes)
    with torch.no_grad():
        model.classifier.weight.zero_()
        model.classifier.bias.zero_()
    return save(model, folder, data)


def offered_length(folder):
    return json.loads((folder / "tokenizer_config.json").read_text())["model_max_length"]


@pytest.fixture(scope="module")
def short(tmp_path_factory, data):
    """Returns a run whose model has 64 positions, but was trained only at lengths 16 and 8."""
    phases = [{"steps": 1, "length": n, "global_batch": 4, "learning_rate": 0.01} for n in [16, 8]]
    run = Run(tmp_path_factory.mktemp("short") / "run", data, phases=phases)
    run.train()
    return run


def test_no_text_is_cut_that_the_model_could_read(tmp_path, data):
    source = save(tiny_model("bert", layers=1, positions=512), tmp_path / "source", data)
    train = write_table(tmp_path / "train.csv", [("de " * 130 + "ba", "a"), ("ko", "b")])
    dev = write_table(tmp_path / "dev.csv", [("de " * 140 + "ba", "a"), ("ko", "b")])
    out, task = tmp_path / "out", ["--task", "classify", "--dev", dev]
    said = drover("finetune", source, *task, "--train", train, "--out", out, *BRIEF).stderr
    assert "cut off to fit" not in said
    results = results_in(out)
    assert (results["cut_off"], results["shared_with_training"]) == (0, 1)
    assert 140 < results["length"] < offered_length(out) == 512

    bare = shutil.copytree(out, tmp_path / "bare", ignore=shutil.ignore_patterns("drover.json"))
    lines = drover("eval", out, bare, *task, "--json").stdout.splitlines()
    assert [json.loads(line)["length"] for line in lines] == [results["length"]] * 2


def test_a_model_offers_only_the_positions_that_were_trained(short, data):
    export = short.export()
    assert offered_length(export) == 16
    for model in [short.dir, export]:
        said = drover("eval", model, "--data", data, "--length", 17, code=2).stderr
        assert "trained on at most 16" in said
    assert "trained on at most 16" in drover("fill-mask", export, "[MASK] " * 15, code=2).stderr
    assert len(drover_json("fill-mask", export, "[MASK] " * 14)["blanks"]) == 14


def test_fine_tuning_adds_the_positions_that_its_examples_reach(tmp_path, short):
    train = write_table(tmp_path / "train.csv", [("de " * 20, "a"), ("ko", "b")])
    dev = write_table(tmp_path / "dev.csv", [("de " * 70, "a"), ("ko de", "b")])
    out, task = tmp_path / "out", ["--task", "classify", "--dev", dev]
    drover("finetune", short.dir, *task, "--train", train, "--out", out, *BRIEF)
    longest = len(drover("tokenize", "--tokenizer", out, input="de " * 20).stdout.split()) + 2
    assert offered_length(out) == results_in(out)["length"] == longest
    assert results_in(out)["cut_off"] == 1
    assert "trained on at most" in drover("eval", out, *task, "--length", 64, code=2).stderr


def test_classes_are_matched_by_name_or_refused(tmp_path, data):
    (tmp_path / "sst2").write_text("sentence\tlabel\nba\t1\nko\t1\nsu\t1\nde\t0\n")
    abbreviated = always_first(tmp_path / "abbreviated", data, ["POS", "NEG"])
    scores = drover_json("eval", abbreviated, "--task", "sst2", "--dev", tmp_path / "sst2")
    assert (scores["accuracy"], scores["positive_class"]) == (0.75, "POS")

    # Two of the four examples are labelled entailment.
    (tmp_path / "mnli").write_text(task_file("mnli", 4, 1))
    unnamed = always_first(tmp_path / "unnamed", data, ["LABEL_0", "LABEL_1", "LABEL_2"])
    command = ["eval", unnamed, "--task", "mnli", "--dev", tmp_path / "mnli"]
    assert "--class-order" in drover(*command, code=2).stderr
    order = "contradiction,neutral,entailment"
    assert drover_json(*command, "--class-order", order)["accuracy"] == 0.25

    out = tmp_path / "out"
    student = save(tiny_model("bert", layers=1), tmp_path / "student", data)
    command = ["finetune", student, *write_task(tmp_path, "mnli"), "--out", out, *BRIEF]
    command.append(f"distill.teacher={unnamed}")
    assert "--class-order" in drover(*command, code=2).stderr
    drover(*command, "--class-order", order)
    names = json.loads((out / "config.json").read_text())["id2label"]
    assert [names[str(i)] for i in range(3)] == order.split(",")
    assert run_in(out).saved_steps() == [2]


def test_f1_counts_a_class_that_is_never_given_and_examples_are_sampled(tmp_path, data):
    model = always_first(tmp_path / "model", data, ["ok", "fraud"])
    dev = write_table(tmp_path / "dev.csv", [("ba", "ok")] * 150 + [("ko", "fraud")] * 50)
    command = ["eval", model, "--task", "classify", "--dev", dev]
    assert drover_json(*command)["f1"] == pytest.approx((6 / 7 + 0) / 2)
    assert drover_json(*command, "--positive-class", "ok")["f1"] == pytest.approx(6 / 7)
    sampled = drover_json(*command, "--examples", 100)
    assert sampled["examples"] == 100
    assert 0.6 < sampled["accuracy"] < 0.9

    foreign = write_table(tmp_path / "foreign.csv", [("жук ёж", "ok")])
    said = drover("eval", model, "--task", "classify", "--dev", foreign, code=2).stderr
    assert "--max-unknown" in said


def test_squad2s_f1_is_of_the_answers_that_the_model_gives(tmp_path, data):
    model = with_head("bert", "squad2")
    # With zero weights, the no-answer score ties with every span, so the model always answers.
    with torch.no_grad():
        model.qa_outputs.weight.zero_()
    (tmp_path / "dev").write_text(squad_file(questions_of(9, 1, impossible=True)))
    flags = ["--task", "squad2", "--dev", tmp_path / "dev", "--predictions", tmp_path / "said"]
    scores = drover_json("eval", save(model, tmp_path / "model", data), *flags)
    assert all(line["prediction"] for line in lines_of(tmp_path / "said"))
    assert (scores["f1"], scores["best_f1"]) == (0, pytest.approx(1 / 3))


def test_tied_predictions_come_in_the_order_of_their_ids(tmp_path, data):
    model = tiny_model("bert", layers=1)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.zero_()
    (predictions,) = drover_json("fill-mask", save(model, tmp_path, data), "ba [MASK]")["blanks"]
    assert [prediction["id"] for prediction in predictions] == [0, 1, 2, 3, 4]
