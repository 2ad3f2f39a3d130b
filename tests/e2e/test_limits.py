"""Tests that oversized input is refused in bounded memory, and idle connections do no harm."""

import contextlib
import ipaddress
import json
import resource
import shutil
import socket
from pathlib import Path

import psutil
import torch
from harness import ENDLESS, TINY_MODEL, Running, drover
from saved_models import save, tiny_model


def refusal(*arguments, gigabytes=4):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (gigabytes << 30, gigabytes << 30))

    return drover(*arguments, code=2, preexec_fn=cap_memory).stderr


def test_a_job_file_past_a_limit_creates_no_run(new_run):
    run = new_run(phases=[{"steps": 1, "length": 8, "global_batch": 1} for _ in range(3000)])
    assert "phases has more than 1000 entries" in refusal("plan", run.job, "--no-trial")
    run.job.write_text('{"seed": 1},')
    assert f"{run.job}:1: not valid YAML" in refusal(*run.command())
    with run.job.open("w") as file:
        file.truncate(5 << 30)
    assert "is larger than 64 MiB" in refusal(*run.command())
    run.job.unlink()
    assert not run.dir.exists()


def test_tokenize_refuses_an_endless_line(data):
    with Path("/dev/zero").open() as endless:
        said = drover("tokenize", "--tokenizer", data, stdin=endless, code=2).stderr
    assert "standard input:1: a line of more than 16 MiB" in said
    lines = drover("tokenize", "--tokenizer", data, input="ba\n\nba").stdout.splitlines()
    assert lines[0] == lines[2] != lines[1] == ""


def test_a_model_past_a_limit_is_refused_by_its_files_name(tmp_path, data):
    source = save(tiny_model("bert", layers=1), tmp_path / "source", data)
    out = tmp_path / "out"
    for name in ["config.json", "tokenizer_config.json"]:
        copy = shutil.copytree(source, tmp_path / f"deep-{name[0]}")
        (copy / name).write_text('{"a":' + "[" * 200_000 + "]" * 200_000 + ',"b":1,"c":2}')
        said = refusal("export", copy, "--out", out)
        assert name in said
        assert "which is the limit" in said

    (source / "model.safetensors").unlink()
    storage = torch.zeros(400, 400)
    torch.save({f"view{i}": storage.t() for i in range(8000)}, source / "pytorch_model.bin")
    said = refusal("export", source, "--out", out)
    assert "pytorch_model.bin: its tensors take more than 6 times its size" in said
    assert not out.exists()


def test_a_batch_too_large_for_memory_is_refused_and_not_tried_again(new_run):
    phase = {"steps": 9, "length": 128, "global_batch": 2**20, "learning_rate": 0.01}
    run = new_run(model=TINY_MODEL | {"max_position_embeddings": 128}, phases=[phase])
    said = refusal(*run.command(), gigabytes=8)
    assert "phases.0.global_batch is 1048576" in said
    assert "Lower global_batch" in said
    assert len(run.events("start")) == 1


def test_a_run_on_one_machine_keeps_to_loopback_and_outlasts_idle_connections(new_run):
    run = new_run(**ENDLESS)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with Running(run) as running, contextlib.ExitStack() as stack:
        run.wait_for_attempt(1)
        listening = [
            connection.laddr.ip
            for process in [running.process, *running.process.children(recursive=True)]
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
        assert len(listening) > 2
        assert [ip for ip in listening if not ipaddress.ip_address(ip).is_loopback] == []

        running.coordinator().rlimit(psutil.RLIMIT_NOFILE, (1024, limits[1]))
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        address = json.loads((run.dir / "attempts/1.json").read_text())["address"]
        port = int(address.removeprefix("127.0.0.1:"))
        for _ in range(1100):
            stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
        drover("save", run.dir)
        assert run.saved_steps()
        assert (run.written_status()["attempt"], run.events("failure")) == (1, [])
