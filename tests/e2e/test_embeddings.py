"""Tests `--task embed` against sentence-transformers."""

import numpy as np
import pytest
import torch
from finetuning import SMALL, lines_of, one_step, results_in, run_in
from harness import drover, drover_json, snapshot
from invented_tasks import EMBEDDING_COLUMNS, embedding_rows, write_jsonl
from reference import assert_gradients_match, gradients_by_our_names
from saved_models import save, tiny_model
from scipy import stats
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import losses, modules


def embedder(folder, data, family, pooling="mean", dense=None, normalize=True, width=32, **more):
    """Saves a small model with sentence-transformers, and returns it."""
    encoder = save(tiny_model(family, width, 2, "Model"), folder.with_suffix(".encoder"), data)
    steps = [modules.Transformer(str(encoder)), modules.Pooling(width, pooling)]
    if dense:
        steps.append(modules.Dense(width, **dense))
    model = SentenceTransformer(modules=steps + [modules.Normalize()] * normalize, **more)
    model.save(str(folder), create_model_card=False)
    return model.eval()


def gradients_of(model):
    encoder = model[0].auto_model
    encoder.pooler = None
    gradients = gradients_by_our_names(encoder)
    if isinstance(model[2], modules.Dense):
        own = model[2].linear.named_parameters()
        gradients |= {f"task.output.{name}": value.grad.numpy() for name, value in own}
    return gradients


def embed(model, texts):
    return model(model.preprocess(texts))["sentence_embedding"]


@pytest.mark.parametrize(
    ("family", "kind", "settings"),
    [
        ("bert", "pairs", {}),
        ("albert", "triples", {"pooling": "cls", "dense": {"out_features": 12}}),
        ("distilbert", "scored", {"pooling": "max"}),
        ("roberta", "scored", {"dense": {"out_features": 40}, "normalize": False}),
        ("modernbert", "triples", {}),
    ],
)
def test_a_step_on_two_workers_has_the_gradient_of_one_whole_batch(
    tmp_path, data, family, kind, settings
):
    model, rows = (
        embedder(tmp_path / "source", data, family, **settings),
        embedding_rows(kind, 6, 1),
    )
    flags = ["--task", "embed", "--train", write_jsonl(tmp_path / "train", rows)]
    flags += ["--dev", write_jsonl(tmp_path / "dev", embedding_rows(kind, 2, 2))]
    run = one_step(tmp_path, tmp_path / "source", family, *flags)

    columns = [[row[name] for row in rows] for name in EMBEDDING_COLUMNS[kind]]
    scores = torch.tensor(columns.pop()) if kind == "scored" else None
    criterion = losses.CoSENTLoss if kind == "scored" else losses.MultipleNegativesRankingLoss
    loss = criterion(model)([model.preprocess(texts) for texts in columns], scores)
    loss.backward()
    assert run.column("loss") == [pytest.approx(loss.item(), rel=1e-4)]
    assert_gradients_match(run, gradients_of(model))


def test_workers_and_stops_change_no_bit_with_dropout(tmp_path, data):
    """Of three workers, one has no examples, and one has a smaller micro-batch."""
    source = save(tiny_model("bert", layers=2), tmp_path / "source", data)
    flags = [
        "--task",
        "embed",
        "--train",
        write_jsonl(tmp_path / "train", embedding_rows("triples", 40, 1)),
    ]
    flags += [*SMALL, "reproducible=true", "micro_batch=3", "schedule.decay_power=0"]
    flags += ["phases.0={steps: 4, global_batch: 5, warmup_steps: 0}", "checkpoint.every_steps=2"]
    drover("finetune", source, *flags, "--out", tmp_path / "one")
    drover("finetune", source, *flags, "--out", tmp_path / "three", "--workers", 3)
    one, three = run_in(tmp_path / "one"), run_in(tmp_path / "three")
    assert one.state_bytes() == three.state_bytes()
    assert one.metrics("eval")[-1]["task_loss"] == pytest.approx(
        three.metrics("eval")[-1]["task_loss"]
    )
    drover("rollback", three.dir, "--to", 2, "--skip", "none")
    drover("resume", three.dir, "--workers", 2)
    assert one.state_bytes() == three.state_bytes()


def test_a_narrow_student_learns_a_teachers_embeddings_from_single_texts(tmp_path, data):
    teacher = embedder(tmp_path / "teacher", data, "bert", width=48)
    source = save(tiny_model("distilbert", layers=1, noise=0.02), tmp_path / "source", data)
    dev, out = embedding_rows("pairs", 20, 2), tmp_path / "out"
    flags = [
        "--task",
        "embed",
        "--train",
        write_jsonl(tmp_path / "train", embedding_rows("texts", 1000, 1)),
    ]
    flags += ["--dev", write_jsonl(tmp_path / "dev", dev), "--out", out, *SMALL]
    assert "only a student" in drover("finetune", source, *flags, code=2).stderr
    flags += [
        f"distill.teacher={tmp_path / 'teacher'}",
        "phases.0={learning_rate: 0.01, steps: 1000}",
    ]
    drover("finetune", source, *flags)
    taught = run_in(out).column("teacher_loss")
    assert taught[-1] < taught[0] / 10

    texts = [row["anchor"] for row in dev]
    student = SentenceTransformer(str(out))
    assert (student.encode(texts) * teacher.encode(texts)).sum(1).min() > 0.9
    before = snapshot(out)
    assert "already has" in drover("finetune", source, *flags).stderr
    assert snapshot(out) == before


@pytest.mark.parametrize(
    "settings",
    [
        {"pooling": "cls", "normalize": False},
        {"pooling": "max", "dense": {"out_features": 8, "bias": False}},
        {"prompts": {"ask": "ba ko ", "tell": "su "}, "default_prompt_name": "ask"},
    ],
    ids=["cls", "dense", "prompt"],
)
def test_their_models_embed_the_same_here_and_after_an_export(tmp_path, data, settings):
    model = embedder(tmp_path / "source", data, "bert", **settings)
    rows = [*embedding_rows("texts", 5, 1), {"text": " Bako  " * 100}]
    expected = model.encode([row["text"] for row in rows])
    out = tmp_path / "out.jsonl"
    drover("predict", tmp_path / "source", write_jsonl(tmp_path / "in.jsonl", rows), "--out", out)
    assert np.abs([line["prediction"] for line in lines_of(out)] - expected).max() < 1e-4
    bare = drover_json("predict", tmp_path / "source", "--text", "de li", "--prompt", "")
    assert np.abs(bare["prediction"] - model.encode("de li", prompt="")).max() < 1e-4
    drover("export", tmp_path / "source", "--out", tmp_path / "export")
    exported = SentenceTransformer(str(tmp_path / "export"))
    assert np.abs(exported.encode([row["text"] for row in rows]) - expected).max() < 1e-5
    assert exported.prompts == model.prompts


def test_a_pooling_that_drover_lacks_is_refused(tmp_path, data):
    embedder(tmp_path / "source", data, "bert", "weightedmean")
    refusal = drover("predict", tmp_path / "source", "--text", "ba", code=2).stderr
    assert "the pooling is weightedmean" in refusal


def test_scores_equal_those_from_their_embeddings(tmp_path, data):
    model = embedder(tmp_path / "model", data, "bert")

    def scores(rows):
        dev = write_jsonl(tmp_path / "dev", rows)
        return drover_json("eval", tmp_path / "model", "--task", "embed", "--dev", dev)

    rows = embedding_rows("scored", 80, 1)
    cosines = np.prod(
        [model.encode([r[c] for r in rows]) for c in EMBEDDING_COLUMNS["scored"][:2]], 0
    ).sum(1)
    expected = stats.spearmanr(cosines, [row["score"] for row in rows])[0]
    assert scores(rows)["spearman"] == pytest.approx(expected, abs=1e-4)

    rows = list({row["anchor"]: row for row in embedding_rows("triples", 80, 2)}.values())
    candidates = sorted({row[name] for row in rows for name in ["positive", "negative"]})
    cosines = model.encode([row["anchor"] for row in rows]) @ model.encode(candidates).T
    own = cosines[range(len(rows)), [candidates.index(row["positive"]) for row in rows]]
    ranks = (cosines >= own[:, None]).sum(1)
    ours = scores(rows)
    assert 0 < ours["recall_at_10"] < 1
    assert [ours["recall_at_1"], ours["recall_at_10"], ours["mrr"]] == pytest.approx(
        [np.mean(ranks <= 1), np.mean(ranks <= 10), np.mean(1 / ranks)], abs=1e-3
    )


def test_pairs_teach_a_search_with_a_prompt_and_the_best_epoch_is_kept(tmp_path, data):
    source = save(tiny_model("bert", layers=1, noise=0.02), tmp_path / "source", data)
    out = tmp_path / "out"
    flags = [
        "--task",
        "embed",
        "--train",
        write_jsonl(tmp_path / "train", embedding_rows("pairs", 300, 1)),
    ]
    flags += ["--out", out, "--epochs", 6, *SMALL, "phases.0.learning_rate=0.003"]
    flags += ["model.sentence_embedding.prompt=su "]
    refusal = drover("finetune", source, *flags, "--keep-best", "spearman", code=2).stderr
    assert "must be mrr" in refusal
    drover("finetune", source, *flags, "--keep-best", "mrr")
    results = results_in(out)
    assert results["mrr"] == max(c["mrr"] for c in results["best_of"]) > 0.8
    ours = drover_json("predict", out, "--text", "de li")["prediction"]
    assert np.abs(SentenceTransformer(str(out)).encode("de li") - ours).max() < 1e-5


def test_a_pooling_that_leaves_out_the_prompt_is_refused(tmp_path, data):
    model = embedder(tmp_path / "source", data, "bert")
    model[1].include_prompt = False
    model.save(str(tmp_path / "source"), create_model_card=False)
    refusal = drover("predict", tmp_path / "source", "--text", "ba", "--prompt", "ko ", code=2)
    assert "include_prompt is false" in refusal.stderr
