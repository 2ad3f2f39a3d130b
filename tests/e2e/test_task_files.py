"""Tests reading labelled examples for fine-tuning, and the errors for bad files and flags."""

import json
import subprocess

import pytest
from finetuning import BRIEF, results_in, with_head
from harness import BIN, drover, drover_json, real_data
from invented_tasks import rows_of, task_file, write_task
from saved_models import save, tiny_model

QUESTION = {"question": "a", "context": "de ko", "answers": [{"text": "ba", "answer_start": 2}]}


@pytest.fixture(scope="module")
def bert(tmp_path_factory, data):
    return save(tiny_model("bert", layers=2), tmp_path_factory.mktemp("bert"), data)


@pytest.mark.parametrize(
    ("task", "file", "count"),
    [
        ("cola", "CoLA/dev.tsv", 1043),
        ("sst2", "SST-2/dev.tsv", 872),
        ("mrpc", "MRPC/dev.tsv", 408),
        ("stsb", "STS-B/dev.tsv", 1500),
        ("rte", "RTE/dev.tsv", 277),
        ("rte", "RTE/validation.parquet", 277),
        ("mnli", "MNLI/clues_mnli_test.jsonl", 210),
        ("squad", "SQuAD/xquad.en.json", 1190),
        ("swag", "SWAG/sample.csv", 11),
        ("swag", "SWAG/sample.jsonl", 10),
    ],
)
def test_the_published_files_are_read_whole(tmp_path, data, task, file, count):
    flags = ["--task", task, "--dev", real_data(f"finetune/{file}"), "--max-unknown", 1]
    if task == "mnli":  # The file is CLUES's sample of MNLI, which has columns of its own.
        flags += ["--text-column=context.0", "--pair-column=context.1", "--label-column=answer.0"]
    like = {"stsb": "stsb", "mnli": "mnli", "squad": "squad2", "swag": "swag"}.get(task)
    model = (
        with_head("bert", like) if like else tiny_model("bert", head="ForSequenceClassification")
    )
    assert drover_json("eval", save(model, tmp_path / "m", data), *flags)["examples"] == count


def test_any_format_gives_the_same_examples_and_long_texts_are_counted(tmp_path, bert):
    records = [{"body": text, "mood": label} for text, _, label in rows_of("classify", 9, 1)]
    records[4]["body"] = "de li " * 100
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    subprocess.check_call([BIN / "tests/e2e/write_parquet", tmp_path / "a.jsonl", tmp_path / "b"])
    table = "".join(f"{r['mood']}\t{r['body']}\r\n" for r in records)
    (tmp_path / "c.tsv").write_text("mood\tbody\r\n" + table, encoding="utf-16")
    (tmp_path / "dev").write_text("\n".join(map(json.dumps, records[3:6])))
    shards = set()
    for name in ["a.jsonl", "b", "c.tsv"]:
        flags = ["--train", tmp_path / name, "--dev", tmp_path / "dev", "--label-column", "mood"]
        out = tmp_path / f"{name}-out"
        command = ["finetune", bert, "--task", "classify", *flags, "--out", out]
        assert "train: 1 of 9 examples are cut off" in drover(*command, *BRIEF).stderr
        assert results_in(out)["cut_off"] == 1
        shards.add(b"".join(path.read_bytes() for path in sorted(out.glob("data/train-*"))))
    assert len(shards) == 1


def test_a_folder_with_a_readme_and_a_table_without_a_header_is_read(tmp_path, bert):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/README.md").write_text("# Moods\n")
    (tmp_path / "set/a").write_text("ba, de, li\tgood\nko\tbad\nsu, me\tGood\nko de\tbad\n")
    (tmp_path / "set/b").write_text("ba de\tgood\nko li\tbad\n")
    flags = ["--task", "classify", "--train", tmp_path / "set", "--dev", tmp_path / "set/b"]
    flags += ["--max-unknown", 1]  # The vocabulary has no comma.
    flags += ["--text-column", 1, "--label-column", 2, "--out", tmp_path / "out"]
    said = drover("finetune", bert, *flags, *BRIEF).stderr
    assert '2 classes: "bad" (2), "good" (2)' in said
    assert '"Good" (1) as "good"' in said


def test_offsets_count_a_byte_order_mark_within_a_passage(tmp_path, data):
    question = QUESTION | {"context": "\ufeff ba"}
    (tmp_path / "dev").write_text(json.dumps(question, ensure_ascii=False), encoding="utf-8-sig")
    model = save(with_head("bert", "squad2"), tmp_path / "model", data)
    flags = ["--task", "squad", "--dev", tmp_path / "dev", "--max-unknown", 1]
    said = drover("eval", model, *flags).stderr
    assert "1 examples" in said
    assert "moved" not in said


@pytest.mark.parametrize(
    ("task", "dev", "arguments", "expected"),
    [
        ("sst2", "words\tlabel\nba\t1\n", [], ["dev:2", "no text column", "--text-column"]),
        ("sst2", "sentence\tlabel\nba\t1\nko\t7\n", [], ["dev:3", '"7"', "none of the task's"]),
        ("classify", "review,label\nba,naïve\nko,new\n", [], ["dev:3", "not seen in training"]),
        ("stsb", "sentence1\tsentence2\tscore\na\tb\thigh\n", [], ["dev:2", '"high"']),
        ("squad", json.dumps(QUESTION), [], ["dev has no labels", "not in its passage"]),
        ("squad", "\n" + json.dumps(QUESTION | {"answers": []}), [], ["dev:2", "--task squad2"]),
        ("sst2", "sentence\tlabel\nжук ёж\t1\n", [], ["dev: ", "unknown", "--max-unknown"]),
        ("sst2", task_file("sst2", 96, 1), [], ["have the same examples"]),
        ("sst2", None, ["--class-order", "positive,negative"], ["Leave it out"]),
        ("sst2", None, ["--positive-class", "good"], ["must be one of"]),
        ("sst2", None, ["phases.0.length=65"], ["only 64 positions"]),
        ("sst2", None, ["learning_rate=1"], ["Did you mean 'phases.0.learning_rate'?"]),
        ("sst2", None, ["data.path=x"], ["follows --train"]),
        ("sst2", None, ["distill.teacher={model}"], ["Fine-tune it first"]),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, bert, task, dev, arguments, expected):
    flags = [*write_task(tmp_path, task), "--out", tmp_path / "out"]
    if dev:
        (tmp_path / "dev").write_text(dev)
    arguments = [argument.format(model=bert) for argument in arguments]
    said = drover("finetune", bert, *flags, *arguments, code=2).stderr
    assert [part for part in expected if part not in said] == [], said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dev", "train"]


def test_a_users_own_folder_and_a_model_without_the_head_are_refused(tmp_path, bert):
    flags = write_task(tmp_path, "sst2")
    assert "already exists" in drover("finetune", bert, *flags, "--out", tmp_path, code=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dev", "train"]
    score = ["eval", bert, "--task", "sst2"]
    assert "drover finetune" in drover(*score, "--dev", tmp_path / "dev", code=2).stderr
    assert "--task and --dev" in drover(*score, code=2).stderr
