"""Tests runs on storage that caches failed lookups as NFS does, using stale_lookups.cc."""

import pytest
from harness import BIN, ENDLESS, EXACT, Running, drover
from waiting import wait_until


@pytest.fixture
def run(new_run, monkeypatch):
    run = new_run(**ENDLESS, **EXACT, checkpoint={"every_steps": 0, "every_minutes": 60})
    monkeypatch.setenv("LD_PRELOAD", str(BIN / "tests/e2e/stale_lookups.so"))
    monkeypatch.setenv("STALE_FOLDER", str(run.dir))
    return run


def wait_for_polls(run):
    """Waits until the coordinator has looked for requests, and so has cached their absence."""
    seen = run.wait_for_attempt(1)["step"]
    wait_until(lambda: run.written_status()["step"] > seen, "a later status")


def test_save_rollback_and_stop_reach_the_coordinator(run):
    with Running(run) as running:
        wait_for_polls(run)
        drover("save", run.dir)
        (saved,) = run.saved_steps()
        drover("rollback", run.dir, "--to", saved)
        run.wait_for_attempt(2)
        drover("stop", run.dir)
        running.finish(75)
    assert [event["step"] for event in run.events("start")] == [0, saved]


def test_a_replaced_coordinator_stops_without_waiting_for_a_save(run):
    with Running(run) as running:
        wait_for_polls(run)
        (run.dir / "attempts/2.json").write_text("{}")
        assert "has taken over" in running.finish(2)
    assert run.saved_steps() == []
