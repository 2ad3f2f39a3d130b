"""Tests nodes that hang or miscompute silently, using node_faults.cc on a real Slurm cluster."""

import os
import re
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


def test_a_replica_with_a_flipped_bit_is_named_and_never_saved(cluster, new_run, tmp_path):
    (tmp_path / "flip").touch()
    run = new_run(**EXACT)
    flags = setup_flags(FLIP_IF_EXISTS=tmp_path / "flip")
    Submitted(cluster, run, "--workers-per-node", 2, *flags).wait_for_end("finished")
    (failure,) = run.events("failure")
    assert re.search(r"rank [23] on n2 .* differ from those of 3 other ranks", failure["message"])
    assert [event["step"] for event in run.events("start")] == [0, 0]
    assert "differ" in (run.dir / "slurm/excluded/n2").read_text()
    run.assert_same_as_unbroken()


def test_two_replicas_that_differ_go_back_to_the_last_save(new_run, tmp_path):
    (tmp_path / "flip").touch()
    faults = {"LD_PRELOAD": FAULTS, "FAULTY_HOST": socket.gethostname()}
    run = new_run(**EXACT)
    run.train(workers=2, env=os.environ | faults | {"FLIP_IF_EXISTS": tmp_path / "flip"})
    (failure,) = run.events("failure")
    assert re.search(r"rank 0 on .* differ from rank 1's.* No majority", failure["message"])
    run.assert_same_as_unbroken()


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
