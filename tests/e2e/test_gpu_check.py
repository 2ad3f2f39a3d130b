"""Tests the GPU archive's `check` command, with scripts in place of the programs that it runs."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
import torch
from benchmarks import sides, versus
from benchmarks.measure import prepare_random_words
from benchmarks.peer import Accumulator
from benchmarks.work import TINY_SHAPE, Work
from gpu_check.agreement import TOLERANCES, worst_error
from gpu_check.trace_summary import summarize
from harness import BIN, ROOT, snapshot
from waiting import is_gone, wait_until

DOCTOR = {
    "problems": [],
    "warnings": [],
    "checks": {"linear": {"error": 0.001, "tolerance": 0.006, "result": "output", "passed": True}},
    "collective": "NCCL",
    "ranks": [{"rank": 0, "hardware": "A card", "software": "LibTorch", "flops": 7e14}],
    "attention": [{"name": "flash", "flops": 3e14}, {"name": "cuDNN", "failure": "no plan"}],
}
# This script hangs, after starting an orphan process in a new session, as a launcher can.
HANG = '(setsid sleep 600 & echo $! >"$0.orphan"); echo $$ >"$0.pid"; echo stuck; exec sleep 600'


class Archive:
    """A fake of the unpacked GPU archive, with methods to run `check` on it and read the report."""

    def __init__(self, folder):
        self.root, self.out, self.temporary = folder / "an archive", folder / "out", folder / "tmp"
        for name in ["libexec", "share", "lib"]:
            (self.root / name).mkdir(parents=True)
        self.temporary.mkdir()
        (self.root / "share/commit").write_text("abc123\n")
        (self.root / "lib/perl5").symlink_to(os.environ["DROVER_PREFIX"] + "/lib/perl5")
        self.set_doctor(DOCTOR)
        self.set_tests([{"name": "Adds", "result": "COMPLETED"}])

    def script(self, name, text):
        (self.root / name).write_text(f"#!/bin/bash\n{text}\n")
        (self.root / name).chmod(0o755)

    def set_doctor(self, answer, code=0):
        self.script("libexec/drover", f"echo '{json.dumps(answer)}'; exit {code}")

    def set_tests(self, tests, code=0):
        results = json.dumps({"testsuites": [{"name": "Gpu", "testsuite": tests}]})
        self.script("gpu-tests", f"echo '{results}' >\"${{2#*json:}}\"; exit {code}")

    def start(self, *arguments, device="cpu"):
        command = [sys.executable, "-m", "gpu_check", "--device", device, "--out", self.out]
        env = os.environ | {"DROVER_PREFIX": str(self.root), "PYTHONPATH": str(ROOT / "tools")}
        env |= {"TMPDIR": str(self.temporary), "CUDA_VISIBLE_DEVICES": ""}
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*command, *arguments], env=env, **pipes)

    def check(self, *arguments, code=0, **options):
        process = self.start(*arguments, **options)
        _, messages = process.communicate(timeout=600)
        assert process.returncode == code, messages
        return messages

    def stages(self):
        return json.loads((self.out / "report.json").read_text())["stages"]

    def statuses(self):
        return {n: s["status"] for n, s in self.stages().items() if s["status"] != "not run"}

    def markdown(self):
        return (self.out / "report.md").read_text()

    def start_hanging(self, *arguments):
        """Starts a check whose gpu-tests hangs, and returns it with the two hung processes."""
        self.script("gpu-tests", HANG)
        check = self.start(*arguments)
        files = [self.root / f"gpu-tests.{name}" for name in ["orphan", "pid"]]
        wait_until(lambda: all(f.exists() and f.read_text() for f in files), "the tests to hang")
        return check, [psutil.Process(int(file.read_text())) for file in files]


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


def test_the_report_has_errors_beside_tolerances_and_the_attention_rates(archive):
    archive.check("--stages", "doctor,tests")
    text = archive.markdown()
    assert "Passed: doctor, tests. Not run: pretrain, distill, speed, trace, peers." in text
    assert "| Commit | abc123 |" in text
    assert "| linear | yes | 0.001 | 0.006 | output |" in text
    assert "| 0 | A card | 700 |" in text
    assert "| flash | 300 |  |\n| cuDNN | - | no plan |" in text


def test_a_failed_stage_hides_no_other_and_shows_its_log(archive):
    wrong = {"linear": {"error": None, "tolerance": 0.006, "result": "output", "passed": False}}
    archive.set_doctor(DOCTOR | {"checks": wrong, "problems": ["linear is off by nan"]}, code=1)
    archive.check("--stages", "doctor,distill,tests", code=1)
    assert archive.statuses() == {"doctor": "failed", "distill": "failed", "tests": "passed"}
    assert "| linear | **no** | - | 0.006 |" in archive.markdown()
    assert "| `drover vocab` ended with exit code 1 |" in archive.markdown()
    assert list(archive.temporary.iterdir()) == []


def test_tests_that_were_skipped_or_crashed_afterwards_do_not_pass(archive):
    for result, code in [("SKIPPED", 0), ("COMPLETED", 139)]:
        archive.set_tests([{"name": "Adds", "result": result}], code)
        archive.check("--stages", "tests", code=1)
    archive.set_tests([{"name": "Adds", "result": "COMPLETED", "failures": [{"failure": "off"}]}])
    archive.check("--stages", "tests", code=1)
    assert "| `Gpu.Adds` | off |" in archive.markdown()


def test_a_hung_stage_is_ended_with_its_processes_and_the_next_one_runs(archive):
    check, hung = archive.start_hanging("--stages", "tests,doctor", "--time-limit", "10")
    check.communicate(timeout=120)
    assert check.returncode == 1
    assert archive.statuses() == {"tests": "failed", "doctor": "passed"}
    assert "| it reached its time limit while running the tests |" in archive.markdown()
    assert "stuck\n````" in archive.markdown()
    assert all(map(is_gone, hung))


def test_ctrl_c_ends_the_stage_and_leaves_a_true_report(archive):
    archive.check("--stages", "doctor")
    check, hung = archive.start_hanging("--stages", "tests,doctor")
    assert archive.statuses() == {"tests": "running", "doctor": "passed"}
    assert "another check is writing" in archive.check("--stages", "doctor", code=2)
    check.send_signal(signal.SIGINT)
    check.communicate(timeout=120)
    assert check.returncode == 130
    assert archive.statuses() == {"tests": "interrupted", "doctor": "passed"}
    assert (archive.out / "doctor.log").exists()
    assert all(map(is_gone, hung))
    assert list(archive.temporary.iterdir()) == []


def test_a_killed_check_leaves_no_process_and_the_next_one_says_so(archive):
    check, hung = archive.start_hanging("--stages", "tests")
    check.kill()
    check.communicate()
    wait_until(lambda: all(map(is_gone, hung)), "the stage's processes to end")
    archive.check("--stages", "doctor")
    assert archive.statuses() == {"tests": "interrupted", "doctor": "passed"}


def test_a_second_run_replaces_only_its_stages_and_only_for_the_same_build(archive):
    archive.out.mkdir()
    (archive.out / "notes.txt").write_text("mine")
    archive.set_doctor(DOCTOR, code=1)
    archive.check("--stages", "doctor,tests", code=1)
    tests = archive.stages()["tests"]
    archive.set_doctor(DOCTOR)
    archive.check("--stages", "doctor")
    assert archive.statuses() == {"doctor": "passed", "tests": "passed"}
    assert archive.stages()["tests"] == tests
    assert (archive.out / "doctor.log").read_text().count("== running the doctor") == 1
    assert (archive.out / "notes.txt").read_text() == "mine"

    before = snapshot(archive.out)
    (archive.root / "share/commit").write_text("def456\n")
    assert "has commit 'abc123', not 'def456'" in archive.check("--stages", "doctor", code=2)
    assert snapshot(archive.out) == before


@pytest.mark.parametrize("name", ["report.md", "report.json", "doctor.log", "trace.json.gz"])
def test_a_file_that_no_check_wrote_is_never_replaced(archive, name):
    archive.out.mkdir()
    (archive.out / name).write_text("{}")
    before = snapshot(archive.out)
    assert f"{name} is not from an earlier check" in archive.check(code=2)
    assert snapshot(archive.out) == before


def test_bad_input_and_a_missing_gpu_are_refused_before_anything_is_written(archive):
    assert "--device cpu" in archive.check(code=2, device="cuda")
    assert "'docter' is not one of: doctor," in archive.check("--stages", "docter", code=2)
    assert "above 0" in archive.check("--time-limit", "0", code=2)
    assert "cannot read" in archive.check("--mrpc", archive.root / "absent.tsv", code=2)
    assert "must have the columns" in archive.check("--mrpc", ROOT / "README.md", code=2)
    assert not archive.out.exists()


def test_a_row_that_fails_hides_no_other(archive):
    refusing = f'[[ $1 == finetune ]] && echo refused >&2 && exit 1; exec "{BIN}/drover" "$@"'
    archive.script("libexec/drover", refusing)
    archive.check("--stages", "speed", "--rows", "bert-pairs,albert-128", code=1)
    stage = archive.stages()["speed"]
    assert [check.get("failure") for check in stage["checks"]] == ["refused", None]
    (row,) = stage["tables"]["rows"]
    assert row["work"] == "tiny albert-base, length 128"
    assert row["peak_share"] is None  # A CPU has no data-sheet peak to compare with.


def test_one_wrong_blank_is_beyond_the_logits_tolerance():
    expected = torch.randn(5, 100, generator=torch.Generator().manual_seed(1)) + 3
    assert worst_error(expected.bfloat16().float(), expected) < TOLERANCES["bf16"]
    assert worst_error(expected[[0, 1, 2, 3, 3]], expected) > TOLERANCES["bf16"]


def event(category, name, start, duration, operator, **arguments):
    timing = {"ts": 5e12 + start, "dur": duration, "args": {"External id": operator, **arguments}}
    return {"ph": "X", "cat": category, "name": name, "pid": 0, "tid": 7, **timing}


GEMM = "nvjet_tst_256x128_64x4_1x2_h_bz_coopA_TNT"
FLASH = "void pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits<64, cutlass::bfloat16_t> >()"
HOST_EVENTS = [
    {"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "drover-worker"}},
    {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "ts": 5e12 - 900, "dur": 9000},
    event("user_annotation", "forward", 0, 100, 1),
    event("cpu_op", "aten::addmm", 10, 20, 2, **{"Input Dims": [[30], [1000, 20], [20, 30], []]}),
    event("cuda_runtime", "cudaLaunchKernel", 15, 5, 2),
    event("cpu_op", "aten::mm", 40, 20, 3, **{"Input Dims": [[1000, 30], [30, 10]]}),
    event("cpu_op", "aten::_flash_attention_forward", 70, 20, 4),
    event("cpu_op", "aten::empty", 72, 15, 5),
]
DEVICE_EVENTS = [
    event("gpu_user_annotation", "forward", 100, 900, 1),
    {"ph": "f", "cat": "ac2g", "name": "ac2g", "id": 2, "ts": 5e12 + 100},
    event("kernel", GEMM, 100, 200, 2),
    event("kernel", GEMM, 300, 80, 3),
    event("kernel", "splitKreduce_kernel", 380, 20, 3),
    event("kernel", FLASH, 500, 300, 4),
    event("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 550, 50, 1),
    event("kernel", "sm90_xmma_gemm_bf16bf16_bf16f32", 900, 100, 1),
]


def test_a_gpu_trace_gives_its_kernels_idle_time_and_gemm_rate():
    summary = summarize({"traceEvents": HOST_EVENTS + DEVICE_EVENTS}, on_gpu=True)
    assert [(cost.name, cost.calls) for cost in summary.costs[:2]] == [(FLASH, 1), (GEMM, 2)]
    assert summary.step_seconds == pytest.approx(1000e-6)
    assert summary.idle_seconds == pytest.approx(300e-6)  # The copy overlaps a kernel.
    assert summary.work_seconds == pytest.approx(750e-6)
    assert summary.gemm_seconds == pytest.approx(400e-6)
    assert summary.gemm_flops == pytest.approx(2 * 1000 * (20 * 30 + 30 * 10) / 300e-6)


def test_a_trace_without_kernels_is_ranked_only_for_a_cpu():
    with pytest.raises(ValueError, match="no kernels"):
        summarize({"traceEvents": HOST_EVENTS}, on_gpu=True)
    costs = summarize({"traceEvents": HOST_EVENTS}, on_gpu=False).costs
    assert costs[-1].name == "aten::_flash_attention_forward"
    # This is self time, without the nested aten::empty.
    assert costs[-1].seconds == pytest.approx(5e-6)


@pytest.mark.parametrize("alone", [True, False], ids=["one at a time", "in turns"])
def test_a_peers_death_leaves_drovers_figure(tmp_path, monkeypatch, alone):
    drover_was_loaded = []

    class DyingPeer(sides.Peer):
        def __init__(self, _, log):
            coordinator = json.loads((tmp_path / "run/status.json").read_text())["pid"]
            drover_was_loaded.append(psutil.pid_exists(coordinator))
            sides.Side.__init__(self, ["sh", "-c", "echo out of memory >&2; exit 3"], log, {})

    monkeypatch.setattr(versus, "Peer", DyingPeer)
    monkeypatch.setattr(versus, "_time_gemms", lambda *_: None)
    monkeypatch.setenv("DROVER", str(BIN / "drover"))
    work = Work("albert-base", 16, 64, prepare_random_words(100, tmp_path, 100), shape=TINY_SHAPE)
    method = versus.Method(steps=1, pairs=2)
    if alone:
        *_, result = versus.measure_one_at_a_time(work, method, tmp_path)
    else:
        result = versus.measure_in_turns(work, method, tmp_path)
    assert {name: len(turns) for name, turns in result.speeds.items()} == {"Drover": 2}
    assert result.failures["compiled"] == "compiled failed with exit code 3:\nout of memory"
    assert drover_was_loaded == [not alone] * 2


def test_the_peer_halves_its_micro_batch_until_it_fits_and_keeps_the_gradient():
    model, batch = torch.nn.Linear(3, 1), {"input_ids": torch.randn(8, 3)}

    def gradient(room):
        def loss(part):
            value = model(part["input_ids"]).square().mean()
            if len(part["input_ids"]) > room:
                # A real backward pass can run out of memory after it has accumulated some
                # gradients.
                value.backward()
                raise torch.OutOfMemoryError
            return value

        model.zero_grad()
        accumulator = Accumulator(model, loss)
        accumulator.backward(batch)
        return accumulator.micro_batches, model.weight.grad.clone()

    (one, whole), (four, split) = gradient(8), gradient(3)
    assert (one, four) == (1, 4)
    torch.testing.assert_close(split, whole)
    with pytest.raises(torch.OutOfMemoryError):
        gradient(0)
