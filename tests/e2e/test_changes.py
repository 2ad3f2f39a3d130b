"""Tests that a change to an existing run either takes effect as asked or is refused."""

import shutil

import pytest
from harness import drover, drover_json, invented_text, snapshot


def test_a_finished_run_that_is_made_longer_keeps_its_model_and_warms_up_again(new_run):
    run = new_run(checkpoint={"every_steps": 10, "keep": 1, "keep_older": False})
    run.train("phases.0.steps=50")
    finished = snapshot(run.checkpoint(50))
    run.train("phases.0.steps=150")
    assert run.saved_steps() == [50, 150]
    assert snapshot(run.checkpoint(50)) == finished

    rates = run.column("learning_rate")[49:]
    assert rates[:11] == pytest.approx([0.0002 + 0.00098 * i for i in range(11)])
    assert rates[10:] == sorted(rates[10:], reverse=True)
    assert rates[-1] < 0.0002

    # If the last checkpoint is lost, its steps are repeated at their original learning rates.
    before = run.column("learning_rate")
    shutil.rmtree(run.checkpoint(150))
    assert "step 150 is missing" in run.status()["message"]
    run.train("phases.0.steps=160")
    assert run.column("learning_rate")[:150] == before


def test_the_users_files_and_edits_in_a_run_outlive_more_training(new_run):
    run = new_run(checkpoint={"every_steps": 2, "keep": 2, "keep_older": False})
    run.train()
    (run.checkpoint(4) / "notes.txt").write_text("mine")
    config = run.dir / "tokenizer/tokenizer_config.json"
    edited = config.read_text() + "\n"
    config.write_text(edited)
    run.train("phases.0.steps=12")
    assert run.saved_steps() == [4, 6, 10, 12]
    assert [path.read_text() for path in run.dir.glob("logs/edited-*")] == [edited]


def test_eval_shows_how_much_of_another_data_sets_held_out_text_was_trained_on(
    new_run, data, text, tmp_path
):
    run = new_run()
    run.train()
    (tmp_path / "new").write_text(invented_text(20, seed=2))
    for name, flags, least, most in [
        ("more", [text, "--heldout-fraction", 0.1], 0, 0.01),
        ("swapped", ["--heldout", text], 0.8, 0.97),
    ]:
        drover("prepare", tmp_path / "new", *flags, "--tokenizer", data, "--out", tmp_path / name)
        scores = drover_json("eval", run.dir, "--data", tmp_path / name, "--examples", 5)
        assert least <= scores["share_in_training"] <= most


def test_an_override_holds_and_each_change_is_an_event_and_in_the_card(new_run):
    run = new_run(schedule={"decay_power": 0})
    run.train("phases.0.learning_rate=0.001", "phases.0.steps=2")
    assert "phases.0.learning_rate=0.001" in run.train("phases.0.steps=4").stderr
    run.job.write_text(run.job.read_text().replace("learning_rate: 0.01", "learning_rate: 0.02"))
    run.train("phases.0.steps=6")
    assert run.column("learning_rate") == [0.001] * 4 + [0.02] * 2

    event = run.events("settings")[-1]
    assert event["step"] == 4
    assert "phases.0.learning_rate changes from 0.001 to 0.02" in event["message"]
    card = (run.export() / "README.md").read_text()
    assert 'after step 4: phases.0.learning_rate from "0.001" to "0.02"' in card

    # An edit to the run directory's job.yaml is neither overwritten nor ignored.
    own = run.dir / "job.yaml"
    own.write_text(own.read_text().replace("steps: 6", "steps: 7"))
    assert "job.yaml has been edited" in run.train(code=2).stderr
    drover("train", own, "--run-dir", run.dir)
    assert run.column("step")[-1] == 7
    own.write_text(own.read_text().replace("threads: 1", "threads: 2"))
    drover("train", own, "--run-dir", run.dir)
    assert "threads=2" in run.train().stderr


def test_a_source_model_that_has_changed_is_refused(new_run):
    source = new_run("source")
    source.train()
    run = new_run(model={"from": str(source.dir)})
    run.train()
    source.train("phases.0.steps=8")
    assert "has changed since this run copied its weights" in run.train(code=2).stderr
    assert "already finished" in drover("train", run.dir / "job.yaml", "--run-dir", run.dir).stderr

    student = new_run("student", distill={"teacher": str(source.dir)})
    assert "trained on lengths up to 32" in student.train("phases.0.length=64", code=2).stderr


def test_a_trace_on_a_rank_that_does_not_exist_is_refused(new_run):
    assert "the last rank is 0" in new_run().train("trace={steps: [2], rank: 1}", code=2).stderr


def test_an_unrelated_folder_with_an_attempts_subfolder_is_refused(new_run):
    run = new_run()
    for name in ["attempts/first.txt", "tokenizer/vocab.txt", "job.yaml"]:
        (run.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (run.dir / name).write_text("mine")
    before = snapshot(run.dir)
    assert "is not a run directory" in run.train(code=2).stderr
    assert snapshot(run.dir) == before


def test_a_run_is_no_more_readable_than_its_data(new_run, data, tmp_path):
    private = shutil.copytree(data, tmp_path / "private")
    private.chmod(0o700)
    run = new_run()
    run.train(f"data.path={private}", umask=0o022)
    assert (run.dir / "details.jsonl").exists()
    assert [path for path in run.dir.rglob("*") if path.stat().st_mode & 0o077] == []

    # Simulate a file that was written while the data was still public.
    (run.dir / "details.jsonl").chmod(0o644)
    run.train("phases.0.steps=7", umask=0o022)
    assert (run.dir / "details.jsonl").stat().st_mode & 0o077 == 0
