"""Tests that damage to a run's files is either reported or harmless."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import Run, drover, snapshot

JOB = {"checkpoint": {"every_steps": 2}}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, data):
    """Returns a run that was rolled back to step 2, and then saved steps 4 and 6 and finished."""
    run = Run(tmp_path_factory.mktemp("finished") / "run", data, **JOB)
    run.train()
    drover("rollback", run.dir, "--to", 2, "phases.0.learning_rate=0.002")
    run.train()
    return run


@pytest.fixture
def run(new_run, finished):
    run = new_run(**JOB)
    shutil.copytree(finished.dir, run.dir)
    return run


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("damage", ["edited", "deleted"])
def test_only_a_resume_falls_back_from_a_lost_last_checkpoint(run, finished, data, damage):
    if damage == "edited":
        manifest = run.checkpoint(6) / "manifest.json"
        replace(manifest, '"num_attention_heads": 2', '"num_attention_heads": 4')
    else:
        shutil.rmtree(run.checkpoint(6))
        (run.dir / "status.json").unlink()
    assert "step-6" in drover("inspect", run.dir, code=2).stderr
    for command, *flags in [("export", "--out", run.dir.parent / "out"), ("eval", "--data", data)]:
        assert str(run.checkpoint(4)) in drover(command, run.dir, *flags, code=2).stderr
    assert "resuming after step 4" in run.train().stderr
    assert run.state_bytes() == finished.state_bytes()


def test_a_run_without_checkpoints_or_status_does_not_start_over(run):
    shutil.rmtree(run.dir / "checkpoints")
    (run.dir / "status.json").unlink()
    drover("inspect", run.dir, code=2)
    assert "had saved step 6" in run.train(code=2).stderr


def test_a_lost_tokenizer_is_reported_and_training_restores_it(run):
    shutil.rmtree(run.dir / "tokenizer")
    assert "tokenizer" in drover("inspect", run.dir, code=2).stderr
    run.train()
    drover("inspect", run.dir)


@pytest.mark.parametrize("damage", ["edited", "deleted"])
def test_a_lost_rollback_is_refused(run, damage):
    if damage == "edited":
        replace(run.dir / "rollbacks/1.json", "0.002", "0.003")
    else:
        shutil.rmtree(run.dir / "rollbacks")
    before = snapshot(run.dir)
    assert "rollbacks/1.json" in run.train("phases.0.steps=8", code=2).stderr
    assert "rollbacks/1.json" in drover("rollback", run.dir, "--to", 4, code=2).stderr
    assert snapshot(run.dir) == before


@pytest.mark.parametrize("lost", ["*.json", "1.json"])
def test_lost_attempts_do_no_harm(run, lost):
    for record in (run.dir / "attempts").glob(lost):
        record.unlink()
    if lost == "*.json":
        (run.dir / "attempts").rmdir()
    assert json.loads((run.export() / "drover.json").read_text())["step"] == 6
    run.train("phases.0.steps=8")
    assert (run.status()["state"], run.status()["attempt"]) == ("finished", 3)


def test_a_run_that_was_killed_after_its_last_save_is_finished_by_training_it(run):
    status = json.loads((run.dir / "status.json").read_text())
    del status["folder"]
    killed = status | {"state": "running", "process_start": "long ago"}
    (run.dir / "status.json").write_text(json.dumps(killed))
    assert run.status()["state"] == "lost"
    assert "already finished" in run.train().stderr
    assert run.status()["state"] == "finished"


def test_checkpoints_may_lie_on_another_file_system(run):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        moved = Path(shutil.move(run.dir / "checkpoints", elsewhere))
        assert moved.stat().st_dev != run.dir.stat().st_dev
        (run.dir / "checkpoints").symlink_to(moved)
        drover("rollback", run.dir, "--to", 4)
        run.train()
        assert len(list(moved.glob("abandoned/step-6.*"))) == 1
        drover("export", run.checkpoint(4), "--out", run.dir.parent / "out")
