"""Tests nodes that hang or miscompute silently, using node_faults.cc on a real Slurm cluster."""

import os
import shlex
import socket

from harness import BIN, ENDLESS, EXACT
from submitted import Submitted
from two_nodes import NODES

FAULTS = BIN / "tests/e2e/node_faults.so"


def setup_flags(**variables):
    pairs = [f"{name}={shlex.quote(str(value))}" for name, value in variables.items()]
    return ["--setup", f"export LD_PRELOAD={FAULTS} FAULTY_HOST=n2 {' '.join(pairs)}"]


def test_a_silent_hang_is_traced_to_its_link_and_the_run_goes_on(cluster, new_run, tmp_path):
    run = new_run(**ENDLESS, timeouts={"hang_seconds": 3}, checkpoint={"every_steps": 50})
    job = Submitted(cluster, run, *setup_flags(HANG_IF_EXISTS=tmp_path / "hang"))
    job.wait_for_workers(NODES)
    job.wait_for(run.saved_steps, "a checkpoint")
    (tmp_path / "hang").touch()
    job.wait_for_workers(["n1"], attempt=3)
    cluster.drover("stop", run.dir)
    job.wait_for_end("stopped")
    hang, probe = (event["message"] for event in run.events("failure"))
    assert "every rank has waited for the others" in hang
    assert "rank 1 on n2" in probe
    assert "could not sum with rank 0 on n1" in probe
    assert [event["message"] for event in run.events("node_lost")] == ["going on without node n2"]


def test_a_node_whose_gpu_miscomputes_is_excluded_at_the_start(cluster, new_run):
    run = new_run(**EXACT, kernels="emulated")
    Submitted(cluster, run, *setup_flags(WRONG_LOGARITHM=1)).wait_for_end("finished")
    (failure,) = run.events("failure")
    assert "rank 1 on n2" in failure["message"]
    assert "cross entropy is off" in failure["message"]
    assert run.events("node_lost")[0]["step"] == 0
    run.assert_same_as_unbroken()


def test_if_no_other_node_passes_the_run_is_refused(new_run):
    faults = {"LD_PRELOAD": FAULTS, "FAULTY_HOST": socket.gethostname(), "WRONG_LOGARITHM": "1"}
    run = new_run(kernels="emulated")
    refused = run.train(workers=2, code=2, env=os.environ | faults)
    assert "set kernels=reference" in refused.stderr
    assert len(run.events("start")) == 1
