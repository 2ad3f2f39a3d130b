"""Fine-tuning and scoring, against Transformers, scikit-learn and SciPy."""

import json
import shutil
import subprocess

import pytest
import torch
import transformers
from benchmarks import task_peer
from harness import BIN, KEEP_GRADIENT, Run, drover, drover_json, real_data
from invented_tasks import (
    TABLES,
    TASKS,
    choices_of,
    questions_of,
    rows_of,
    squad_file,
    task_file,
    write_task,
)
from reference import assert_gradients_match, gradients_by_our_names, load_export
from saved_models import save, tiny_model
from scipy import stats
from sklearn import metrics
from torch.nn import functional

FAMILIES = ["albert", "bert", "distilbert"]
SMALL = ["device=cpu", "precision=fp32", "threads=1"]
LEARN = [*SMALL, "phases.0={steps: 250, global_batch: 16, learning_rate: 0.0005}"]
BRIEF = [*SMALL, "phases.0.steps=2", "phases.0.global_batch=4"]
NO_DROPOUT = [
    f"model.{part}_dropout_prob=0" for part in ["hidden", "attention_probs", "classifier"]
]

# A task for each head, with Transformers' class and settings for it.
HEADS = {
    "mnli": ("ForSequenceClassification", {"id2label": dict(enumerate(TABLES["mnli"][0]))}),
    "stsb": ("ForSequenceClassification", {"num_labels": 1}),
    "squad2": ("ForQuestionAnswering", {}),
    "swag": ("ForMultipleChoice", {}),
}


def with_head(family, task, **sizes):
    head, settings = HEADS[task]
    return tiny_model(family, layers=2, head=head, **settings, **sizes)


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory, data):
    """Narrower ones sometimes merge two classes of three, and never part them again."""
    folder = tmp_path_factory.mktemp("pretrained")
    models = {f: tiny_model(f, width=96, layers=2, noise=0.05) for f in FAMILIES}
    return {f: save(model, folder / f, data) for f, model in models.items()}


def results_in(folder):
    return json.loads((folder / "results.json").read_text())


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def run_in(folder):
    run = Run(folder.with_name("unused"), folder / "data")
    run.dir = folder / "run"
    return run


def examples_of(task, count, seed, tokenizer, model):
    """Yields Transformers' inputs and targets for one example at a time, so nothing is padded."""

    def encode(*texts):
        types = model.config.model_type != "distilbert"
        return tokenizer(*texts, padding=True, return_token_type_ids=types, return_tensors="pt")

    if task in TABLES:
        for text, pair, label in rows_of(task, count, seed):
            number = float(label) if model.config.num_labels == 1 else TABLES[task][0].index(label)
            yield encode(text, pair), {"labels": torch.tensor([number])}
    elif task in ["swag", "race"]:
        for context, opening, endings, right in choices_of(count, seed):
            inputs = encode([context] * 4, [f"{opening} {ending}" for ending in endings])
            yield {key: x[None] for key, x in inputs.items()}, {"labels": torch.tensor([right])}
    else:
        for question in questions_of(count, seed, impossible=task == "squad2"):
            inputs, ends = encode(question["question"], question["context"]), [0, 0]
            for answer in question["answers"]:
                first = answer["answer_start"]
                last = first + len(answer["text"]) - 1
                ends = [inputs.char_to_token(0, at, sequence_index=1) for at in [first, last]]
            start, end = torch.tensor(ends).split(1)
            yield inputs, {"start_positions": start, "end_positions": end}


def logits_of(output):
    return output.logits if "logits" in output else torch.cat([output[-2], output[-1]])


def take_one_step(tmp_path, source, task, *overrides):
    """On all six examples, which two workers share."""
    flags = [*write_task(tmp_path, task, train=6, dev=2), "--out", tmp_path / "out", "--workers", 2]
    settings = [*SMALL, *KEEP_GRADIENT, *NO_DROPOUT, "phases.0.global_batch=6", "micro_batch=2"]
    drover("finetune", source, *flags, *settings, *overrides)
    return run_in(tmp_path / "out")


@pytest.mark.parametrize("task", HEADS)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_heads_loss_and_gradients_match_transformers(tmp_path, data, family, task):
    model = with_head(family, task)
    source = save(model, tmp_path / "source", data)
    run = take_one_step(tmp_path, source, task)
    examples = examples_of(task, 6, 1, transformers.AutoTokenizer.from_pretrained(source), model)
    loss = sum(model(**inputs, **targets).loss for inputs, targets in examples) / 6
    loss.backward()
    assert run.column("loss") == [pytest.approx(loss.item(), rel=1e-5)]
    assert_gradients_match(run, gradients_by_our_names(model))


@pytest.mark.parametrize("task", HEADS)
def test_distilling_a_task_matches_the_loss_in_pytorch(tmp_path, data, task):
    student, teacher = with_head("distilbert", task), with_head("bert", task, width=24)
    source = save(student, tmp_path / "student", data)
    distill = [f"distill.teacher={save(teacher, tmp_path / 'teacher', data)}"]
    distill += ["distill.temperature=3", "distill.kl_weight=0.7", "distill.task_weight=0.2"]
    run = take_one_step(tmp_path, source, task, *distill)

    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    ours, theirs = (examples_of(task, 6, 1, tokenizer, model) for model in [student, teacher])
    loss = 0
    for (inputs, targets), (teachers_inputs, _) in zip(ours, theirs, strict=True):
        output = student(**inputs, **targets)
        learned, taught = logits_of(output), logits_of(teacher(**teachers_inputs)).detach()
        soft = [(x / 3).log_softmax(1) for x in [learned, taught]]
        gap = 9 * functional.kl_div(*soft, reduction="batchmean", log_target=True)
        gap = functional.mse_loss(learned, taught) if task == "stsb" else gap
        loss += (0.2 * output.loss + 0.7 * gap) / 6
    loss.backward()
    assert run.column("loss") == [pytest.approx(loss.item(), rel=1e-5)]
    assert_gradients_match(run, gradients_by_our_names(student))


@pytest.mark.parametrize("task", TASKS)
def test_every_task_is_learned_and_its_export_predicts_the_same(tmp_path, pretrained, task):
    out = tmp_path / "out"
    source = pretrained[FAMILIES[TASKS.index(task) % 3]]
    drover("finetune", source, *write_task(tmp_path, task), "--out", out, *LEARN)
    results, predictions = results_in(out), lines_of(out / "predictions.jsonl")
    measure = next(key for key in ["accuracy", "exact_match", "pearson"] if key in results)
    assert results[measure] > 0.9
    assert results["examples"] == len(predictions) == 36

    head = {"squa": "QuestionAnswering", "swag": "MultipleChoice", "race": "MultipleChoice"}
    auto = getattr(transformers, "AutoModelFor" + head.get(task[:4], "SequenceClassification"))
    model, tokenizer = load_export(out), transformers.AutoTokenizer.from_pretrained(out)
    assert type(auto.from_pretrained(out)) is type(model)
    for (inputs, _), ours in zip(
        examples_of(task, 36, 2, tokenizer, model), predictions, strict=True
    ):
        logits = logits_of(model(**inputs)).detach()
        if measure == "pearson":
            assert ours["prediction"] == pytest.approx(logits.item(), abs=1e-4)
        elif measure == "accuracy":
            best = logits.argmax().item()
            assert ours["prediction"] == (model.config.id2label[best] if task in TABLES else best)
            assert ours["probability"] == pytest.approx(logits.softmax(1).max().item(), abs=1e-4)
        elif ours["prediction"]:
            first, last = logits.argmax(1).tolist()
            assert ours["prediction"].lower() == tokenizer.decode(
                inputs["input_ids"][0, first : last + 1]
            )
    if task == "classify":
        assert sorted(model.config.id2label.values()) == sorted(TABLES[task][0])


@pytest.mark.parametrize("task", ["mrpc", "mnli", "stsb"])
def test_measures_match_scikit_learn_and_scipy(tmp_path, data, task):
    """The model has learned nothing, so it is often wrong. Labels and some outputs are tied."""
    settings = {"num_labels": {"mrpc": 2, "mnli": 3, "stsb": 1}[task]}
    model = tiny_model("bert", layers=2, head="ForSequenceClassification", noise=1, **settings)
    rows = task_file(task, 200, 3)
    (tmp_path / "dev").write_text(rows + rows.split("\n", 1)[1])
    flags = ["--task", task, "--dev", tmp_path / "dev", "--predictions", tmp_path / "said"]
    ours = drover_json("eval", save(model, tmp_path / "model", data), *flags)
    right, guessed = (
        [p[key] for p in lines_of(tmp_path / "said")] for key in ["label", "prediction"]
    )
    assert len(set(guessed)) > 1
    if task == "stsb":
        expected = {
            "pearson": stats.pearsonr(right, guessed)[0],
            "spearman": stats.spearmanr(right, guessed)[0],
        }
    else:
        which = {"pos_label": "LABEL_1"} if task == "mrpc" else {"average": "macro"}
        expected = {
            "accuracy": metrics.accuracy_score(right, guessed),
            "f1": metrics.f1_score(right, guessed, **which),
            "matthews": metrics.matthews_corrcoef(right, guessed),
        }
    assert {key: ours[key] for key in expected} == pytest.approx(expected, abs=1e-9)


def test_answers_are_scored_as_published_at_the_best_threshold(tmp_path, data):
    model = save(with_head("bert", "squad2", positions=512), tmp_path / "model", data)
    questions = task_peer.read_questions(real_data("finetune/SQuAD/dev-v2.0-half.json"))[::15]

    def predict(task, asked):
        (tmp_path / "dev").write_text(squad_file(asked))
        flags = ["--task", task, "--dev", tmp_path / "dev", "--predictions", tmp_path / "said"]
        return drover_json("eval", model, *flags), lines_of(tmp_path / "said")

    # With every question answerable, --task squad gives each one's best span.
    anything = [q | {"answers": [{"text": q["context"], "answer_start": 0}]} for q in questions]
    spans = {p["id"]: p["prediction"] for p in predict("squad", anything)[1]}
    for question in questions[::2]:
        if (span := spans[question["id"]]).strip():
            start = question["context"].index(span)
            text = question["context"][start : start + len(span) + start % 3 * 7]
            question["answers"] = [{"text": text, "answer_start": start}]
    ours, predictions = predict("squad2", questions)
    margins = {p["id"]: p["no_answer_margin"] for p in predictions}

    def score(threshold):
        answers = {key: span if margins[key] <= threshold else "" for key, span in spans.items()}
        return task_peer.score_answers(questions, answers)

    tuned = {key: ours[key] for key in ["exact_match", "f1"]}
    assert 0 < tuned["exact_match"] < tuned["f1"] < 1
    assert tuned == pytest.approx(score(ours["no_answer_threshold"]))
    assert tuned == pytest.approx(
        task_peer.score_answers(questions, {p["id"]: p["prediction"] for p in predictions})
    )
    assert ours["f1"] == pytest.approx(max(score(t)["f1"] for t in [-1e9, *margins.values()]))
    assert ours["untuned_f1"] == pytest.approx(score(0)["f1"])


def test_answers_are_found_in_passages_of_many_windows(tmp_path, pretrained):
    flags = write_task(tmp_path, "squad")
    for name, seed in [("train", 1), ("dev", 2)]:
        (tmp_path / name).write_text(squad_file(questions_of(60, seed, longest=60)))
    out = tmp_path / "out"
    drover("finetune", pretrained["bert"], *flags, "--out", out, *LEARN, "phases.0.length=32")
    assert drover_json("inspect", out / "data")["train"]["documents"] > 5 * 60
    assert [p["prediction"] for p in lines_of(out / "predictions.jsonl")].count("Ba ko") > 54


def test_a_run_resumes_on_other_workers_and_refuses_other_examples(tmp_path, pretrained):
    command = ["finetune", pretrained["albert"], *write_task(tmp_path, "swag"), *SMALL]
    command += ["reproducible=true", "micro_batch=1", "phases.0={steps: 6, global_batch: 5}"]
    command += ["checkpoint.every_steps=3"]
    drover(*command, "--out", tmp_path / "whole")
    broken = tmp_path / "broken"
    drover(*command, "--out", broken, "--workers", 2)
    shutil.rmtree(broken / "run/checkpoints/step-6")
    (broken / "results.json").unlink()
    assert "step 3" in drover(*command, "--out", broken, "--workers", 3).stderr
    for name in ["model.safetensors", "predictions.jsonl"]:
        assert (broken / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    again = drover_json("eval", broken, "--task", "swag", "--dev", tmp_path / "dev")
    assert again | {"model": "broken"} == results_in(broken)

    before = (broken / "data/manifest.json").read_bytes()
    write_task(tmp_path, "swag", train=95)
    assert "trained on other examples" in drover(*command, "--out", broken, code=2).stderr
    assert (broken / "data/manifest.json").read_bytes() == before
    shutil.rmtree(broken / "run")
    assert "holds a finished model" in drover(*command, "--out", broken, code=2).stderr


def test_a_run_goes_on_without_the_models_that_it_started_from(tmp_path, data):
    student, teacher = (save(with_head("bert", "mnli"), tmp_path / name, data) for name in "st")
    command = ["finetune", student, *write_task(tmp_path, "mnli"), "--out", tmp_path / "out"]
    command += [*BRIEF, f"distill.teacher={teacher}"]
    drover(*command)
    shutil.rmtree(student)
    shutil.rmtree(teacher)
    assert "resuming after step 2" in drover(*command, "phases.0.steps=3").stderr
    assert str(tmp_path / "out/run") in drover("status", tmp_path / "out", code=2).stderr


def test_a_folder_with_a_readme_and_a_table_without_a_header_is_read(tmp_path, pretrained):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/README.md").write_text("# Moods\n")
    (tmp_path / "set/a").write_text("ba, de, li\tgood\nko\tbad\nsu, me\tGood\nko de\tbad\n")
    flags = ["--task", "classify", "--train", tmp_path / "set", "--dev", tmp_path / "set"]
    flags += ["--text-column", 1, "--label-column", 2, "--out", tmp_path / "out"]
    said = drover("finetune", pretrained["bert"], *flags, *BRIEF).stderr
    assert '3 classes: "Good" (1), "bad" (2), "good" (1)' in said
    assert '"Good" and "good" are two classes' in said


def test_offsets_count_a_byte_order_mark_within_a_passage(tmp_path, data):
    question = WRONG_OFFSET | {"context": "\ufeff ba"}
    (tmp_path / "dev").write_text(json.dumps(question, ensure_ascii=False), encoding="utf-8-sig")
    model = save(with_head("bert", "squad2"), tmp_path / "model", data)
    assert drover_json("eval", model, "--task", "squad", "--dev", tmp_path / "dev")["examples"] == 1


def test_the_defaults_are_the_familys_published_settings(tmp_path, pretrained):
    flags = write_task(tmp_path, "qqp", train=320)
    for family, batch, steps, rate in [("bert", 32, 30, 2e-5), ("albert", 128, 12, 5e-5)]:
        drover("finetune", pretrained[family], *flags, "--out", tmp_path / family, *SMALL)
        job = json.loads((run_in(tmp_path / family).checkpoint() / "manifest.json").read_text())[
            "job"
        ]
        (phase,) = job["phases"]
        assert (phase["global_batch"], int(phase["steps"])) == (batch, steps)
        assert (phase["learning_rate"], job["optimizer"]["bias_correction"]) == (rate, False)


def test_any_format_gives_the_same_examples_and_long_texts_are_counted(tmp_path, pretrained):
    records = [{"body": text, "mood": label} for text, _, label in rows_of("classify", 9, 1)]
    records[4]["body"] = "de li " * 100
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    subprocess.check_call([BIN / "tests/e2e/write_parquet", tmp_path / "a.jsonl", tmp_path / "b"])
    table = "".join(f"{r['mood']}\t{r['body']}\r\n" for r in records)
    (tmp_path / "c.tsv").write_text("mood\tbody\r\n" + table, encoding="utf-16")
    shards = set()
    for name in ["a.jsonl", "b", "c.tsv"]:
        flags = ["--train", tmp_path / name, "--dev", tmp_path / name, "--label-column", "mood"]
        out = tmp_path / f"{name}-out"
        command = ["finetune", pretrained["bert"], "--task", "classify", *flags, "--out", out]
        assert "train: 1 of 9 examples are cut off" in drover(*command, *BRIEF).stderr
        assert results_in(out)["cut_off"] == 1
        shards.add(b"".join(path.read_bytes() for path in sorted(out.glob("data/train-*"))))
    assert len(shards) == 1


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
    like = {"stsb": "stsb", "mnli": "mnli", "squad": "squad2", "swag": "swag"}.get(task)
    model = with_head("bert", like) if like else tiny_model("bert", head=HEADS["mnli"][0])
    flags = ["--task", task, "--dev", real_data(f"finetune/{file}")]
    assert drover_json("eval", save(model, tmp_path / "m", data), *flags)["examples"] == count


WRONG_OFFSET = {"question": "a", "context": "de ba", "answers": [{"text": "ba", "answer_start": 2}]}


@pytest.mark.parametrize(
    ("task", "dev", "arguments", "expected"),
    [
        ("sst2", "words\tlabel\nba\t1\n", [], ["dev:2", "no text column", "--text-column"]),
        ("sst2", "sentence\tlabel\nba\t1\nko\t7\n", [], ["dev:3", '"7"', "none of the task's"]),
        ("classify", "review,label\nba,naïve\nko,new\n", [], ["dev:3", "not seen in training"]),
        ("stsb", "sentence1\tsentence2\tscore\na\tb\thigh\n", [], ["dev:2", '"high"']),
        ("squad", "\n" + json.dumps(WRONG_OFFSET), [], ["dev:2", "not at its answer_start of 2"]),
        ("sst2", None, ["phases.0.length=65"], ["only 64 positions"]),
        ("sst2", None, ["learning_rate=1"], ["Did you mean 'phases.0.learning_rate'?"]),
        ("sst2", None, ["data.path=x"], ["follows --train"]),
        ("sst2", None, ["distill.teacher={model}"], ["Fine-tune it first"]),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(
    tmp_path, pretrained, task, dev, arguments, expected
):
    flags = [*write_task(tmp_path, task), "--out", tmp_path / "out"]
    if dev:
        (tmp_path / "dev").write_text(dev)
    arguments = [argument.format(model=pretrained["bert"]) for argument in arguments]
    said = drover("finetune", pretrained["bert"], *flags, *arguments, code=2).stderr
    assert [part for part in expected if part not in said] == [], said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dev", "train"]


def test_a_users_own_folder_and_a_model_without_the_head_are_refused(tmp_path, pretrained):
    flags = write_task(tmp_path, "sst2")
    drover("finetune", pretrained["bert"], *flags, "--out", tmp_path, code=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dev", "train"]
    score = ["eval", pretrained["bert"], "--task", "sst2"]
    assert "drover finetune" in drover(*score, "--dev", tmp_path / "dev", code=2).stderr
    assert "--task and --dev" in drover(*score, code=2).stderr
