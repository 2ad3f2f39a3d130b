"""Compares `drover eval --task` with scikit-learn, SciPy and SQuAD's published metrics."""

import pytest
from benchmarks.squad import read_questions, score_answers
from finetuning import lines_of, with_head
from harness import drover_json, real_data
from invented_tasks import squad_file, task_file
from saved_models import save, tiny_model
from scipy import stats
from sklearn import metrics


@pytest.mark.parametrize("task", ["mrpc", "mnli", "stsb"])
def test_metrics_match_scikit_learn_and_scipy(tmp_path, data, task):
    """The model is untrained, so it is often wrong. Rows repeat, so that the ranks have ties."""
    settings = {"num_labels": {"mrpc": 2, "mnli": 3, "stsb": 1}[task]}
    model = tiny_model("bert", layers=2, head="ForSequenceClassification", noise=1, **settings)
    rows = task_file(task, 200, 3)
    (tmp_path / "dev").write_text(rows + rows.split("\n", 1)[1])
    flags = ["--task", task, "--dev", tmp_path / "dev", "--predictions", tmp_path / "said"]
    if task == "mnli":
        flags += ["--class-order", "entailment,neutral,contradiction"]
    ours = drover_json("eval", save(model, tmp_path / "model", data), *flags)
    right, predicted = (
        [p[key] for p in lines_of(tmp_path / "said")] for key in ["label", "prediction"]
    )
    assert len(set(predicted)) > 1
    if task == "stsb":
        expected = {
            "pearson": stats.pearsonr(right, predicted)[0],
            "spearman": stats.spearmanr(right, predicted)[0],
        }
    else:
        which = {"pos_label": "LABEL_1"} if task == "mrpc" else {"average": "macro"}
        expected = {
            "accuracy": metrics.accuracy_score(right, predicted),
            "f1": metrics.f1_score(right, predicted, **which),
            "matthews": metrics.matthews_corrcoef(right, predicted),
        }
    assert {key: ours[key] for key in expected} == pytest.approx(expected, abs=1e-9)


def test_many_classes_are_scored_in_parts_that_leave_no_example_out(tmp_path, data):
    """With 10,000 classes, Drover scores 420 examples at a time, so 1,050 need three chunks."""
    model = tiny_model("bert", 32, 1, "ForSequenceClassification", noise=1, num_labels=10_000)
    texts = ["ba", "ko ba", "ba ko ko"] * 350
    (tmp_path / "dev.csv").write_text("text,label\n" + "".join(f"{t},LABEL_7\n" for t in texts))
    flags = [
        "--task",
        "classify",
        "--dev",
        tmp_path / "dev.csv",
        "--predictions",
        tmp_path / "said",
    ]
    assert drover_json("eval", save(model, tmp_path / "model", data), *flags)["examples"] == 1050
    predicted = [line["prediction"] for line in lines_of(tmp_path / "said")]
    assert len(set(predicted)) > 1
    assert predicted == predicted[:3] * 350


def test_answers_are_scored_as_published_and_the_tuned_score_has_its_own_name(tmp_path, data):
    model = save(with_head("bert", "squad2", positions=512), tmp_path / "model", data)
    questions = read_questions(real_data("finetune/SQuAD/dev-v2.0-half.json"))[::15]

    def predict(task, asked):
        (tmp_path / "dev").write_text(squad_file(asked))
        flags = ["--task", task, "--dev", tmp_path / "dev", "--predictions", tmp_path / "said"]
        return drover_json("eval", model, *flags, "--max-unknown", 1), lines_of(tmp_path / "said")

    # Give every question a dummy answer, so that --task squad predicts each one's best span.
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
        return score_answers(questions, answers)

    tuned = {key: ours[f"best_{key}"] for key in ["exact_match", "f1"]}
    assert 0 < tuned["exact_match"] < tuned["f1"] < 1
    assert tuned == pytest.approx(score(ours["no_answer_threshold"]))
    assert tuned["f1"] == pytest.approx(max(score(t)["f1"] for t in [-1e9, *margins.values()]))
    given = {key: ours[key] for key in ["exact_match", "f1"]}
    assert given == pytest.approx(score(0))
    assert given == pytest.approx(
        score_answers(questions, {p["id"]: p["prediction"] for p in predictions})
    )
    assert ours["untuned_f1"] == ours["f1"]
