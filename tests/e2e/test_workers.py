"""Launching workers, and losing them."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BIN, Running, wait_until

ENDLESS = {"phases": [{"steps": 10**6, "length": 16, "global_batch": 4, "learning_rate": 0.01}]}
SHARED_MEMORY = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm"}


def run_mpi(*command):
    environment = os.environ | SHARED_MEMORY
    return subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=environment, check=False
    )


def test_the_step_unit_tests_pass_on_three_ranks():
    mpirun = Path(os.environ["DROVER_PREFIX"]) / "bin/mpirun"
    options = ["--allow-run-as-root", "--host", "localhost", "--oversubscribe", "--bind-to", "none"]
    result = run_mpi(mpirun, *options, "-n", "3", BIN / "tests/trainer/ranks")
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("[  PASSED  ]") == 3


def test_a_lone_worker_told_of_four_refuses_to_start(tmp_path):
    result = run_mpi(BIN / "drover-worker", "train", tmp_path, "1", "4")
    assert result.returncode == 2
    assert "the job has 4 workers, but MPI started this one as rank 0 of 1" in result.stderr


def test_a_worker_that_cannot_see_the_run_directory_says_so(tmp_path):
    result = run_mpi(BIN / "drover-worker", "train", tmp_path / "elsewhere", "1", "1")
    assert result.returncode == 2
    assert "must be visible to every worker" in result.stderr


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(signal.SIGKILL, "died of signal 9"), (signal.SIGSTOP, "has been silent for 5 seconds")],
    ids=["killed", "frozen"],
)
def test_a_lost_worker_ends_the_run_by_name(new_run, fault, cause):
    with Running(new_run(**ENDLESS, timeouts={"silence_seconds": 5})) as running:
        victim = running.worker(1)
        victim.send_signal(fault)
        messages = running.finish(1)
    assert f"rank 1 on {socket.gethostname()} (process {victim.pid}) at step" in messages
    assert cause in messages


def test_a_collective_has_a_deadline_of_its_own(new_run):
    with Running(new_run(**ENDLESS, timeouts={"collective_seconds": 5})) as running:
        running.worker(1).suspend()
        assert "allreduce did not finish in 5 seconds" in running.finish(1)


def test_stalled_storage_is_blamed_on_the_rank_that_waits_for_it(new_run):
    run = new_run(**ENDLESS, timeouts={"stall_seconds": 8}, checkpoint={"every_steps": 0})
    with Running(run) as running:
        # Opening a pipe that nobody reads blocks for ever. The stop comes within these steps.
        running.process.suspend()
        first = len(run.metrics())
        for step in range(first, first + 3000):
            folder = run.dir / f"checkpoints/step-{step}.partial-1"
            folder.mkdir()
            os.mkfifo(folder / "rank-00001.safetensors")
        running.process.terminate()
        running.process.resume()
        messages = running.finish(1)
    assert re.search(r"rank 1 .* no progress for 8 seconds .* Last activity: saving", messages)


def test_workers_do_not_outlive_the_coordinator_and_the_run_then_resumes(new_run):
    run = new_run(**ENDLESS, checkpoint={"every_steps": 50})
    with Running(run) as running:
        assert "is being trained by process" in run.train(code=2).stderr
        wait_until(run.saved_steps, "a checkpoint")
        running.process.kill()
        running.finish(-signal.SIGKILL)
    last = run.saved_steps()[-1] + 3
    run.train(f"phases.0.steps={last}")
    assert run.column("step") == list(range(1, last + 1))


def test_proxy_variables_do_not_divert_the_workers(new_run):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        names = ["grpc_proxy", "https_proxy", "http_proxy"]
        environment = os.environ | dict.fromkeys(names, address) | {"no_proxy": ""}
        new_run().train(env=environment)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
