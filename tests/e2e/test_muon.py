"""Tests Muon against torch.optim.Muon, and across workers, stops and backends."""

import numpy as np
import pytest
import torch
from harness import EXACT, KEEP_GRADIENT, TINY_MODEL, drover_json
from numerics import relative_error
from reference import NO_DROPOUT

RATE, DECAY, MOMENTUM = 0.01, 0.5, 0.8
JOB = {
    "model": TINY_MODEL | NO_DROPOUT | {"sharing": "attention", "initializer": "fan_in"},
    "optimizer": {"name": "muon", "weight_decay": DECAY, "max_grad_norm": 0},
    "schedule": {"decay_power": 0},
    "evaluation": {"examples": 0},
}


def block_matrices(tensors):
    in_blocks = (name for name in tensors if name.startswith(("attention.", "ffn.")))
    return [name for name in in_blocks if tensors[name].ndim == 2]


@pytest.mark.parametrize("kernels", ["fast", "reference", "emulated"])
def test_steps_equal_those_of_pytorch(new_run, monkeypatch, kernels):
    """Each step's gradient is recovered from the momentum in the checkpoints."""
    # PyTorch iterates in bf16, whose noise would hide a small mistake.
    monkeypatch.setattr(torch.Tensor, "bfloat16", torch.Tensor.clone)
    run = new_run(**JOB, kernels=kernels)
    run.train("phases.0.steps=1", f"optimizer.momentum={MOMENTUM}")
    weights, momenta = run.tensors("weights"), run.tensors("first_moment")
    theirs = {name: torch.tensor(weights[name]) for name in block_matrices(weights)}
    assert len(theirs) == 8
    optimizer = torch.optim.Muon(
        list(theirs.values()), RATE, DECAY, MOMENTUM, adjust_lr_fn="match_rms_adamw"
    )
    for name, weight in theirs.items():
        optimizer.state[weight]["momentum_buffer"] = torch.tensor(momenta[name])

    run.train("phases.0.steps=2", workers=3)
    ours, new_momenta = run.tensors("weights"), run.tensors("first_moment")
    for name, weight in theirs.items():
        weight.grad = torch.tensor((new_momenta[name] - MOMENTUM * momenta[name]) / (1 - MOMENTUM))
    optimizer.step()
    for name, weight in theirs.items():
        expected = weight.numpy() - weights[name]
        assert relative_error(ours[name] - weights[name], expected) < 1e-3, name


def test_the_momentum_is_of_the_gradient_and_other_tensors_follow_adamw(new_run):
    muon, adamw = new_run(**JOB), new_run("adamw", **JOB)
    muon.train(*KEEP_GRADIENT)
    adamw.train(*KEEP_GRADIENT, "optimizer.name=adamw")
    momenta, gradients = muon.tensors("first_moment"), adamw.tensors("first_moment")
    ours, theirs = muon.tensors("weights"), adamw.tensors("weights")
    for name in ours:
        if name in block_matrices(ours):
            assert relative_error(momenta[name], 0.05 * gradients[name]) < 1e-6, name
        else:
            assert np.array_equal(ours[name], theirs[name]), name


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_workers_threads_and_stops_change_no_bit(new_run, precision):
    """The matrices are large enough for threads to share each operation."""
    model = TINY_MODEL | {"hidden_size": 200, "intermediate_size": 330}
    run = new_run(**JOB | {"model": model}, **EXACT, precision=precision)
    run.train("phases.0.steps=2", workers=3)
    run.train("phases.0.steps=4", "threads=2")
    run.train("phases.0.steps=5", "threads=1", workers=2)
    run.assert_same_as_unbroken()


def test_plan_counts_the_orthogonalizations(new_run):
    run = new_run(**JOB | {"model": {"preset": "bert-base"}})

    def seconds(name):
        plan = drover_json("plan", run.job, "--no-trial", f"optimizer.name={name}")
        return [row["seconds"] for row in plan["cluster"]["scaling"]]

    extra = np.subtract(seconds("muon"), seconds("adamw"))
    assert 0.45 * extra[0] < extra[1] < 0.6 * extra[0]
