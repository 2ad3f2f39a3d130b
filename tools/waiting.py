"""Waits for processes and conditions, for the tests, the benchmarks and the fault campaign."""

import time
from collections.abc import Callable
from typing import TypeVar

import psutil

T = TypeVar("T")


def is_gone(process: psutil.Process) -> bool:
    try:
        return bool(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def wait_until(
    condition: Callable[[], T], what: str, seconds: float = 120, pause: float = 0.05
) -> T:
    """Returns the condition's first true value. Raises AssertionError if none comes in time."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what}")
        time.sleep(pause)
    return value
