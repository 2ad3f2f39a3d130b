"""Tests training on a weighted mix of data sets."""

import pytest
import yaml
from harness import EXACT, SPECIALS, Run, drover, drover_json


@pytest.fixture
def mix(tmp_path, data):
    """Returns a mix of the `data` fixture, with weight 3, and a text of one repeated word."""
    (tmp_path / "chant").write_text(("Ba " * 40 + "\n\n") * 12)
    drover("prepare", tmp_path / "chant", "--tokenizer", data, "--out", tmp_path / "small")
    return {"mix": [{"path": str(data), "weight": 3}, {"path": str(tmp_path / "small")}]}


def mixed_run(folder, mix, **job):
    run = Run(folder, "", **job)
    run.job.write_text(yaml.safe_dump(yaml.safe_load(run.job.read_text()) | {"data": mix}))
    return run


def test_a_mix_follows_its_weights_on_any_workers_and_through_a_restart(tmp_path, mix):
    run = mixed_run(tmp_path / "run", mix, **EXACT, schedule={"decay_power": 0})
    said = run.train("phases.0.global_batch=20", "phases.0.steps=2", workers=3).stderr
    assert f"25% from {tmp_path / 'small'}" in said
    run.train("phases.0.steps=6", workers=2)
    run.assert_same_as_unbroken()
    assert run.metrics("eval")

    examples = drover_json("inspect", run.dir, "--step", 4, "--examples", 20)["examples"]
    words = [[w for w in example["text"].split() if w not in SPECIALS] for example in examples]
    assert sum(each.count("ba") > 0.5 * len(each) for each in words) == 5
    refusal = run.train("phases.0.global_batch=20", "data.mix.0.weight=1", code=2).stderr
    assert "data.mix.0.weight is 1, but this run was trained with 3" in refusal
    assert str(tmp_path) not in (run.export() / "README.md").read_text()


def test_each_data_set_of_a_mix_is_scored_and_the_means_are_weighted(tmp_path, mix, data):
    (tmp_path / "line").write_text("Ko mi ra tu. " * 8)
    flags = ["--heldout", tmp_path / "line", "--tokenizer", data, "--out", tmp_path / "scored"]
    drover("prepare", tmp_path / "chant", *flags)
    mix["mix"][1]["path"] = str(tmp_path / "scored")
    run = mixed_run(tmp_path / "run", mix, evaluation={"examples": 40})
    run.train(workers=2)
    flags = ["--examples", 20, "--precision", "fp32"]
    large, small = (drover_json("eval", run.dir, "--data", p["path"], *flags) for p in mix["mix"])
    mixed = run.metrics("eval")[-1]
    assert small["examples"] < large["examples"] == 20
    assert mixed["examples"] == small["examples"] + 20
    # A mix renumbers its shards, which changes the random masks, so the losses are only close.
    expected = 0.75 * large["mlm_loss"] + 0.25 * small["mlm_loss"]
    assert mixed["mlm_loss"] == pytest.approx(expected, rel=0.05)


def test_a_mix_needs_one_vocabulary_and_no_path_beside_it(tmp_path, mix, data):
    run = mixed_run(tmp_path / "run", mix)
    assert "exclude each other" in run.train(f"data.path={data}", code=2).stderr
    flags = ["--tokenizer", data, "--strip-accents", "--out", tmp_path / "other"]
    drover("prepare", tmp_path / "chant", *flags)
    refusal = run.train(f"data.mix.1.path={tmp_path / 'other'}", code=2).stderr
    assert "other has another vocabulary than" in refusal
