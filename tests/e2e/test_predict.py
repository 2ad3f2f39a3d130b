"""Tests how `drover predict` reads, writes, stops and goes on."""

import csv
import gzip
import json
import random
import signal
import subprocess
from pathlib import Path

import pytest
import transformers
from finetuning import lines_of, with_head
from harness import BIN, drover, drover_json
from invented_tasks import comma_separated, questions_of, sentence, squad_file, task_file
from saved_models import save, tiny_model
from waiting import wait_until

CLASSES = {"id2label": {0: "=a", 1: "b, c", 2: "d"}}
TEXTS = ["Ba ko, de li", 'su "me" ni', "ré ti mi ne"]


@pytest.fixture(scope="module")
def model(tmp_path_factory, data):
    classifier = tiny_model("bert", layers=2, head="ForSequenceClassification", noise=1, **CLASSES)
    return save(classifier, tmp_path_factory.mktemp("model"), data)


def predicted(model, *inputs):
    return list(
        map(json.loads, drover("predict", model, *inputs, "--out", "-").stdout.splitlines())
    )


def parquet_rows(path):
    rows = subprocess.check_output([BIN / "drover-parquet", path, "rows"], text=True)
    return [json.loads(row.replace(":binary", ":null")) for row in rows.splitlines()]


def test_every_format_gives_the_answers_of_transformers(tmp_path, model):
    table = comma_separated([["id", "Text"], *enumerate(TEXTS)])
    files = {
        "a.txt": "\n\n".join(TEXTS),
        "b.csv": "\ufeffReviews\n\n" + table,
        "c.tsv": "id\treview\n" + "".join(f"{i}\t{text}\n" for i, text in enumerate(TEXTS)),
        "d.csv": comma_separated([text] for text in TEXTS),
        "e.json": json.dumps(TEXTS, indent=1),
        "f.jsonl": "\n".join(json.dumps({"text": text}) for text in TEXTS),
        "g.txt": "<|endoftext|>\n".join(text + "\n" for text in TEXTS),
    }
    for name, contents in files.items():
        (tmp_path / name).write_text(contents)
    (tmp_path / "h.csv.gz").write_bytes(gzip.compress(table.encode()))
    subprocess.check_call([BIN / "tests/e2e/write_parquet", tmp_path / "f.jsonl", tmp_path / "i"])
    theirs = transformers.pipeline("text-classification", model=model)(TEXTS) * 9
    ours = predicted(model, tmp_path)
    assert [line["prediction"] for line in ours] == [answer["label"] for answer in theirs]
    assert [line["probability"] for line in ours] == pytest.approx(
        [answer["score"] for answer in theirs], abs=1e-4
    )


def test_every_record_keeps_its_fields_in_every_output(tmp_path, model):
    first = '{"id": 12345678901234567890123, "text": "ba ko", "meta": {"a": [1]}, "n": 1.50}'
    others = [{"id": 2, "text": None, "n": 2}, {"text": "=su()", "tags": ["x"], "note": "@a\nb"}]
    (tmp_path / "in.jsonl").write_text("\n".join([first, *map(json.dumps, others)]))
    for name in ["out.jsonl", "out.csv", "out.parquet"]:
        result = drover("predict", model, tmp_path / "in.jsonl", "--out", tmp_path / name)
        assert "1 of 3 records have no text" in result.stderr
    assert (tmp_path / "out.jsonl").read_text().startswith(first[:-1] + ',"prediction":')
    lines = lines_of(tmp_path / "out.jsonl")
    assert lines[1] == others[0] | {"prediction": None, "probability": None}

    table = list(csv.DictReader((tmp_path / "out.csv").open(newline="")))
    assert list(table[0]) == [
        "id",
        "text",
        "meta",
        "n",
        "tags",
        "note",
        "prediction",
        "probability",
    ]
    assert [table[2][key] for key in ["text", "tags", "note"]] == ["'=su()", '["x"]', "'@a\nb"]
    assert [row["prediction"].lstrip("'") or None for row in table] == [
        line["prediction"] for line in lines
    ]
    rows = parquet_rows(tmp_path / "out.parquet")
    assert [row["n"] for row in rows] == [1.5, 2, None]
    assert (rows[0]["meta"], rows[2]["tags"], rows[2]["text"]) == ('{"a":[1]}', ["x"], "=su()")
    assert [row["probability"] for row in rows] == [line["probability"] for line in lines]
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "in.jsonl",
        *["out.csv", "out.jsonl", "out.parquet"],
    ]


@pytest.mark.parametrize("name", ["in.parquet", "in.arrow"])
def test_parquet_keeps_the_types_of_its_columns(tmp_path, model, name):
    subprocess.check_call([BIN / "tests/e2e/write_parquet", "--types", tmp_path / name])
    drover("predict", model, tmp_path / name, "--out", tmp_path / "out.parquet")
    for before, after in zip(
        *map(parquet_rows, [tmp_path / name, tmp_path / "out.parquet"]), strict=True
    ):
        assert after.pop("prediction") in CLASSES["id2label"].values()
        del after["probability"]
        assert after == before
    schema = subprocess.check_output([BIN / "drover-parquet", tmp_path / "out.parquet", "schema"])
    assert b"day: date32" in schema
    assert b"answers: list<" in schema


@pytest.mark.parametrize("name", ["in.parquet", "in.arrow"])
def test_parquet_keeps_its_values_in_jsonl_and_csv(tmp_path, model, name):
    subprocess.check_call([BIN / "tests/e2e/write_parquet", "--types", tmp_path / name])
    for out in ["out.jsonl", "out.csv"]:
        drover("predict", model, tmp_path / name, "--out", tmp_path / out)
    records = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    answers = [{"text": "ba", "answer_start": 0}, None, {"text": "de", "answer_start": 4}]
    expected = {
        "decimal_in_int32": ["4.25", "-0.50"],
        "hash": ["YWI=", "Y2Q="],
        "image": [{"bytes": "iVBORw=="}, {"bytes": "YQA="}],
        "answers": [answers, None],
        "tags": [[{"key": "a", "value": 1}, {"key": "b", "value": 2}], []],
        "grid": [[[1.5, None], [], ["-Infinity"]], [None]],
    }
    assert {key: [record[key] for record in records] for key in expected} == expected
    with (tmp_path / "out.csv").open(newline="") as table:
        first, second = csv.DictReader(table)
    assert json.loads(first["answers"]) == answers
    assert second["decimal_in_int32"] == "-0.50"


def test_a_malformed_value_is_copied_or_refused(tmp_path, model):
    source = tmp_path / "in.jsonl"
    source.write_text('{"text": "ba ko", "n": [1, tru]}\n')
    drover("predict", model, source, "--out", tmp_path / "out.jsonl")
    assert "[1, tru]" in (tmp_path / "out.jsonl").read_text()
    said = drover("predict", model, source, "--out", tmp_path / "out.csv", code=2).stderr
    assert 'in.jsonl:1: the field "n" is not valid JSON' in said
    assert not (tmp_path / "out.csv").exists()


def test_a_stopped_run_goes_on_with_other_workers_and_replaces_nothing(tmp_path, model):
    generator, out, whole = random.Random(1), tmp_path / "out.jsonl", tmp_path / "whole.jsonl"
    texts = tmp_path / "texts.txt"
    texts.write_text("".join(sentence(generator, longest=40) + "\n" for _ in range(20_000)))
    command = ["predict", model, texts, "--out"]
    for how, code in [(signal.SIGINT, 75), (signal.SIGKILL, -9)]:
        saved = len(list(tmp_path.glob("out.jsonl.partial/*.answers")))
        with subprocess.Popen([BIN / "drover", *command, out]) as process:
            wait_until(
                lambda saved=saved: len(list(tmp_path.glob("*.partial/*.answers"))) > saved, "work"
            )
            process.send_signal(signal.SIGSTOP)
            assert "another drover predict" in drover(*command, out, code=2).stderr
            process.send_signal(how)
            process.send_signal(signal.SIGCONT)
        assert (process.returncode, out.exists()) == (code, False)
    assert "have their answers already" in drover(*command, out, "--workers", 2).stderr
    drover(*command, whole)
    assert out.read_bytes() == whole.read_bytes()
    assert not list(tmp_path.glob("*.partial"))

    drover(*command, out, "--length", 8, code=2)
    out.write_text("mine")
    assert "replaces nothing" in drover(*command, out, code=2).stderr
    assert out.read_text() == "mine"


def test_bad_input_is_refused_before_any_work(tmp_path, data, model):
    def refusal(contents, *flags, name="in.jsonl", used=model):
        (tmp_path / name).write_text(contents)
        arguments = [used, tmp_path / name, "--out", tmp_path / "out.csv", *flags]
        message = drover("predict", *arguments, code=2).stderr
        assert not list(tmp_path.glob("out.*"))
        return message

    assert "in.jsonl:2: text is" in refusal('{"text": "ba"}\n{"text": {"a": 1}}')
    assert "--key-prefix" in refusal('{"text": "ba", "prediction": 1}')
    assert "--text-column" in refusal('{"a": "ba", "b": "ko"}')
    assert "--no-header" in refusal("ba ko\nsu\n", name="in.csv")
    assert "--no-header" in refusal("Timestamp,Ba ko su?\n2024/01/02,De li me.\n", name="in.csv")
    assert "--text-column" in refusal("id,stars\n1,5\n", name="in.csv")
    assert "has no texts" in refusal("\n", name="in.txt")
    assert "only 64 positions" in refusal("ba", "--length", 65, name="in.txt")
    bare = save(tiny_model("bert", layers=1), tmp_path / "bare", data)
    assert "drover finetune" in refusal("ba", name="in.txt", used=bare)
    assert len(drover_json("predict", bare, "--task", "embed", "--text", "ba")["prediction"]) == 32
    assert (
        "drover predict"
        in drover(
            "eval",
            model,
            "--task",
            "classify",
            "--dev",
            tmp_path / "in.jsonl",
            "--text-column",
            "a",
            "--label-column",
            "c",
            code=2,
        ).stderr
    )


@pytest.mark.parametrize("task", ["mnli", "squad2", "swag", "race"])
def test_pairs_questions_and_choices_get_the_answers_that_eval_gives(tmp_path, data, task):
    source = save(with_head("bert", task.replace("race", "swag")), tmp_path / "model", data)
    dev = tmp_path / "dev"
    dev.write_text(squad_file(questions_of(9, 1)) if task == "squad2" else task_file(task, 9, 1))
    drover("eval", source, "--task", task, "--dev", dev, "--predictions", tmp_path / "scored")
    ours = predicted(source, dev, *(["--task", task] if task != "mnli" else []))
    assert [line["prediction"] for line in ours] == [
        line["prediction"] for line in lines_of(tmp_path / "scored")
    ]
    if task == "squad2":
        answered = [line for line in ours if line["prediction"]]
        assert answered
        assert all(a["context"][a["start"] : a["end"]] == a["prediction"] for a in answered)


def test_texts_are_answered_on_the_terminal(model):
    theirs = transformers.pipeline("text-classification", model=model)(TEXTS[:2])
    printed = drover("predict", model, "--text", TEXTS[0], "--text", TEXTS[1]).stdout
    assert [line.rsplit(" (", 1)[0] for line in printed.splitlines()] == [
        a["label"] for a in theirs
    ]


def test_a_first_record_may_lack_the_text(tmp_path, model):
    (tmp_path / "in.jsonl").write_text('{"id": 1}\n{"id": 2, "text": "ba"}')
    first, second = predicted(model, tmp_path / "in.jsonl")
    assert first == {"id": 1, "prediction": None, "probability": None}
    assert second["probability"] > 0


def test_each_question_on_an_article_is_a_record(tmp_path, data):
    source = save(with_head("bert", "swag"), tmp_path / "model", data)
    options = [["ba", "ko", "su", "de"], ["li", "me", "ni", "re"]]
    article = {"article": "ti mi", "questions": ["ba _", "ko _"], "options": options}
    (tmp_path / "in.json").write_text(json.dumps(article))
    lines = predicted(source, tmp_path / "in.json", "--task", "race")
    assert [(line["question"], line["options"]) for line in lines] == [
        ("ba _", options[0]),
        ("ko _", options[1]),
    ]


def test_a_full_disk_on_the_standard_output_is_a_failure(tmp_path, model):
    (tmp_path / "in.txt").write_text("ba ko\n")
    command = [BIN / "drover", "predict", model, tmp_path / "in.txt", "--out", "-"]
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert result.returncode != 0
    assert b"cannot write the standard output" in result.stderr


def test_tables_keep_their_empty_texts_and_their_numbers(tmp_path, model):
    (tmp_path / "a.csv").write_text('text\nba ko\n""\nsu\n')
    assert [line["text"] for line in predicted(model, tmp_path / "a.csv")] == ["ba ko", "", "su"]
    (tmp_path / "b.csv").write_text("ID;Review Words;Change\n1;ba ko su;-1,5\n2;de li me;-1+1\n")
    drover("predict", model, tmp_path / "b.csv", "--out", tmp_path / "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").open(newline=""))
    assert [row["Change"] for row in rows] == ["-1,5", "'-1+1"]


def test_a_table_of_words_is_tagged_by_sentence(tmp_path, data):
    tagger = tiny_model("bert", layers=1, head="ForTokenClassification")
    (tmp_path / "in.csv").write_text("sentence_id,word\n1,ba\n1,ko\n2,su\n")
    lines = predicted(save(tagger, tmp_path / "model", data), tmp_path / "in.csv")
    assert [line["text"] for line in lines] == ["ba ko", "su"]
