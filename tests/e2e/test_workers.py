"""Tests launching workers through MPI, and the errors for a wrong launch."""

import os
import socket
import subprocess

import pytest
from harness import BIN

SHARED_MEMORY = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm"}


def run_mpi(*command):
    environment = os.environ | SHARED_MEMORY
    return subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=environment, check=False
    )


def test_the_step_unit_tests_pass_on_three_ranks():
    mpirun = os.environ["DROVER_MPIRUN"]
    options = ["--allow-run-as-root", "--host", "localhost", "--oversubscribe", "--bind-to", "none"]
    result = run_mpi(mpirun, *options, "-n", "3", BIN / "tests/trainer/ranks")
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("[  PASSED  ]") == 3


def test_a_worker_refuses_a_world_size_mismatch(tmp_path):
    result = run_mpi(BIN / "drover-worker", "train", tmp_path, "1", "4")
    assert result.returncode == 2
    assert "the job has 4 workers, but MPI started this one as rank 0 of 1" in result.stderr


def test_a_worker_that_cannot_see_the_run_directory_says_so(tmp_path):
    result = run_mpi(BIN / "drover-worker", "train", tmp_path / "elsewhere", "1", "1")
    assert result.returncode == 2
    assert "must be visible to every worker" in result.stderr


def test_proxy_variables_do_not_divert_the_workers(new_run):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        names = ["grpc_proxy", "https_proxy", "http_proxy"]
        environment = os.environ | dict.fromkeys(names, address) | {"no_proxy": ""}
        new_run().train(env=environment)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
