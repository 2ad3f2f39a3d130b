"""Tests that the --out folder of `drover finetune` loses no work and exposes no training text."""

import os
import shutil
import stat

import pytest
from finetuning import BRIEF, lines_of, results_in, run_in
from harness import drover, flip_last_byte, snapshot
from invented_tasks import task_file, write_task
from saved_models import save, tiny_model


@pytest.fixture
def command(tmp_path, data):
    source = save(tiny_model("bert", layers=1), tmp_path / "source", data)
    source.chmod(0o755)
    for path in source.iterdir():
        path.chmod(0o644)
    flags = write_task(tmp_path, "sst2", train=16, dev=6)
    return ["finetune", source, *flags, "--out", tmp_path / "out", *BRIEF]


def test_a_finished_folder_never_changes(tmp_path, command):
    out = tmp_path / "out"
    drover(*command)
    (out / "README.md").write_text("My own words.")
    shutil.copy(tmp_path / "train", out / "data/train.tsv")
    before = snapshot(out)

    assert "already has the model" in drover(*command).stderr
    moved = [out / "data/train.tsv" if part == tmp_path / "train" else part for part in command]
    drover(*moved)
    assert "never changes" in drover(*command, "phases.0.steps=3", code=2).stderr
    by_epochs = [part for part in command if part != "phases.0.steps=2"]
    assert "never changes" in drover(*by_epochs, "--epochs", 5, code=2).stderr
    assert "learning_rate is 0.5" in drover(*command, "phases.0.learning_rate=0.5", code=2).stderr
    score = ["eval", out, "--task", "sst2", "--dev", tmp_path / "dev", "--predictions"]
    assert "finished" in drover(*score, out / "predictions.jsonl", code=2).stderr
    assert "overwrites nothing" in drover(*score, out / "model.safetensors", code=2).stderr
    flip_last_byte(tmp_path / "source/model.safetensors")
    assert "has changed since" in drover(*command, code=2).stderr
    (tmp_path / "dev").write_text(task_file("sst2", 6, 3))
    assert "other examples" in drover(*command, code=2).stderr
    assert snapshot(out) == before


def test_resuming_keeps_the_users_files_and_overrides(tmp_path, command):
    out = tmp_path / "out"
    drover(*command, "phases.0.learning_rate=0.001", "seed=5")
    (out / "results.json").unlink()  # Without results.json, the fine-tuning looks interrupted.
    own = {out / "README.md": "My own words.", out / "data/notes.txt": "More of them."}
    for path, text in own.items():
        path.write_text(text)
    weights = (out / "model.safetensors").read_bytes()

    # The earlier override of global_batch=4 still applies, so 2 epochs of 16 examples are 8 steps.
    drover(*[part for part in command if not str(part).startswith("phases.")], "--epochs", 2)
    assert run_in(out).saved_steps()[-1] == 8
    assert "learning_rate: 0.001" in (out / "run/job.yaml").read_text()
    assert (out / "model.safetensors").read_bytes() != weights
    assert {path: path.read_text() for path in own} == own
    assert results_in(out)["examples"] == 6


@pytest.mark.parametrize(("source_mode", "model_mode"), [(0o644, 0o644), (0o600, 0o600)], ids=oct)
def test_text_and_the_token_are_kept_from_others_and_from_uploads(
    tmp_path, command, source_mode, model_mode
):
    def mode(name):
        return stat.S_IMODE((tmp_path / "out" / name).stat().st_mode)

    for name in ["train", "dev"]:
        (tmp_path / name).chmod(source_mode)
    drover(*command, umask=0o022)
    assert (mode("data"), mode("run")) == (0o700, 0o700)
    assert (mode("model.safetensors"), mode("predictions.jsonl")) == (model_mode, model_mode)
    ignored = (tmp_path / "out/.gitignore").read_text().splitlines()
    assert {"data/", "run/", "predictions.jsonl"} <= set(ignored)


def test_predictions_replace_only_predictions_and_go_into_a_pipe(tmp_path, data):
    model = tiny_model("bert", layers=1, head="ForSequenceClassification")
    (tmp_path / "set").mkdir()
    for path in [tmp_path / "set/a.tsv", tmp_path / "other.tsv"]:
        path.write_text(task_file("sst2", 6, 1))
    (tmp_path / "set/a.tsv").chmod(0o600)
    command = ["eval", save(model, tmp_path / "model", data), "--task", "sst2"]
    command += ["--dev", tmp_path / "set", "--predictions"]
    before = snapshot(tmp_path)
    for name in ["other.tsv", "set/a.tsv", "set/new.jsonl", "model/config.json"]:
        assert "--predictions" in drover(*command, tmp_path / name, code=2).stderr
    assert snapshot(tmp_path) == before

    drover(*command, tmp_path / "said")
    assert len(lines_of(tmp_path / "said")) == 6
    assert stat.S_IMODE((tmp_path / "said").stat().st_mode) == 0o600
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        drover(*command, tmp_path / "pipe")
        assert pipe.read() == (tmp_path / "said").read_text()
