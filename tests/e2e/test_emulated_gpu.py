"""Tests whole jobs on the GPU kernels' source, which `kernels: emulated` runs on the CPU."""

import json

import pytest
from finetuning import BRIEF, run_in
from harness import ENDLESS, EXACT, SPECIALS, TINY_MODEL, Run, Running, drover, real_data
from invented_tasks import embedding_rows, multilabel_rows, tagged_sentences, write_jsonl
from numerics import relative_error
from saved_models import save, tiny_model

# Attention dropout is off, because fused attention draws other masks than the reference kernels.
BERT = TINY_MODEL | {"preset": "bert-base", "embedding_size": 32, "attention_probs_dropout_prob": 0}
PHASES = [
    {"steps": 4, "length": 24, "global_batch": 9, "learning_rate": 0.01},
    {"steps": 3, "length": 64, "global_batch": 5, "learning_rate": 0.01},
]


@pytest.fixture(scope="module")
def wikipedia(tmp_path_factory):
    """Prepares Wikipedia text with 2,501 of BERT's shortest tokens, a size that a GPU must pad."""
    folder = tmp_path_factory.mktemp("wikipedia")
    pieces = real_data("models/bert-base-uncased/vocab.txt").read_text().split()
    short = sorted((p for p in pieces if p.isascii()), key=lambda p: len(p.removeprefix("##")))
    (folder / "vocab.txt").write_text("\n".join((SPECIALS + short)[:2501]))
    sources = [real_data("corpus/enwiki/heldout"), "--heldout-fraction", 0.1]
    drover("prepare", *sources, "--tokenizer", folder / "vocab.txt", "--out", folder / "data")
    return folder / "data"


def assert_follows(run, reference, tolerance):
    for kind in ["train", "eval"]:
        for line, expected in zip(run.metrics(kind), reference.metrics(kind), strict=True):
            losses = [key for key in expected if key.endswith("loss")]
            assert losses
            for key in losses:
                assert line[key] == pytest.approx(expected[key], rel=tolerance / 10, abs=1e-5), key
    assert relative_error(run.flat("first_moment"), reference.flat("first_moment")) < tolerance


def test_pretraining_and_distillation_on_real_text_follow_the_reference(tmp_path, wikipedia):
    def train(name, job, *overrides, workers):
        run = Run(tmp_path / name, wikipedia, **job, phases=PHASES, evaluation={"examples": 6})
        messages = run.train(*overrides, workers=workers).stderr
        assert ("emulated GPU kernels" in messages) == ("kernels=emulated" in overrides)
        assert "slower backend" not in messages
        return run

    pretraining = {"model": BERT}
    distillation = {
        "model": BERT
        | {"preset": "distilbert", "num_hidden_layers": 1, "hidden_dropout_prob": 0.2},
        "distill": {"teacher": str(tmp_path / "pretraining"), "copy_weights": False},
    }
    for name, job in [("pretraining", pretraining), ("distillation", distillation)]:
        reference = train(name, job, "kernels=reference", workers=1)
        for precision, tolerance in [("fp32", 1e-3), ("bf16", 0.05)]:
            emulated = ["kernels=emulated", f"precision={precision}"]
            assert_follows(train(name + precision, job, *emulated, workers=2), reference, tolerance)


def test_a_reproducible_run_has_the_same_bits_after_control_requests_a_kill_and_on_other_workers(
    new_run,
):
    run = new_run(**ENDLESS, **EXACT, kernels="emulated", precision="bf16")
    with Running(run, workers=3) as running:
        drover("save", run.dir)
        running.worker(1).kill()
        run.wait_for_attempt(2)
        drover("stop", run.dir)
        running.finish(code=75)
    assert run.saved_steps()[-1] == run.column("step")[-1]
    run.assert_same_as_unbroken()


def test_a_reproducible_run_records_its_kind_of_gpu_and_says_when_that_changes(new_run):
    run = new_run(**EXACT, kernels="emulated")
    run.train("phases.0.steps=2")
    state = json.loads((run.checkpoint() / "manifest.json").read_text())["state"]
    assert state["gpu_kind"] == "emulated GPU"
    assert "bits differ" not in run.train("phases.0.steps=4").stderr
    on_cpu = run.train("phases.0.steps=5", "kernels=fast")
    assert "made on the emulated GPU, and this is a CPU" in on_cpu.stderr
    emulated = run.train("phases.0.steps=6", "kernels=emulated")
    assert "made on a CPU, and this is the emulated GPU" in emulated.stderr


def test_a_head_size_without_fused_attention_is_a_warning(new_run):
    run = new_run(model=TINY_MODEL | {"num_attention_heads": 8}, kernels="emulated")
    assert "so with 4 this run uses a much slower backend" in run.train("phases.0.steps=1").stderr


@pytest.mark.parametrize("task", ["tokens", "multilabel", "embed"])
def test_fine_tuning_follows_the_reference(tmp_path, data, task):
    records = {
        "tokens": [{"tokens": words, "tags": tags} for words, tags in tagged_sentences(30, 1)],
        "multilabel": multilabel_rows(30, 1),
        "embed": embedding_rows("triples", 30, 1),
    }[task]
    source = save(tiny_model("bert", layers=1), tmp_path / "source", data)
    flags = ["--task", task, "--train", write_jsonl(tmp_path / "train", records), *BRIEF]
    flags += ["model.attention_probs_dropout_prob=0", "micro_batch=3"]
    for kernels in ["reference", "emulated"]:
        drover("finetune", source, *flags, "--out", tmp_path / kernels, f"kernels={kernels}")
    assert_follows(run_in(tmp_path / "emulated"), run_in(tmp_path / "reference"), 1e-3)
