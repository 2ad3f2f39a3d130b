"""Tests all-reduce overlap, activation recomputation, fp16 and traces, through `drover train`."""

import json
import resource

import pytest
from harness import KEEP_GRADIENT, TINY_MODEL
from numerics import gradient_error


@pytest.mark.parametrize("sharing", ["all", "none"])
def test_overlapped_and_recomputed_steps_give_the_plain_gradient(new_run, sharing):
    job = {"model": TINY_MODEL | {"sharing": sharing, "num_hidden_layers": 3}, "micro_batch": 2}
    plain = new_run("plain", **job, overlap=False)
    plain.train(*KEEP_GRADIENT)
    for workers in [1, 2, 3]:
        for recompute in [False, True]:
            run = new_run(f"on{workers}-{recompute}", **job, recompute=recompute)
            run.train(*KEEP_GRADIENT, workers=workers)
            assert gradient_error(run, plain) < 1e-5


def test_fp16_follows_fp32_and_resumes_with_its_loss_scale(new_run):
    job = {"schedule": {"decay_power": 0}}
    exact = new_run("exact", **job)
    unbroken, resumed = (new_run(name, **job, precision="fp16") for name in ["one", "two"])
    exact.train(workers=2)
    unbroken.train(workers=2)
    assert unbroken.column("loss_scale") == [2048] * 6
    assert unbroken.column("loss") == pytest.approx(exact.column("loss"), rel=1e-3)
    assert unbroken.column("grad_norm") == pytest.approx(exact.column("grad_norm"), rel=1e-2)

    resumed.train("phases.0.steps=3", workers=2)
    resumed.train("phases.0.steps=6", workers=2)
    assert resumed.state_bytes() == unbroken.state_bytes()
    state = json.loads((resumed.checkpoint() / "manifest.json").read_text())["state"]
    assert (state["loss_scale"], state["steps_at_loss_scale"]) == (2048, 6)


def test_a_trace_shows_the_chosen_steps_and_changes_nothing(new_run):
    plain, traced = new_run("plain"), new_run("traced", trace={"steps": [2, 3], "rank": 1})
    plain.train(workers=2)
    assert "trace-3.json" in traced.train(workers=2).stderr
    assert traced.state_bytes() == plain.state_bytes()
    assert sorted(path.stem for path in traced.dir.glob("logs/trace-*")) == ["trace-2", "trace-3"]
    events = json.loads((traced.dir / "logs/trace-3.json").read_text())["traceEvents"]
    names = [e["name"] for e in sorted(events, key=lambda e: e["ts"]) if e["ph"] == "X"]
    spans = [
        "forward",
        "backward",
        "deferred weight gradients",
        "wait for the all-reduce",
        "update",
    ]
    assert [name for name in dict.fromkeys(names) if name in spans] == spans


def limit_address_space():
    """Caps the address space at 1 TiB, so that a huge allocation fails.

    A machine with unlimited overcommit would otherwise grant it, and then run out of memory.
    """
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (2**40, resource.RLIM_INFINITY))


def test_running_out_of_memory_names_the_settings(new_run):
    model = TINY_MODEL | {"hidden_size": 2, "num_attention_heads": 1, "intermediate_size": 2**20}
    phases = [{"steps": 1, "length": 64, "global_batch": 16384, "learning_rate": 0.01}]
    run = new_run(model=model | {"embedding_size": 2}, phases=phases, micro_batch=16384)
    message = run.train(code=2, preexec_fn=limit_address_space).stderr
    assert "out of memory. Lower micro_batch from 16384, or set recompute=true." in message
