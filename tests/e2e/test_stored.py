"""Tests that the files each release wrote in tests/stored still open, resume and score the same."""

import json
import shutil

import numpy as np
import pytest
from harness import ROOT, Run, drover, drover_json

STORED = ROOT / "tests/stored"


@pytest.fixture(params=sorted(path.name for path in STORED.iterdir() if path.is_dir()))
def stored(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / "stored")


def test_the_data_set_is_whole_and_its_tokenizer_gives_the_same_ids(stored):
    text, ids = (stored / "text.txt").read_text(), (stored / "ids.txt").read_text()
    assert drover("tokenize", "--tokenizer", stored / "data", input=text).stdout == ids
    report = drover_json("inspect", stored / "data")
    assert (report["documents"], report["tokens"]) == (text.count("\n\n") + 1, len(ids.split()))
    assert report["train"]["shards"] > 1


@pytest.mark.parametrize(
    ("name", "job", "data"),
    [
        ("run", "job.yaml", "data"),
        ("run", "run/job.yaml", "data"),
        ("student", "student/job.yaml", "data"),
        ("finetuned/run", "finetuned/run/job.yaml", "finetuned/data"),
    ],
)
def test_a_run_resumes_and_takes_the_steps_that_it_took_then(stored, name, job, data):
    run = Run(stored / name, stored / data)
    run.job = stored / job
    assert run.status()["state"] == "finished"
    checkpoints = drover_json("inspect", run.dir)["checkpoints"]
    assert [(c["step"], c["intact"]) for c in checkpoints] == [(4, True), (8, True)]
    digests, losses = run.column("examples_digest"), run.column("loss")
    ends = {buffer: run.flat(buffer) for buffer in ["weights", "first_moment", "second_moment"]}

    shutil.rmtree(run.checkpoint(8))
    moved = {buffer: np.linalg.norm(run.flat(buffer) - end) for buffer, end in ends.items()}
    run.train(f"data.path={stored / data}", workers=3)
    assert run.events("start")[-1]["step"] == 4
    assert run.column("examples_digest") == digests
    assert run.column("loss") == pytest.approx(losses, rel=1e-4)
    for buffer, end in ends.items():
        assert np.linalg.norm(run.flat(buffer) - end) < 0.01 * moved[buffer], buffer


def test_a_run_that_is_made_longer_keeps_its_end_and_its_rollbacks_change(stored):
    run = Run(stored / "run", stored / "data")
    run.job = stored / "job.yaml"
    pruning = ["checkpoint.keep=1", "checkpoint.keep_older=false"]
    run.train(f"data.path={stored / 'data'}", "phases.0.steps=16", *pruning)
    assert run.saved_steps() == [4, 8, 16]
    assert max(run.column("learning_rate")[8:]) == 0.01
    assert 'learning_rate from "0.02" to "0.01"' in (run.export() / "README.md").read_text()


def test_a_run_keeps_its_pairs_and_a_new_one_from_it_matches_their_ends(stored):
    old = Run(stored / "run", stored / "data")
    old.job = stored / "job.yaml"
    longer = old.train(f"data.path={stored / 'data'}", "phases.0.steps=9")
    assert "objective.match_pair_ends is false" in longer.stderr
    new = Run(stored / "new", stored / "data", model={"from": str(old.dir)})
    assert "match_pair_ends" not in new.train().stderr
    assert "match_pair_ends: true" in (new.dir / "job.yaml").read_text()

    def pair_loss(*arguments):
        printed = drover("eval", old.dir, *arguments, "--data", stored / "data", "--json").stdout
        return json.loads(printed.splitlines()[0])["pair_loss"]

    assert pair_loss("--pair-task", "sop") == pair_loss(new.dir) != pair_loss()


def test_a_run_exports_the_same_weights_and_the_export_scores_as_it_did(stored):
    run = Run(stored / "run", stored / "data")
    weights = "model.safetensors"
    assert (run.export() / weights).read_bytes() == (stored / "export" / weights).read_bytes()
    now = drover_json("eval", stored / "export", "--data", stored / "data", "--precision", "fp32")
    assert now["mlm_loss"] == pytest.approx(run.metrics("eval")[-1]["mlm_loss"], rel=1e-4)


def test_a_fine_tuned_folder_is_finished_again_and_predicts_as_it_did(stored):
    out, labels, dev = stored / "finetuned", stored / "labels.csv", stored / "dev.csv"
    dev.write_text("".join(labels.read_text().splitlines(keepends=True)[:-1]))

    def predictions():
        return [json.loads(line) for line in (out / "predictions.jsonl").read_text().splitlines()]

    then = predictions()
    (out / "results.json").unlink()
    task = ["--task", "classify", "--train", labels, "--dev", dev, "--out", out]
    settings = ["phases.0={steps: 8, global_batch: 4, learning_rate: 0.01}", "precision=fp32"]
    assert "already finished" in drover("finetune", "/mnt/export", *task, *settings).stderr
    assert predictions() == [pytest.approx(line, abs=1e-5) for line in then[:7]]
    assert json.loads((out / "results.json").read_text())["shared_with_training"] == 7
    assert "already has the model" in drover("finetune", "/mnt/export", *task, *settings).stderr
