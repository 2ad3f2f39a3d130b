"""Tests automatic rollback after divergence, and `drover rollback`."""

import json
import re

import pytest
from harness import ENDLESS, EXACT, Running, drover, drover_json, snapshot, wait_until

PHASES = [{"steps": 1000, "length": 32, "global_batch": 16, "learning_rate": 0.001}]


def run_that_will_diverge(new_run, rate):
    run = new_run(
        **EXACT,
        phases=PHASES,
        schedule={"decay_power": 0},
        optimizer={"name": "adamw"},
        checkpoint={"every_steps": 10},
        recovery={"spike_steps": 4},
    )
    run.train("phases.0.steps=40")
    digests = run.column("examples_digest")
    return run, digests, ["phases.0.steps=70", f"phases.0.learning_rate={rate}"]


@pytest.mark.parametrize(("rate", "cause"), [(3, "the loss rose from"), (1e30, "was not finite")])
def test_divergence_rolls_back_and_when_it_recurs_says_what_to_change(new_run, rate, cause):
    run, digests, diverging = run_that_will_diverge(new_run, rate)
    messages = run.train(*diverging, workers=2, code=1).stderr
    assert re.search(
        f"diverged at step 42: .*{cause}.* back to step 30, skipping the data of steps 37", messages
    )
    assert run.status()["state"] == "diverged"
    assert json.loads((run.dir / "rollbacks/1.json").read_text())["automatic"]
    assert run.saved_steps()[-1] == 30
    assert "has diverged" in drover("export", run.dir, "--out", run.dir / "out", code=2).stderr

    # After the rollback that the message suggests, the same command that diverged succeeds.
    step, key = re.search(r"drover rollback RUN --to (\d+) (\S+)=RATE", messages).groups()
    drover("rollback", run.dir, "--to", step, f"{key}=0.001", "--skip", "none")
    run.train(*diverging)
    assert run.column("examples_digest")[:36] == digests[:36]
    assert not set(run.column("examples_digest")[36:]) & set(digests)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        # In these two cases the only step has a finite loss, but its update overflows the weights.
        (["phases.0.steps=1", "evaluation.examples=0"], "not all of the weights are finite"),
        (["phases.0.steps=1"], "the last held-out scores are not finite"),
        # Here the job reaches its last step before enough steps are skipped to count as divergence.
        (["phases.0.learning_rate=1e30"], "the job ended with 5 steps"),
    ],
)
def test_a_run_that_ends_on_numbers_that_are_not_finite_has_diverged(new_run, overrides, cause):
    run = new_run(optimizer={"name": "adamw"}, recovery={"max_rollbacks": 0})
    assert cause in run.train("phases.0.learning_rate=1e39", *overrides, code=1).stderr
    assert run.status()["state"] == "diverged"
    assert list(run.dir.glob("checkpoints/*")) == []


def test_the_spike_detector_is_part_of_the_checkpoint(new_run):
    run, _, diverging = run_that_will_diverge(new_run, 3)
    run.train(*diverging, "phases.0.steps=42")
    messages = run.train(*diverging, "recovery.max_rollbacks=0", code=1).stderr
    assert re.search("diverged at step 42: .* stayed high for 4 steps", messages)
    assert run.column("step")[-1] <= 44


def test_a_rollback_by_hand_skips_the_undone_steps_and_keeps_their_checkpoints_aside(new_run):
    run = new_run(schedule={"decay_power": 0}, checkpoint={"every_steps": 2})
    run.train("phases.0.steps=10")
    digests = run.column("examples_digest")
    drover("rollback", run.dir, "--to", 6, "phases.0.learning_rate=0.002", "--skip", "7-8")
    assert (run.status()["state"], run.status()["step"]) == ("stopped", 6)
    assert json.loads((run.export() / "drover.json").read_text())["step"] == 6

    run.train("phases.0.steps=10")
    assert run.column("examples_digest")[:8] == digests[:6] + digests[8:]
    assert run.column("learning_rate") == [0.01] * 6 + [0.002] * 4
    abandoned = sorted(run.dir.glob("abandoned/*"))
    assert [path.name for path in abandoned] == ["step-10.attempt-2", "step-8.attempt-2"]
    assert drover_json("fill-mask", abandoned[0], "ba [MASK]")["blanks"]

    digests = run.column("examples_digest")
    assert "steps 9 to 10" in drover("rollback", run.dir, "--to", 8).stderr
    run.train("phases.0.steps=10")
    assert not set(run.column("examples_digest")[8:]) & set(digests)


def test_a_rollback_of_a_live_run_survives_a_kill(new_run):
    run = new_run(**ENDLESS, **EXACT, checkpoint={"every_steps": 20, "keep": 9999})
    with Running(run, "--unattended") as running:
        wait_until(lambda: 60 in run.saved_steps(), "three checkpoints")
        coordinator = running.coordinator()
        coordinator.suspend()
        drover("rollback", run.dir, "--to", 20, "phases.0.learning_rate=0.002", "--skip", "31-50")
        coordinator.kill()
        run.wait_for_attempt(2)
        wait_until(lambda: run.written_status()["saved_step"] >= 40, "a new checkpoint")
        drover("rollback", run.dir, "--to", 40, "--skip", "none")
        run.wait_for_attempt(3)
        drover("stop", run.dir)
        running.finish(75)
    assert [event["step"] for event in run.events("start")] == [0, 20, 40]

    expected = new_run("expected", **ENDLESS, **EXACT)
    expected.train("phases.0.steps=20")
    # The skipped range holds the examples of steps 31 to 50, at 7 examples per step.
    skipped = "data.skipped=[{length: 32, begin: 210, end: 350}]"
    last = f"phases.0.steps={run.saved_steps()[-1]}"
    expected.train(last, "phases.0.learning_rate=0.002", skipped)
    assert run.state_bytes() == expected.state_bytes()


def test_a_wrong_rollback_records_nothing(new_run):
    run = new_run(checkpoint={"every_steps": 2})
    run.train()
    before = snapshot(run.dir)
    for arguments, cause in [
        (["--to", 3], "can go back only to: 0, 2, 4, 6"),
        (["--to", 4, "--skip", "3-5"], "FIRST-LAST within 5-6"),
        (["--to", 4, "seed=2"], "seed is 2, but this run was trained with 1"),
        (["--to", 0, "model.hidden_size=64"], "cannot be changed by a rollback"),
        (["--to", 4, "phases.0.learning_rat=1"], "Did you mean"),
        (["--to", 4, "schedule.learning_rate=1"], "conflicts with"),
    ]:
        assert cause in drover("rollback", run.dir, *arguments, code=2).stderr
    assert snapshot(run.dir) == before
