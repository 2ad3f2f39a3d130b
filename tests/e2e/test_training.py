"""Tests what a training run computes, on any number of workers and across restarts."""

import math
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import yaml
from harness import (
    ENDLESS,
    EXACT,
    KEEP_GRADIENT,
    SPECIALS,
    TINY_MODEL,
    Run,
    Running,
    drover,
    drover_json,
    flip_last_byte,
    snapshot,
    wait_until,
)
from numerics import gradient_error
from safetensors.torch import load_file

# Each pair is (workers, micro-batch size), for a global batch of 7.
SPLITS = [(1, 7), (2, 1), (3, 2)]


@pytest.mark.parametrize(("pair_task", "masking"), [("sop", "ngram"), ("nsp", "whole_word")])
def test_every_split_sees_the_same_examples_and_gets_the_same_gradient(new_run, pair_task, masking):
    objective = {"pair_task": pair_task, "masking": masking}
    runs = []
    for workers, micro_batch in SPLITS:
        runs.append(new_run(f"on{workers}", objective=objective, micro_batch=micro_batch))
        # The weights barely move at this learning rate, so the last gradients are comparable.
        overrides = [*KEEP_GRADIENT, "phases.0.steps=5", "phases.0.learning_rate=1e-12"]
        runs[-1].train(*overrides, workers=workers)

    assert len(set(runs[0].column("examples_digest"))) == 5
    for run in runs[1:]:
        assert run.column("examples_digest") == runs[0].column("examples_digest")
        assert run.column("loss") == pytest.approx(runs[0].column("loss"), rel=1e-6)
        for line, first in zip(run.metrics("eval"), runs[0].metrics("eval"), strict=True):
            assert line.pop("intervals") == {
                key: pytest.approx(ends, abs=1e-5) for key, ends in first.pop("intervals").items()
            }
            assert line | {"time": 0} == pytest.approx(first | {"time": 0}, abs=1e-5)
        assert gradient_error(run, runs[0]) < 1e-5


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_resuming_from_any_step_gives_the_same_bits(new_run, data, precision):
    epoch = drover_json("inspect", data, "--length", 64)["epoch"]["examples"]
    phases = [
        {"steps": 3, "length": 64, "global_batch": epoch, "learning_rate": 0.01, "warmup_steps": 2},
        {"steps": 4, "length": 16, "global_batch": 9, "learning_rate": 0.02},
    ]
    run = new_run(phases=phases, precision=precision, checkpoint={"every_steps": 1, "keep": 99})
    run.train(workers=2)
    expected = run.state_bytes(), run.column("loss")

    # Step 5 is in the middle of a shard, step 3 ends a phase, and step 1 ends an epoch in warm-up.
    for step in [5, 3, 1]:
        for later in range(step + 1, 8):
            flip_last_byte(run.checkpoint(later) / "rank-00001.safetensors")
        messages = run.train(workers=2).stderr
        assert f"skipping the checkpoint of step {step + 1}" in messages
        assert f"resuming after step {step}" in messages
        assert (run.state_bytes(), run.column("loss")) == expected


def test_ctrl_c_saves_and_resuming_gives_the_same_bits(new_run):
    job = ENDLESS | {"threads": 2, "precision": "auto"}
    run, unbroken = new_run(**job), new_run("unbroken", **job)
    with Running(run, workers=1) as running:
        os.killpg(running.process.pid, signal.SIGINT)
        assert "run the same command to resume" in running.finish(75)
    stopped = run.saved_steps()[-1]
    assert run.column("step") == list(range(1, stopped + 1))

    for each in [run, unbroken]:
        each.train(f"phases.0.steps={stopped + 5}")
    assert run.state_bytes() == unbroken.state_bytes()
    assert run.column("loss") == unbroken.column("loss")


def test_a_checkpoint_resumes_on_another_number_of_workers(new_run):
    run, unbroken = (new_run(name, schedule={"decay_power": 0}) for name in ["run", "unbroken"])
    unbroken.train()
    for workers, steps in [(3, 2), (1, 4), (2, 6)]:
        run.train(f"phases.0.steps={steps}", workers=workers)
    assert run.column("examples_digest") == unbroken.column("examples_digest")
    assert run.column("loss") == pytest.approx(unbroken.column("loss"), rel=1e-4)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_reproducible_runs_export_identical_files_on_any_workers(new_run, precision):
    job = EXACT | {"precision": precision, "schedule": {"decay_power": 0}}
    runs = [new_run(f"on{workers}", **job) for workers in [1, 2, 3]]
    for workers, run in enumerate(runs, 1):
        run.train(workers=workers)
    runs.append(new_run("resumed", **job))
    for workers, steps in [(3, 2), (1, 4), (2, 6)]:
        runs[-1].train(f"phases.0.steps={steps}", workers=workers)

    exports = [snapshot(run.export()) for run in runs]
    cards = [export.pop(Path("README.md")).decode() for export in exports]
    assert cards[0] == cards[1] == cards[2] == re.sub(r"(?s)## Changes.*?(?=## )", "", cards[3])
    for run, export in zip(runs[1:], exports[1:], strict=True):
        assert export == exports[0]
        assert run.state_bytes() == runs[0].state_bytes()
        assert run.column("loss") == runs[0].column("loss")


def test_reproducible_sums_give_the_ordinary_gradient(new_run):
    exact, ordinary = new_run("exact", **EXACT), new_run("ordinary", micro_batch=2)
    for run in [exact, ordinary]:
        run.train(*KEEP_GRADIENT, workers=2)
    assert gradient_error(exact, ordinary) < 1e-6


def test_max_writers_does_not_change_the_saved_state(new_run):
    capped, free = (new_run(name, checkpoint={"every_steps": 2}) for name in ["capped", "free"])
    capped.train("checkpoint.max_writers=2", workers=3)
    free.train(workers=3)
    assert [len(list(run.checkpoint(4).glob("rank-*"))) for run in [capped, free]] == [2, 3]
    assert capped.state_bytes() == free.state_bytes()


def test_evaluation_leaves_training_alone_and_eval_repeats_it(new_run, data):
    often, never = new_run("often"), new_run("never")
    often.train("evaluation.every_steps=1")
    never.train("evaluation.examples=0")
    assert often.state_bytes() == never.state_bytes()
    assert (len(often.metrics("eval")), len(never.metrics("eval"))) == (7, 0)

    during = often.metrics("eval")[-1]
    for model in [often.dir, often.export()]:
        after = drover_json("eval", model, "--data", data, "--examples", 25, "--precision", "fp32")
        for key in ["mlm_loss", "mlm_accuracy", "context_gain", "pair_accuracy"]:
            assert after[key] == pytest.approx(during[key], abs=1e-5)
        right = after["pair_accuracy"] * after["labelled_examples"]
        assert right == pytest.approx(round(right))
        assert 0 < after["labelled_examples"] < 25


def test_a_run_says_when_too_few_pairs_have_a_label_and_trains_the_rest(new_run, data, tmp_path):
    assert "too few" not in new_run("usual").train().stderr
    (tmp_path / "text").write_text("A document of one sentence.\n\n" * 50)
    drover("prepare", tmp_path / "text", "--tokenizer", data, "--out", tmp_path / "data")
    run = Run(tmp_path / "run", tmp_path / "data")
    assert "0% of the examples have a pair label, too few" in run.train().stderr
    assert run.column("loss") == pytest.approx(run.column("mlm_loss"))


@pytest.mark.parametrize("optimizer", ["lamb", "adamw"])
def test_a_tiny_corpus_is_memorised(tmp_path, optimizer):
    words = [f"w{i}" for i in range(48)]
    (tmp_path / "vocab.txt").write_text("\n".join(SPECIALS + words))
    (tmp_path / "text").write_text("\n\n".join(" ".join(words[i::8]) for i in range(8)))
    sources = [tmp_path / "text", "--tokenizer", tmp_path / "vocab.txt", "--heldout-fraction", 0]
    drover("prepare", *sources, "--out", tmp_path / "data")
    run = Run(
        tmp_path / "run",
        tmp_path / "data",
        model=TINY_MODEL | {"initializer": "fan_in", "hidden_dropout_prob": 0},
        objective={"pair_task": "none", "masking": "token"},
        optimizer={"name": optimizer},
        phases=[{"steps": 500, "length": 64, "global_batch": 64, "learning_rate": 0.01}],
    )
    assert "no held-out text" in run.train().stderr
    assert run.column("loss")[0] == pytest.approx(math.log(len(SPECIALS + words)), rel=0.02)
    assert np.mean(run.column("mlm_accuracy")[-20:]) > 0.95
    predictions = drover_json("fill-mask", run.dir, "w3 w11 [MASK] w27 w35 w43")["blanks"][0]
    assert predictions[0]["token"] == "w19"


def test_a_model_that_knows_only_frequencies_has_no_context_gain_and_is_warned_of(new_run):
    model = TINY_MODEL | {"output_bias": "unigram", "initializer_range": 1e-6}
    run = new_run(model=model, evaluation={"every_steps": 3})
    assert "makes the same guesses for any text" in run.train("phases.0.learning_rate=1e-12").stderr
    assert run.metrics("eval")[-1]["context_gain"] == pytest.approx(0, abs=1e-3)


def test_a_global_batch_of_65536_is_accumulated(new_run):
    phase = {"steps": 1, "length": 8, "global_batch": 65536, "learning_rate": 0.01}
    run = new_run(phases=[phase])
    run.train(workers=2)
    assert 7 * 65536 < run.column("tokens")[0] <= 8 * 65536
    assert run.column("mlm_loss")[0] == pytest.approx(math.log(120), rel=0.02)


def test_more_workers_than_examples_and_shards_finish(tmp_path, data):
    (tmp_path / "text").write_text("Ba")
    drover("prepare", tmp_path / "text", "--tokenizer", data, "--out", tmp_path / "data")
    run = Run(tmp_path / "run", tmp_path / "data")
    run.train("phases.0.global_batch=2", workers=3)
    assert not any(run.column("skipped"))
    assert run.saved_steps() == [6]


def test_divergence_stops_the_run_and_a_good_checkpoint_survives(new_run):
    checkpoint = {"every_steps": 2, "keep": 1, "keep_older": False}
    run = new_run(optimizer={"name": "adamw"}, checkpoint=checkpoint, recovery={"max_rollbacks": 0})
    run.train()
    before = run.state_bytes()
    result = run.train("phases.0.steps=50", "phases.0.learning_rate=1e30", workers=2, code=1)
    assert "not finite for 11 steps in a row" in result.stderr
    assert (run.saved_steps(), run.state_bytes()) == ([6], before)

    run.train("phases.0.steps=9", "phases.0.learning_rate=0.01")
    assert run.column("skipped") == [False] * 9


def test_a_run_outlives_the_checkpoint_that_it_started_from(new_run):
    source = new_run("source", checkpoint={"every_steps": 2})
    source.train()
    run = new_run(model={"from": str(source.checkpoint(2))})
    # The first warm-up step has a learning rate of zero, so the weights stay as copied.
    run.train("phases.0.steps=1", "phases.0.warmup_steps=1")
    for step in [4, 6]:
        shutil.rmtree(source.checkpoint(step))
    assert run.state_bytes()[0] == source.state_bytes()[0]

    shutil.rmtree(source.dir)
    assert "resuming after step 1" in run.train("phases.0.steps=6").stderr


def test_checkpoints_follow_the_clock_and_are_pruned(new_run):
    run = new_run(
        **ENDLESS,
        checkpoint={"every_steps": 0, "every_minutes": 0.002, "keep": 2, "keep_older": False},
    )
    seen = set()
    with Running(run) as running:
        wait_until(lambda: seen.update(run.saved_steps()) or len(seen) > 3, "four checkpoints")
        running.process.terminate()
        running.finish(75)
    assert [c["intact"] for c in drover_json("inspect", run.dir)["checkpoints"]] == [True, True]


def test_the_resolved_job_repeats_the_run_and_a_finished_run_is_left_alone(new_run, tmp_path):
    run, copy = new_run('it\'s a "run"; $HOME : -n 2'), new_run("copy")
    run.train("seed=5")
    assert yaml.safe_load((run.dir / "job.yaml").read_text())["model"]["vocab_size"] == 120
    drover("train", run.dir / "job.yaml", "--run-dir", "copy", cwd=tmp_path)
    assert copy.state_bytes() == run.state_bytes()

    before = snapshot(run.dir)
    assert "already finished" in run.train("seed=5").stderr
    refusal = run.train("seed=5", "phases.0.learning_rate=0.5", code=2).stderr
    assert "learning_rate is 0.5, but this run was trained with 0.01 and it has finished" in refusal
    assert snapshot(run.dir) == before


def test_a_phase_has_its_own_mask_probability_but_evaluations_do_not(new_run):
    phase = {"steps": 2, "length": 32, "global_batch": 7, "learning_rate": 0.01}
    run = new_run(phases=[phase | {"mask_probability": 0.4}, phase], **EXACT)
    run.train()
    runs = {rate: new_run(f"at{rate}", phases=[phase, phase], **EXACT) for rate in [40, 15]}
    for rate, other in runs.items():
        other.train(f"objective.mask_probability={rate / 100}")
    high, low = (other.column("examples_digest") for other in runs.values())
    assert high[0] != low[0]
    assert run.column("examples_digest") == high[:2] + low[2:]
    assert run.metrics("eval")[0]["mlm_loss"] == runs[15].metrics("eval")[0]["mlm_loss"]
    refusal = run.train("phases.1.steps=3", "phases.1.mask_probability=0.2", code=2).stderr
    assert "phases.1.mask_probability is 0.2, but this run was trained without it" in refusal


def test_checkpoints_with_pruned_ones_between_them_are_not_averaged(tmp_path, new_run):
    run = new_run(checkpoint={"every_steps": 1, "keep": 2})
    run.train("phases.0.steps=20")
    run.train("phases.0.steps=21", "checkpoint.keep=12")
    steps = run.saved_steps()
    in_a_row = next(n for n in range(1, len(steps)) if steps[-n] - steps[-n - 1] > 1)
    export = ["export", run.dir, "--out", tmp_path / "mean", "--average"]
    refusal = drover(*export, in_a_row + 1, code=2).stderr
    assert f"too far apart to average. Lower --average to {in_a_row}" in refusal
    drover(*export, in_a_row)


def test_an_export_can_average_the_newest_checkpoints(tmp_path, new_run):
    run = new_run(checkpoint={"every_steps": 1})
    run.train("phases.0.steps=2")
    assert (
        "only 2"
        in drover("export", run.dir, "--average", 3, "--out", tmp_path / "x", code=2).stderr
    )
    run.train("phases.0.steps=5")
    for step in [3, 4, 5]:
        drover("export", run.checkpoint(step), "--out", tmp_path / str(step))
    drover("export", run.dir, "--average", 3, "--out", tmp_path / "mean")
    mean, *parts = (load_file(tmp_path / f"{name}/model.safetensors") for name in ["mean", 3, 4, 5])
    for name, tensor in mean.items():
        assert tensor.equal((sum(part[name].double() for part in parts) / 3).float()), name
    assert "after the steps 3, 4, 5." in (tmp_path / "mean/README.md").read_text()
    for source, count, cause in [
        (run.dir, 4, "checkpoint.keep=4"),
        (tmp_path / "3", 2, "not a run"),
    ]:
        refusal = drover("export", source, "--average", count, "--out", tmp_path / "x", code=2)
        assert cause in refusal.stderr
