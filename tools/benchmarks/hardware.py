"""Describes the device that the benchmarks run on, which DROVER_DEVICE selects."""

import os
import subprocess
from pathlib import Path

DEVICE = os.environ.get("DROVER_DEVICE", "cpu")
ON_GPU = DEVICE == "cuda"
THREADS = len(os.sched_getaffinity(0))
CPU_INFO = Path("/proc/cpuinfo").read_text()
PRECISION = "bf16" if ON_GPU or "avx512_bf16" in CPU_INFO else "fp32"


def query_gpus(field: str) -> str:
    """Returns the distinct values of an nvidia-smi field over all GPUs, joined by commas."""
    query = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    try:
        values = subprocess.check_output(query, text=True, timeout=20).splitlines()
    except (OSError, subprocess.SubprocessError):
        return "unknown (nvidia-smi failed)"
    return ", ".join(dict.fromkeys(values))


def cpu_name() -> str:
    name = CPU_INFO.split("model name", 1)[1].splitlines()[0].strip(":\t ")
    return f"{name}, {THREADS} threads"


def device_name() -> str:
    return query_gpus("name") if ON_GPU else cpu_name()
