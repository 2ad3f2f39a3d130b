"""Runs `drover doctor`, and records each comparison's error beside its tolerance."""

import json
import subprocess

from gpu_check.commands import start_drover
from gpu_check.recorder import Recorder, StageError
from gpu_check.settings import Settings


def run(settings: Settings, record: Recorder) -> None:
    record.begin("running the doctor")
    doctor = start_drover("doctor", "--json", "--device", settings.device, stdout=subprocess.PIPE)
    output, _ = doctor.communicate()
    print(output)
    if not output.strip():
        raise StageError(f"the doctor ended with exit code {doctor.returncode} and no report")
    found = json.loads(output)

    for name, comparison in found["checks"].items():
        errors = {key: comparison[key] for key in ["error", "tolerance"]}
        record.check(name, comparison["passed"], **errors, worst_result=comparison["result"])
    healthy = doctor.returncode == 0 and not found["problems"] and bool(found["checks"])
    record.check("the doctor finishes without a problem", healthy)
    record.figures(software=found["ranks"][0]["software"], collective=found["collective"])
    for rank in found["ranks"]:
        values = {"rank": rank["rank"], "hardware": rank["hardware"]}
        record.row("ranks", values | {"gemm_rate_flops": rank["flops"]})
    for backend in found.get("attention", []):
        values = {"name": backend["name"], "rate_flops": backend.get("flops")}
        record.row("attention", values | {"failure": backend.get("failure", "")})
    for kind in ["problem", "warning"]:
        for text in found[f"{kind}s"]:
            record.note(f"{kind.capitalize()}: {text}")
