"""The dashboard's API and access rules, and the formats that other tools read."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from urllib.parse import urlsplit

import pytest
from harness import BIN, ENDLESS, Run, Running, drover, flip_last_byte, serving, wait_until
from prometheus_client.parser import text_string_to_metric_families
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


class Client:
    def __init__(self, url):
        self.port, self.token = urlsplit(url).port, url.split("token=")[1]
        self.bearer = {"Authorization": f"Bearer {self.token}"}

    def ask(self, path, method="GET", headers=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as link:
            link.request(method, path, headers=self.bearer if headers is None else headers)
            response = link.getresponse()
            return response.status, response.read().decode()

    def get(self, path):
        status, body = self.ask(path)
        assert status == 200, body
        return json.loads(body)

    def raw(self, request):
        with socket.create_connection(("127.0.0.1", self.port), 60) as link:
            link.sendall(request)
            return int(link.makefile("rb").readline().split()[1])


@contextlib.contextmanager
def served(*runs):
    with serving(*runs) as url:
        yield Client(url)


@pytest.fixture(scope="module")
def resumed(tmp_path_factory, data):
    """Steps 1 to 4 at one rate, and 5 to 8 at another that superseded a first try."""
    folder = tmp_path_factory.mktemp("resumed") / 'a "run"\\ <b>'
    run = Run(folder, data, schedule={"decay_power": 0}, checkpoint={"every_steps": 4})
    run.train()
    flip_last_byte(run.checkpoint(6) / "rank-00000.safetensors")
    run.train("phases.0.steps=8", "phases.0.learning_rate=0.5", workers=2)
    return run


def test_the_api_tells_what_the_run_directory_holds(resumed, new_run):
    other = new_run("other")
    other.train("phases.0.steps=3")
    other.train()
    with served(resumed, other) as client:
        names = [run["name"] for run in client.get("/api/runs")["runs"]]
        assert names == [resumed.dir.name, "other"]
        curves = client.get("/api/runs/0/curves")
        assert curves["train"]["loss"]["mean"] == pytest.approx(resumed.column("loss"), rel=1e-4)
        assert curves["train"]["learning_rate"]["mean"] == [0.01] * 4 + [0.5] * 4
        assert curves["eval"]["context_gain"]["step"] == [8]
        zoomed = client.get("/api/runs/0/curves?from=3&to=6&points=2")
        assert zoomed["train"]["learning_rate"]["high"] == [0.01, 0.5]

        trust = client.get("/api/runs/0/trust")
        assert trust["step"] == list(range(1, 9))
        highest = [max(ratios) for ratios in zip(*trust["tensors"].values(), strict=True)]
        assert highest == pytest.approx(resumed.column("trust_ratio_max"))

        overview = client.get("/api/runs/0")
        assert (overview["status"]["state"], overview["seconds_left"]) == ("finished", 0)
        assert [(mark["kind"], mark["step"]) for mark in overview["marks"]] == [("restart", 4)]
        assert [checkpoint["step"] for checkpoint in overview["checkpoints"]] == [4, 8]
        assert 0 < overview["utilization"] < 1
        assert overview["time"]["redone"] > 0 == client.get("/api/runs/1")["time"]["redone"]
        assert overview["guesses"]["step"] == 8
        assert all(len(sentence["guesses"]) == 3 for sentence in overview["guesses"]["sentences"])
        assert client.ask("/api/runs/0/save", "POST")[0] == 409


def test_the_time_of_the_steps_is_all_accounted_for(new_run):
    run = new_run(evaluation={"examples": 0})
    run.train("phases.0.steps=300", workers=2)
    time = run.status()["time"]
    in_steps = sum(time[use] for use in ["compute", "data", "optimizer", "peers"])
    assert min(time[use] for use in ["compute", "data", "optimizer", "peers", "saving"]) > 0
    # Two clocks over the same work. Only the waits around the last save lie outside the steps.
    assert sum(run.column("seconds")) <= in_steps + time["saving"]
    assert sum(run.column("seconds")) > in_steps - time["peers"] - time["optimizer"]


def test_tensorboard_and_prometheus_read_our_output(resumed):
    events = EventAccumulator(str(resumed.dir / "tensorboard")).Reload()
    assert [(e.step, e.value) for e in events.Scalars("train/loss")] == [
        (line["step"], pytest.approx(line["loss"])) for line in resumed.metrics()
    ]
    assert [e.step for e in events.Scalars("eval/context_gain")] == [8]

    with served(resumed) as client:
        families = {
            f.name: f.samples for f in text_string_to_metric_families(client.ask("/metrics")[1])
        }
    assert [(s.labels, s.value) for s in families["drover_step"]] == [
        ({"run": resumed.dir.name}, 8)
    ]
    assert families["drover_state"][0].labels["state"] == "finished"
    assert len(families["drover_time_seconds"]) == 9


def test_a_live_run_refuses_what_it_should_and_obeys_its_owner(new_run):
    run = new_run(**ENDLESS, checkpoint={"every_steps": 0, "every_minutes": 999})
    with Running(run) as running:
        run.wait_for_attempt(1)
        url = run.status()["dashboard_url"]
        client = Client(url)
        assert url.startswith("http://127.0.0.1:")
        log = running.log.read_text()
        assert url.partition("?")[0] in log
        assert client.token not in log
        assert (run.dir / "token").read_text() not in log
        for mode, shown in [(0o644, False), (0o600, True)]:
            output = run.dir.with_name("status.txt")
            with output.open("w") as file:
                output.chmod(mode)
                subprocess.run([BIN / "drover", "status", run.dir], stdout=file, check=True)
            assert (client.token in output.read_text()) == shown
        assert url in drover("status", run.dir).stdout
        assert client.token not in (run.dir / "status.json").read_text()
        for name in ["token", "page_token"]:
            assert (run.dir / name).stat().st_mode & 0o777 == 0o600

        for path in ["/", "/api/runs", "/api/runs/0/curves", "/metrics", "/?token=", "/?token=x"]:
            assert client.ask(path, headers={})[0] == 401
        assert client.ask(f"/?token={client.token}", headers={})[0] == 200
        stop = "/api/runs/0/stop"
        assert client.ask(stop)[0] == 405
        assert client.ask(f"{stop}?token={client.token}", "POST", {})[0] == 401
        assert client.ask(stop, "POST", client.bearer | {"Origin": "http://other.test"})[0] == 403
        assert client.ask(stop, "OPTIONS")[0] == 405
        for path, status in [
            ("/api/runs/1", 404),
            ("/assets/../token", 404),
            ("/api/runs/0/curves?points=0", 400),
        ]:
            assert client.ask(path)[0] == status
        assert client.raw(b"nonsense\r\n\r\n") == 400
        assert client.raw(b"GET /" + b"a" * 1000 + b" HTTP/1.1\r\n\r\n") == 414
        assert client.raw(b"POST / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n") == 413
        assert (run.status()["state"], run.saved_steps()) == ("running", [])

        def speeds():
            workers = client.get("/api/runs/0")["status"]["workers"]
            return all(w["tokens_per_second"] > 0 and w["memory_bytes"] > 0 for w in workers)

        wait_until(speeds, "the workers' figures")
        families = text_string_to_metric_families(client.ask("/metrics")[1])
        memory = next(f for f in families if f.name == "drover_worker_memory_bytes")
        assert [sample.labels["rank"] for sample in memory.samples] == ["0", "1"]
        with socket.create_connection(("127.0.0.1", client.port)) as dawdler:
            dawdler.sendall(b"GET / HT")
            assert client.ask(stop, "POST")[0] == 202
            running.finish(75)
    assert run.status()["dashboard_url"] is None


def test_a_terminal_is_shown_the_whole_address(new_run):
    run = new_run()
    screen, terminal = os.openpty()
    shown = b""
    with subprocess.Popen([BIN / "drover", *map(str, run.command())], stderr=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError):  # How a terminal reports its end.
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert f"/?token={(run.dir / 'page_token').read_text()}" in shown.decode()


def test_no_token_of_an_earlier_server_opens_the_next(resumed):
    def status(client, token):
        return client.ask("/metrics", headers={"Authorization": f"Bearer {token}"})[0]

    with served(resumed) as first:
        tokens = [first.token, (resumed.dir / "token").read_text()]
        assert [status(first, token) for token in tokens] == [200, 200]
    with served(resumed) as second:
        assert [status(second, token) for token in tokens] == [401, 401]
        assert status(second, (resumed.dir / "token").read_text()) == 200


def test_slow_clients_do_not_keep_the_owner_out(resumed):
    with served(resumed) as client, contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        address = ("127.0.0.1", client.port)
        slow = [stack.enter_context(socket.create_connection(address)) for _ in range(60)]
        answer = pool.submit(client.get, "/api/runs")
        while wait([answer], timeout=0.2).not_done:
            for link in slow:
                with contextlib.suppress(OSError):
                    link.send(b"G")
        assert len(answer.result()["runs"]) == 1


def test_a_wrong_folder_or_a_taken_port_is_refused(resumed, tmp_path):
    assert "is not a run directory" in drover("dashboard", tmp_path, code=2).stderr
    with served(resumed) as client:
        said = drover("dashboard", resumed.dir, "--port", client.port, code=2).stderr
    assert "cannot listen" in said
