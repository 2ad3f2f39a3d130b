"""Tests that `finetune` and `eval` read the labels of a file alike, and report what they change."""

import json
import subprocess

from finetuning import BRIEF, lines_of, results_in, with_head
from harness import BIN, drover, drover_json
from saved_models import save, tiny_model


def test_a_dev_set_is_read_with_the_classes_that_the_model_was_trained_on(tmp_path, data):
    """In the dev set, -1 is too rare to be told from a missing label without the model."""
    train = ["Flocks,", ",", "text,label", "ba,-1", "ko,0", "su,1", "de,NA", "li,", "Total,0"]
    (tmp_path / "train.csv").write_text("\n".join(train))
    (tmp_path / "dev.csv").write_text("text,label\nba ba,-1\n" + "ko ko,0\nsu su,1\n" * 5)
    model = save(tiny_model("bert", layers=1), tmp_path / "model", data)
    flags = ["--task", "classify", "--dev", tmp_path / "dev.csv"]
    out = tmp_path / "out"
    said = drover(
        "finetune", model, *flags, "--train", tmp_path / "train.csv", "--out", out, *BRIEF
    )
    assert "lines above the header: 1; rows without a label: 2; totals rows: 1" in said.stderr
    assert '3 classes: "-1" (1), "0" (1), "1" (1)' in said.stderr
    assert results_in(out)["examples"] == drover_json("eval", out, *flags)["examples"] == 11
    assert drover_json("eval", out, *flags, "--missing-label", "-1")["examples"] == 10


def test_the_class_names_in_a_parquet_file_are_matched_to_the_models(tmp_path, data):
    features = {"Label": {"_type": "ClassLabel", "names": ["ram", "ewe"]}}
    rows = [{"text": "ba", "Label": label} for label in [0, -1, 1]]
    (tmp_path / "rows").write_text("\n".join(map(json.dumps, rows)))
    write = [BIN / "tests/e2e/write_parquet", tmp_path / "rows", tmp_path / "dev.parquet"]
    subprocess.check_call([*write, json.dumps({"info": {"features": features}})])
    model = tiny_model("bert", 32, 1, "ForSequenceClassification", id2label={0: "ewe", 1: "ram"})
    flags = ["--dev", tmp_path / "dev.parquet", "--predictions", tmp_path / "said"]
    said = drover("eval", save(model, tmp_path / "model", data), "--task", "classify", *flags)
    assert "rows without a label: 1" in said.stderr
    assert [line["label"] for line in lines_of(tmp_path / "said")] == ["ram", "ewe"]


def test_moved_and_absent_answers_are_counted(tmp_path, data):
    questions = [
        {
            "question": "li",
            "context": "de me ba",
            "answers": [{"text": text, "answer_start": start}],
        }
        for text, start in [("ba", 6), ("ba", 2), ("me", 4), ("ko", 0)]
    ]
    (tmp_path / "dev.json").write_text(json.dumps(questions))
    model = save(with_head("bert", "squad2"), tmp_path / "model", data)
    said = drover("eval", model, "--task", "squad", "--dev", tmp_path / "dev.json").stderr
    assert "questions whose answer is not in the passage: 1" in said
    assert "to their nearest occurrence: 2, by up to 4 characters" in said
    assert "dev.json: 3 examples" in said
