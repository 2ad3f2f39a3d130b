"""Tests saving, moving and copying a run while it trains, and a blocked pipe or a full disk."""

import contextlib
import os
import shutil
import subprocess

import pytest
from harness import BIN, ENDLESS, Running, drover, drover_json, snapshot, wait_until

PRUNING = ENDLESS | {"checkpoint": {"every_steps": 5, "keep": 2, "keep_older": False}}


def wait_for_save_after(run, step):
    wait_until(lambda: run.written_status().get("saved_step", 0) > step, f"a save after {step}")


def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    return reader, writer


@pytest.mark.parametrize("flags", [[], ["--unattended"]], ids=["plain", "unattended"])
def test_a_pipe_that_nobody_reads_holds_up_no_checkpoint(new_run, flags):
    run = new_run(**PRUNING)
    reader, writer = full_pipe()
    process = subprocess.Popen([BIN / "drover", *map(str, run.command(*flags))], stderr=writer)
    try:
        wait_for_save_after(run, 20)
        drover("stop", run.dir)
        assert process.wait(120) == 75
    finally:
        process.kill()
        os.close(reader)
        os.close(writer)


def test_a_save_on_request_and_a_rollbacks_target_outlive_pruning(new_run):
    run = new_run(**PRUNING)
    with Running(run, workers=1) as running:
        saved = int(drover("save", run.dir).stdout.rsplit("-")[-1])
        wait_for_save_after(run, saved + 50)
        for _ in range(20):
            drover("inspect", run.dir)

        coordinator = running.coordinator()
        coordinator.suspend()
        target = run.saved_steps()[-1]
        drover("rollback", run.dir, "--to", target, "phases.0.learning_rate=0.002")
        coordinator.resume()
        run.wait_for_attempt(2)
        wait_for_save_after(run, target + 50)
        drover("stop", run.dir)
        running.finish(75)
    checkpoints = drover_json("inspect", run.dir)["checkpoints"]
    assert [each["step"] for each in checkpoints if each["kept"]] == [saved, target]


def test_moving_copying_and_replacing_a_run_harms_neither(new_run, tmp_path):
    run, copy, moved = new_run(**PRUNING), new_run("copy", **PRUNING), new_run("moved", **PRUNING)
    other = new_run("other")
    other.train()
    with Running(run, workers=1) as running:
        wait_for_save_after(run, 0)
        coordinator = running.coordinator()
        coordinator.suspend()
        shutil.copytree(run.dir, copy.dir, ignore=shutil.ignore_patterns("*.partial*"))
        assert copy.status()["state"] == "stopped"
        wait_until(lambda: "old" in run.status()["message"], "the status to show its age")

        before = snapshot(other.dir)
        run.dir.rename(moved.dir)
        other.dir.rename(run.dir)
        coordinator.resume()
        assert "has been moved, replaced or deleted" in running.finish(2)
    assert snapshot(run.dir) == before
    assert moved.status()["state"] == "stopped"
    for each in [copy, moved]:
        last = each.saved_steps()[-1] + 2
        each.train(f"phases.0.steps={last}")
        assert each.column("step") == list(range(1, last + 1))


def test_a_full_disk_shows_in_the_status(new_run):
    run = new_run(**ENDLESS, timeouts={"storage_seconds": 600})
    run.dir.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", run.dir]
    if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
        pytest.skip("this user cannot mount a small disk")
    try:
        with Running(run, workers=1) as running:
            run.wait_for_attempt(1)
            with contextlib.suppress(OSError):
                (run.dir / "filler").write_bytes(bytes(16 << 20))
            told = ("is full", "No space left")
            wait_until(lambda: any(t in run.status()["message"] for t in told), "the cause")
            running.process.terminate()
            running.process.wait(120)
            assert any(t in run.status()["message"] for t in (*told, "stopped"))
    finally:
        subprocess.run(["umount", "--lazy", run.dir], check=True)
