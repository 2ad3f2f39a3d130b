"""Describes the build and the machine for the report, and detects whether there is a GPU."""

import ctypes
import platform
from importlib.metadata import PackageNotFoundError, version

from benchmarks.hardware import cpu_name, query_gpus

from gpu_check.settings import Settings

PACKAGES = {"PyTorch": "torch", "NCCL": "nvidia-nccl-cu13", "Transformers": "transformers"}
GPU_FIELDS = {
    "card": "name",
    "card_memory": "memory.total",
    "driver": "driver_version",
    "power_limit": "power.limit",
}


def why_no_gpu() -> str | None:
    """Returns why no GPU is usable, or None if one is.

    It asks the CUDA driver, which obeys CUDA_VISIBLE_DEVICES and answers sooner than PyTorch loads.
    """
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "this machine has no NVIDIA driver"
    count = ctypes.c_int()
    if error := driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return f"the driver gave CUDA error {error}"
    return None if count.value > 0 else "the driver sees none"


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"


def describe(settings: Settings) -> dict[str, str]:
    gpu_fields = GPU_FIELDS if settings.on_gpu else {}
    return {
        "commit": (settings.archive / "share/commit").read_text().strip(),
        "device": settings.device,
        **{name: query_gpus(field) for name, field in gpu_fields.items()},
        "CPU": cpu_name(),
        "Python": platform.python_version(),
        **{name: _version(package) for name, package in PACKAGES.items()},
    }
