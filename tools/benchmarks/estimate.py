"""Estimates a step's time on an H100 from counts of its launches, bytes and FLOPs.

The counts come from a dry run on the CPU, so no GPU is needed.
"""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

PEAK_FLOPS = 989e12  # The H100's dense bf16 FLOP/s, from NVIDIA's data sheet.

# The rates and latencies below are assumptions. None of them has been measured.
GEMM_FLOPS = 650e12
ATTENTION_FLOPS = 250e12
BYTES_PER_SECOND = 2.7e12
GPU_SECONDS_PER_LAUNCH = 2e-6
HOST_SECONDS_PER_LAUNCH = 10e-6
SECONDS_PER_WAIT = 30e-6


@dataclass(frozen=True)
class Counts:
    """The counts for one workload: a JSON line of tools/benchmarks/programs/print_step_counts."""

    name: str
    tokens: int
    launches: int
    uploads: int
    host_waits: int
    bytes: float
    gemm_flops: float
    attention_flops: float

    @property
    def seconds(self) -> float:
        """Estimates the step's time: the longer of GPU time and launch time, plus host waits."""
        on_gpu = (
            self.gemm_flops / GEMM_FLOPS
            + self.attention_flops / ATTENTION_FLOPS
            + self.bytes / BYTES_PER_SECOND
            + self.launches * GPU_SECONDS_PER_LAUNCH
        )
        on_host = (self.launches + self.uploads) * HOST_SECONDS_PER_LAUNCH
        return max(on_gpu, on_host) + self.host_waits * SECONDS_PER_WAIT

    def row(self) -> str:
        mfu = (self.gemm_flops + self.attention_flops) / self.seconds / PEAK_FLOPS
        cells = [
            self.name,
            str(self.launches),
            str(self.host_waits),
            f"{self.bytes / 1e9:.1f}",
            f"{self.seconds * 1e3:.1f}",
            f"{round(self.tokens / self.seconds, -3):,.0f}",
            f"{mfu:.0%}",
        ]
        return f"| {' | '.join(cells)} |"


def run() -> None:
    program = Path(os.environ["DROVER"]).parent / "tools/benchmarks/programs/print_step_counts"
    if not program.exists():
        raise SystemExit("the estimate needs a checkout. Run `tools/bench estimate` in one.")
    print(
        "| Step in bf16 | Launches | Host waits | GB outside GEMMs and attention "
        "| Estimated ms | Estimated tokens a second | Estimated share of peak |\n"
        "|---|---|---|---|---|---|---|"
    )
    with subprocess.Popen([program], stdout=subprocess.PIPE, text=True) as counting:
        for line in counting.stdout or []:
            print(Counts(**json.loads(line)).row(), flush=True)
    if counting.returncode != 0:
        raise SystemExit(f"{program.name} failed")
    print(
        "\nThe counts come from the code that runs. The rest is an estimate for an H100, not a "
        f"measurement. It assumes\nGEMMs at {GEMM_FLOPS / 1e12:.0f} TFLOP/s, attention at "
        f"{ATTENTION_FLOPS / 1e12:.0f}, memory at {BYTES_PER_SECOND / 1e12:.1f} TB/s, "
        f"{GPU_SECONDS_PER_LAUNCH * 1e6:.0f} µs of the GPU and {HOST_SECONDS_PER_LAUNCH * 1e6:.0f} "
        f"of the host for a launch,\nand {SECONDS_PER_WAIT * 1e6:.0f} µs for a wait."
    )
