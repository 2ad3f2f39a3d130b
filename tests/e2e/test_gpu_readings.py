"""Tests the readings of an emulated GPU, from nvml_stand_in.cc to the status and /metrics."""

import urllib.request

import pytest
from harness import BIN, ENDLESS, Running, drover
from prometheus_client.parser import text_string_to_metric_families
from waiting import wait_until


@pytest.fixture(autouse=True)
def nvml(tmp_path, monkeypatch):
    (tmp_path / "libnvidia-ml.so.1").symlink_to(BIN / "tests/e2e/nvml_stand_in.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))


def gpu_samples(run):
    """Returns the samples of the coordinator's /metrics that are about GPUs."""
    address, token = run.status()["dashboard_url"].split("/?token=")
    request = urllib.request.Request(
        f"{address}/metrics", headers={"Authorization": f"Bearer {token}"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        families = text_string_to_metric_families(response.read().decode())
    return [s for family in families for s in family.samples if s.name.startswith("drover_gpu_")]


def test_each_workers_readings_reach_prometheus(new_run):
    run = new_run(**ENDLESS, kernels="emulated")
    with Running(run) as running:
        wait_until(lambda: len({s.labels["rank"] for s in gpu_samples(run)}) == 2, "readings")
        samples = [sample for sample in gpu_samples(run) if sample.labels["rank"] == "1"]
        drover("stop", run.dir)
        running.finish(75)
    assert {(s.name[11:], s.labels.get("reason")): s.value for s in samples} == {
        ("temperature_celsius", None): 88,
        ("sm_clock_hertz", None): 1.41e9,
        ("utilization_ratio", None): 0.97,
        ("ecc_corrected_errors_total", None): 17,
        ("ecc_uncorrected_errors_total", None): 2,
        ("throttled", "thermal"): 1,
    }


def test_a_hung_nvml_does_not_hold_the_run_up(new_run, monkeypatch):
    monkeypatch.setenv("NVML_HANGS", "1")
    run = new_run(kernels="emulated")
    run.train()
    assert (run.saved_steps(), run.events("failure")) == ([6], [])
