"""Tests downloading models by name, from a mock of the Hugging Face hub."""

import json
import os
import re
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import pytest
from harness import TINY_MODEL, drover, drover_json, snapshot
from mock_hub import NAME, Hub
from saved_models import save, tiny_model


@pytest.fixture
def unstarted(tmp_path, data, monkeypatch):
    for name in list(os.environ):
        if name.startswith("HF_") or name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return Hub(save(tiny_model("bert"), tmp_path / "published", data))


@pytest.fixture
def hub(unstarted, monkeypatch):
    with unstarted.serving():
        monkeypatch.setenv("HF_ENDPOINT", unstarted.url)
        yield unstarted


def fill_mask(code=0, name=NAME):
    return drover("fill-mask", name, "lomi [MASK]", code=code)


def files_in(folder):
    return {path.name: contents for path, contents in snapshot(folder).items()}


def cached():
    """Returns the cached model's files, located by Hugging Face's own library."""
    config = huggingface_hub.try_to_load_from_cache(NAME, "config.json", cache_dir="home/hub")
    return files_in(Path(config).parent)


def test_a_model_is_downloaded_once_into_the_standard_cache(hub, data):
    save(tiny_model("bert"), hub.folder, data, max_shard_size="50KB")
    (hub.folder / "model.safetensors").unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        rivals = [pool.submit(fill_mask) for _ in range(3)]
    assert {rival.result().stdout for rival in rivals} == {fill_mask(name=hub.folder).stdout}
    assert cached() == files_in(hub.folder)
    assert not huggingface_hub.scan_cache_dir("home/hub").warnings
    fill_mask()
    assert len(hub.downloads(stored=True)) == len(list(hub.folder.glob("*.safetensors"))) > 1


def test_a_new_commit_replaces_the_cached_one(hub, data):
    before = fill_mask().stdout
    save(tiny_model("bert", layers=2), hub.folder, data)
    hub.commit = "2" * 40
    assert before != fill_mask().stdout
    assert cached() == files_in(hub.folder)


def test_a_revision_is_kept_apart_and_a_run_records_its_commit(hub, new_run, data, monkeypatch):
    hub.revisions = ["v1.0", "refs%2Fpr%2F3"]
    old = fill_mask(name=f"{NAME}@refs/pr/3").stdout
    run = new_run(model={"from": f"{NAME}@v1.0"})
    run.train()
    assert json.loads((run.dir / "initial.safetensors.json").read_text())["hub_commit"] == "1" * 40
    assert f'base_model: "{NAME}"' in (run.export() / "README.md").read_text()
    assert "revision v2" in fill_mask(code=2, name=f"{NAME}@v2").stderr

    save(tiny_model("bert", layers=2), hub.folder, data)
    hub.commit, hub.revisions = "2" * 40, ["main"]
    assert fill_mask().stdout != old
    hub.requests.clear()
    monkeypatch.setenv("TRANSFORMERS_OFFLINE", "1")
    monkeypatch.setenv("HUGGINGFACE_HUB_CACHE", str(Path("home/hub").rename("site")))
    for revision in ["refs/pr/3", "1" * 40]:
        assert fill_mask(name=f"{NAME}@{revision}").stdout == old
        assert huggingface_hub.try_to_load_from_cache(NAME, "config.json", "site", revision)
    assert hub.requests == []


def test_a_busy_hub_is_waited_for_as_it_asks(hub):
    limit = {"RateLimit": '"resolvers";r=0;t=1'}
    hub.refusals = iter([(503, {"Retry-After": 0}), (408, {"Retry-After": 0}), (429, limit)])
    waits = re.findall(r"status (\d+); trying again in (\d)", fill_mask().stderr)
    assert waits == [("503", "0"), ("408", "0"), ("429", "1")]
    assert cached() == files_in(hub.folder)


def test_a_tokenizer_a_plan_and_a_refused_model_take_no_weights(hub, new_run):
    assert drover("tokenize", "--tokenizer", NAME, input="lomi").stdout.strip()
    run = new_run(distill={"teacher": NAME})
    drover("plan", run.job, "--no-trial")
    (hub.folder / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    hub.commit = "2" * 40
    assert "model_type is 'gpt2'" in fill_mask(code=2).stderr
    assert hub.downloads(stored=True) == []


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_goes_on_where_it_stopped(hub, ranges):
    hub.cut_at, hub.ranges = 50_000, ranges
    assert "Run the command again" in fill_mask(code=1).stderr
    assert [f.stat().st_size for f in Path("home").rglob("*.incomplete")] == [50_000]
    hub.cut_at = None
    fill_mask()
    assert hub.downloads(stored=True)[-1]["Range"] == "bytes=50000-"
    assert cached() == files_in(hub.folder)


def test_a_download_with_the_wrong_checksum_is_not_kept(hub):
    hub.flips = True
    assert "model.safetensors arrived damaged" in fill_mask(code=1).stderr
    hub.flips = False
    fill_mask()
    assert cached() == files_in(hub.folder)


def test_the_token_goes_to_the_hub_and_nowhere_else(hub, monkeypatch):
    hub.token = "hf_secret"
    assert "HF_TOKEN" in fill_mask(code=2).stderr
    monkeypatch.setenv("HF_TOKEN", hub.token)
    assert hub.token not in fill_mask().stderr
    assert [h.get("Authorization") for h in hub.downloads(stored=True)] == [None]
    monkeypatch.delenv("HF_TOKEN")
    Path("home/token").write_text(hub.token + "\n")
    fill_mask()


def test_a_password_in_the_endpoint_is_in_no_message(hub, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", hub.url.replace("//", "//me:sesame@"))
    messages = [fill_mask(code=2, name="lab/typo").stderr]
    hub.token = "hf_secret"
    messages.append(fill_mask(code=2).stderr)
    hub.close()
    messages.append(fill_mask(code=1).stderr)
    for message in messages:
        assert "//***@127.0.0.1" in message
        assert "sesame" not in message


def test_an_export_on_the_hub_is_scored_as_it_was_trained(hub, new_run, data):
    run = new_run()
    run.train()
    hub.folder = run.export()
    assert drover_json("eval", NAME, "--data", data)["length"] == 32
    assert cached()["drover.json"] == (hub.folder / "drover.json").read_bytes()


def test_the_cache_serves_when_offline_or_cut_off(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "HF_HUB_OFFLINE forbids" in fill_mask(code=2).stderr
    assert hub.requests == []
    monkeypatch.delenv("HF_HUB_OFFLINE")
    answer = fill_mask().stdout

    hub.busy = True
    assert "status 429" in fill_mask().stderr
    hub.close()
    assert "comes from the cache" in fill_mask().stderr
    assert "Check HF_ENDPOINT" in fill_mask(code=1, name="lab/other").stderr
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    offline = fill_mask()
    assert (offline.stdout, offline.stderr) == (answer, "")


def test_a_mistyped_path_is_not_sent_to_the_hub(hub):
    Path("runs").mkdir()
    for name in ["runs/typo", "./typo", "a/b/c", "vocab.txt"]:
        assert f"{name} does not exist" in fill_mask(code=2, name=name).stderr
    assert "because ./runs does" in fill_mask(code=2, name="runs/typo").stderr
    assert hub.requests == []
    assert "has no such model" in fill_mask(code=2, name="lab/typo").stderr


def test_certificates_are_checked_against_the_usual_variables(unstarted, monkeypatch):
    openssl = Path(os.environ["DROVER_PREFIX"]) / "bin/openssl"
    request = "req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test -days 2"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([openssl, *request.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert", "key")
    with unstarted.serving(tls) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        assert "SSL_CERT_FILE" in fill_mask(code=1).stderr
        for name in ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"]:
            with monkeypatch.context() as patch:
                patch.setenv(name, "cert")
                assert "cache" not in fill_mask().stderr


def test_a_run_needs_the_hub_only_to_start(hub, new_run):
    run = new_run(model={"from": NAME}, distill={"teacher": NAME})
    run.train()
    hub.close()
    Path("home").rename("gone")
    run.train("phases.0.steps=8")
    assert f'base_model: "{NAME}"' in (run.export() / "README.md").read_text()


def test_submit_downloads_on_the_login_node(hub, new_run, data):
    script = drover("submit", "--time", 5, "--dry-run", "--command", "eval", NAME, "--data", data)
    assert "export HF_HUB_OFFLINE=1" in script.stdout
    assert cached() == files_in(hub.folder)

    Path("home").rename("gone")
    run = new_run(model=TINY_MODEL, distill={"teacher": NAME})
    drover("submit", "--time", 5, "--dry-run", "--command", "plan", run.job)
    assert "config.json" in cached()
    drover("submit", run.job, "--run-dir", run.dir, "--time", 5, "--dry-run")
    assert cached() == files_in(hub.folder)
