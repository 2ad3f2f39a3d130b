"""Runs the archive's GoogleTest program. On a CPU, the GPU kernels run in the emulator."""

import json

from gpu_check.commands import start
from gpu_check.recorder import Recorder, StageError
from gpu_check.settings import Settings


def run(settings: Settings, record: Recorder) -> None:
    record.begin("running the tests")
    results = record.scratch / "tests.json"
    selection = [] if settings.on_gpu else ["--gtest_filter=Emulated/*bf16"]
    code = start(
        settings.archive / "gpu-tests", *selection, f"--gtest_output=json:{results}"
    ).wait()
    if not results.exists():
        raise StageError(f"gpu-tests ended with exit code {code} before it wrote its results")

    counts = {"passed": 0, "failed": 0, "skipped": 0}
    for suite in json.loads(results.read_text())["testsuites"]:
        for test in suite["testsuite"]:
            ran = test["result"] == "COMPLETED"
            outcome = "failed" if test.get("failures") else "passed" if ran else "skipped"
            counts[outcome] += 1
            if outcome != "passed":
                messages = [entry["failure"] for entry in test.get("failures", [])]
                messages += [entry["message"] for entry in test.get("skipped", [])]
                name = f"{suite['name']}.{test['name']}"
                record.row(outcome, {"test": name, "message": " ".join(messages)[:500]})
    record.figures(**counts)
    record.check("some tests run", counts["passed"] + counts["failed"] > 0)
    record.check("gpu-tests succeeds", code == 0 and counts["failed"] == 0)
