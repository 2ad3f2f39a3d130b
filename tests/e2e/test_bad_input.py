"""Tests that bad input exits 2 before workers start, names the cause, and overwrites nothing."""

import os
import shutil

import pytest
from harness import Run, drover, flip_last_byte, invented_text, snapshot


def refusal(*arguments, **options):
    return drover(*arguments, code=2, **options).stderr


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("optimiser.name=lamb", "Did you mean 'optimizer'?"),
        ("model.preset=albert-huge", "must be one of: bert-base"),
        ("model.vocab_size=30000", "does not match the data's vocabulary of 120"),
        ("model.num_attention_heads=5", "must divide hidden_size"),
        ("model.num_hidden_groups=3", "must divide num_hidden_layers"),
        ("model.preset=bert-base", "model.embedding_size can differ from hidden_size only in"),
        ("model.type_vocab_size=1", "needs two token types"),
        ("model.from=somewhere", "exclude each other"),
        ("phases.0.length=65", "has only 64 positions"),
        ("phases.1.steps=5", "phases.1.length is missing"),
        ("phases=[]", "phases is missing"),
        ("schedule.learning_rate=0.1", "conflicts with schedule.learning_rate"),
        ("data.path=/no/such/data", "/no/such/data does not exist"),
        ("trace.rank=0", "List the steps to trace"),
        ("device=cuda", "has no visible GPU"),
    ],
)
def test_a_wrong_job_never_creates_the_run(new_run, override, cause):
    run = new_run()
    assert cause in refusal(*run.command(override), env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert not run.dir.exists()


def test_a_conflict_names_its_line_in_the_job_file(new_run):
    run = new_run()
    line = run.job.read_text().splitlines().index("  length: 32") + 1
    message = refusal(*run.command("model.max_position_embeddings=16"))
    assert f"{run.job}:{line}: phases.0.length is 32" in message


def swap_vocabulary(data):
    (data.parent / "text").write_text(invented_text(200, seed=2))
    shutil.rmtree(data / "tokenizer")
    drover("vocab", data.parent / "text", "--size", 120, "--out", data / "tokenizer")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda d: flip_last_byte(d / "train-00002.bin"), "train-00002.bin is damaged"),
        (lambda d: os.truncate(d / "heldout-00000.bin", 50), "heldout-00000.bin is damaged"),
        (lambda d: (d / "train-00001.bin").unlink(), "train-00001.bin is missing"),
        (lambda d: os.truncate(d / "manifest.json", 50), "manifest.json is damaged"),
        (lambda d: flip_last_byte(d / "token_counts.bin"), "token_counts.bin is damaged"),
        (swap_vocabulary, "does not match the recorded one"),
    ],
)
def test_damaged_data_is_named(tmp_path, data, damage, cause):
    copy = shutil.copytree(data, tmp_path / "data")
    damage(copy)
    run = Run(tmp_path / "run", copy)
    assert cause in refusal(*run.command())
    assert cause in refusal("inspect", copy)
    assert not run.dir.exists()


def test_nsp_is_refused_on_one_document(tmp_path, data):
    (tmp_path / "text").write_text(invented_text(5).replace("\n\n", " "))
    prepared = drover("prepare", tmp_path / "text", "--tokenizer", data, "--out", tmp_path / "data")
    assert "the corpus is one document" in prepared.stderr
    run = Run(tmp_path / "run", tmp_path / "data", objective={"pair_task": "nsp"})
    assert "needs two documents" in refusal(*run.command())


@pytest.mark.parametrize("command", ["vocab", "prepare", "demo"])
def test_a_bad_corpus_or_folder_leaves_nothing_behind(tmp_path, data, text, command):
    flags = {"vocab": ["--size", 120], "prepare": ["--tokenizer", data], "demo": []}[command]
    (tmp_path / "empty.txt").write_text("\n \n")
    (tmp_path / "latin.txt").write_bytes(b"fine\nna\xefve\n")
    before = sorted(tmp_path.iterdir()), snapshot(tmp_path)
    for corpus, out, cause in [
        ("absent.txt", "out", "absent.txt does not exist"),
        ("empty.txt", "out", "the corpus is empty"),
        ("latin.txt", "out", "latin.txt:2: byte 3"),
        (text, ".", "already exists"),
        (text, "empty.txt/out", "cannot write to empty.txt/out"),
        (".", "out", "inside the corpus"),
    ]:
        assert cause in refusal(command, corpus, "--out", out, *flags, cwd=tmp_path)
    assert (sorted(tmp_path.iterdir()), snapshot(tmp_path)) == before


def test_a_vocabulary_that_cannot_fit_the_text_is_refused(tmp_path, text, data):
    assert "Lower --size" in refusal("vocab", text, "--size", 30000, "--out", tmp_path / "out")
    assert "Raise --size" in refusal("vocab", text, "--size", 8, "--out", tmp_path / "out")
    (tmp_path / "greek").write_text("Το κοπάδι πάει στο ποτάμι.")
    message = refusal("prepare", tmp_path / "greek", "--tokenizer", data, "--out", tmp_path / "out")
    assert "the vocabulary does not match this text" in message


def test_training_text_cannot_also_be_held_out(tmp_path, text, data):
    flags = ["--heldout", text, "--tokenizer", data, "--out", tmp_path / "out"]
    assert "is given twice" in refusal("prepare", text.parent, *flags)


def test_a_run_directory_must_be_writable_and_not_something_else(tmp_path, new_run):
    run = new_run()
    run.dir.mkdir()
    (run.dir / "job.yaml").write_text("mine")
    assert "is not a run directory" in refusal(*run.command())
    assert [p.read_text() for p in run.dir.iterdir()] == ["mine"]
    assert "cannot write to" in refusal("train", run.job, "--run-dir", run.job / "run")
    assert "absent.yaml" in refusal("train", "absent.yaml", "--run-dir", tmp_path / "other")


def test_a_finished_run_is_protected_from_mismatches(tmp_path, new_run, text, data):
    run = new_run()
    run.train()
    before = snapshot(run.dir)
    other = tmp_path / "other"
    drover("vocab", text, "--size", 120, "--cased", "--out", tmp_path / "cased")
    drover("prepare", text, "--tokenizer", tmp_path / "cased", "--out", other)

    assert "hidden_size is 64, but this run" in refusal(*run.command("model.hidden_size=64"))
    assert "another vocabulary" in refusal(*run.command(f"data.path={other}"))
    assert "vocabulary does not match" in refusal("eval", run.dir, "--data", other)
    follower = Run(tmp_path / "follower", other, model={"from": str(run.dir)})
    assert "model.from is unusable: its vocabulary does not match" in refusal(*follower.command())
    assert "already exists" in refusal("export", run.dir, "--out", other)
    assert "has no blank" in refusal("fill-mask", run.dir, "ba be")
    assert "only 64 positions" in refusal("fill-mask", run.dir, "[MASK] " * 70)
    assert "is not a model" in refusal("fill-mask", data, "[MASK]")
    assert snapshot(run.dir) == before

    flip_last_byte(run.checkpoint() / "rank-00000.safetensors")
    assert "rank-00000.safetensors is damaged" in refusal("inspect", run.dir)
    assert "every checkpoint" in refusal(*run.command("phases.0.steps=9"))


def test_a_wrong_command_line_points_to_help():
    assert "Did you mean 'train'?" in refusal("trian")
    assert "--run-dir is required" in refusal("train", "job.yaml")
    assert "drover train --help" in refusal("train", "job.yaml", "--run-dir", "r", "--workers", 0)
    assert "--masking is 'span'" in refusal("eval", "m", "--data", "d", "--masking", "span")
