"""Tests phases that run only a model's first layers, and the growth between them."""

import numpy as np
import pytest
from harness import EXACT, TINY_MODEL, Run, drover, drover_json
from reference import NO_DROPOUT, examples_of_step, load_export, loss_of

PHASE = {"steps": 2, "length": 24, "global_batch": 6, "learning_rate": 0.01}
PHASES = [PHASE | {"num_hidden_layers": 2}, PHASE]
UNFACTORIZED = TINY_MODEL | {"embedding_size": 32, "num_hidden_layers": 5}
MODELS = {
    "albert": TINY_MODEL | {"num_hidden_layers": 5},
    "half-shared": TINY_MODEL | {"num_hidden_layers": 5, "sharing": "ffn", "inner_group_num": 2},
    "bert": UNFACTORIZED | {"preset": "bert-base"},
    "modernbert": UNFACTORIZED | {"preset": "modernbert-base"},
}


@pytest.mark.parametrize("name", ["albert", "bert", "modernbert"])
def test_a_shallow_phase_is_the_model_of_its_first_layers(new_run, data, name):
    run = new_run(model=MODELS[name] | NO_DROPOUT, phases=PHASES, evaluation={"examples": 9})
    run.train("checkpoint.every_steps=1", "checkpoint.keep=4")
    for step, layers in [(1, 2), (3, 5)]:
        out = run.dir.with_name(f"step{step}")
        drover("export", next(run.dir.glob(f"checkpoints/step-*{step}")), "--out", out)
        model = load_export(out)
        assert model.config.num_hidden_layers == layers
        expected = loss_of(model, examples_of_step(run, step + 1)).item()
        assert run.column("loss")[step] == pytest.approx(expected, rel=1e-4)
    shallow = next(run.dir.glob("checkpoints/step-*2"))
    scores = drover_json("eval", shallow, "--data", data, "--examples", 9, "--precision", "fp32")
    assert scores["mlm_loss"] == pytest.approx(run.metrics("eval")[1]["mlm_loss"], rel=1e-5)
    average = ["export", run.dir, "--out", run.dir.with_name("mean"), "--average", 3]
    assert "had fewer layers at step 2" in drover(*average, code=2).stderr


@pytest.mark.parametrize("name", ["half-shared", "bert", "modernbert"])
def test_new_layers_are_copies_with_their_moments(new_run, name):
    """The last step has a rate of 0. Without copies, its moments would have one step of three."""
    phases = [PHASES[0], PHASE | {"steps": 1, "warmup_steps": 1}]
    optimizer = {"name": "adamw", "beta1": 0.9999, "beta2": 0.9999}
    run = new_run(model=MODELS[name], phases=phases, optimizer=optimizer)
    run.train()
    weights, moments = run.tensors("weights"), run.tensors("second_moment")
    blocks = 2 * MODELS[name].get("inner_group_num", 1)
    copies = 0
    for tensor in weights:
        part, number, *rest = tensor.split(".")
        source = ".".join([part, str(int(number) % blocks), *rest]) if number.isdigit() else tensor
        if source != tensor and source in weights:
            assert np.array_equal(weights[tensor], weights[source]), tensor
            copies += 1
    assert copies >= 20
    new, old = (moments[f"attention.{i}.value.weight"] for i in [blocks + 1, 1])
    assert new.sum() > old.sum() / 2


@pytest.mark.parametrize(("name", "recompute"), [("albert", False), ("modernbert", True)])
def test_workers_and_stops_change_no_bit(new_run, name, recompute):
    job = {"optimizer": {"name": "muon"}, "schedule": {"decay_power": 0}, "recompute": recompute}
    run = new_run(model=MODELS[name], phases=PHASES, **job, **EXACT)
    run.train("checkpoint.every_steps=1", "checkpoint.keep=4", workers=3)
    for step, workers in [(1, 1), (2, 2)]:
        fork = new_run(f"fork{step}")
        drover("fork", run.dir, "--step", step, "--out", fork.dir)
        drover("resume", fork.dir, "--workers", workers)
        assert fork.state_bytes() == run.state_bytes()
    assert "this run was trained with 2" in run.train("phases.0.num_hidden_layers=1", code=2).stderr


def test_an_overlapped_all_reduce_waits_for_the_active_layers(new_run):
    runs = [new_run(f"on{n}", model=MODELS["bert"], phases=PHASES) for n in (1, 2)]
    for workers, run in enumerate(runs, 1):
        run.train(workers=workers)
    assert runs[1].column("grad_norm") == pytest.approx(runs[0].column("grad_norm"), rel=1e-3)


def test_a_decayed_branch_can_end_in_a_shallow_phase(tmp_path, new_run, data):
    phase = {"steps": 4, "length": 24, "global_batch": 6}
    schedule = {"style": "wsd", "learning_rate": 0.01, "decay_steps": 4}
    phases = [phase | {"num_hidden_layers": 2}, phase]
    parent = new_run(model=MODELS["bert"], phases=phases, schedule=schedule)
    parent.train()
    branch = Run(tmp_path / "branch", data)
    shorter = ["phases.1=null", "phases.0.steps=8"]
    said = drover("fork", parent.dir, "--step", 4, "--out", branch.dir, *shorter).stderr
    assert "the final model has 2 of the 5" in said
    assert "was 0.01 in that step, and will be 0.01 in the next" in said
    drover("resume", branch.dir)
    assert branch.column("learning_rate") == parent.column("learning_rate")
    assert load_export(branch.export()).config.num_hidden_layers == 2


def test_plan_counts_only_the_active_layers(new_run):
    phases = [PHASE | {"num_hidden_layers": 6}, PHASE]
    run = new_run(model={"preset": "bert-base"}, phases=phases, optimizer={"name": "muon"})
    plan = drover_json("plan", run.job, "--no-trial")
    shallow, deep = (phase["flops_per_step"] for phase in plan["phases"])
    assert 0.45 < shallow / deep < 0.5
    shallow, deep = plan["cluster"]["scaling"][0]["seconds_per_step"]
    assert shallow < 0.75 * deep


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("phases.0.num_hidden_layers=6", "the model has only 5 layers"),
        ("phases.1.num_hidden_layers=1", "a model only grows"),
        ("model.num_hidden_groups=5", "needs a model.num_hidden_groups of 1"),
    ],
)
def test_growth_that_cannot_work_is_refused(new_run, override, message):
    run = new_run(model=MODELS["albert"], phases=PHASES)
    assert message in run.train(override, code=2).stderr


def test_trained_layers_are_never_overwritten(new_run):
    first = new_run("first", model=MODELS["bert"], phases=[PHASE])
    first.train()
    run = new_run(model={"from": str(first.dir)}, phases=PHASES)
    assert "only for pretraining from random weights" in run.train(code=2).stderr
