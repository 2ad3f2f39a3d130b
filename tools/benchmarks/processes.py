"""Finds and kills processes together with all their descendants."""

import contextlib
import ctypes
import os
import signal
import time
from collections.abc import Collection
from pathlib import Path

SECONDS_TO_END = 30
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def _stat(pid: int) -> list[str]:
    """Returns the fields of /proc/PID/stat from the state on, or [] if the process is gone."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    return []


def is_running(pid: int) -> bool:
    """Returns whether the process still has a live thread.

    A zombie counts as running until its last thread has ended, since it holds its GPU memory until
    then.
    """
    stat = _stat(pid)
    return bool(stat) and (stat[0] != "Z" or int(stat[17]) > 1)


def descendants(root: int, spared: Collection[int] = ()) -> list[int]:
    """Returns the descendants of `root`, parents first, except `spared` and their descendants.

    Unlike measure.process_tree, this reads all of /proc, which is slower but works on every kernel.
    """
    pids = [int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit()]
    parents = {pid: int(stat[1]) for pid in pids if pid not in spared and (stat := _stat(pid))}
    found = [root]
    for member in found:
        found += [pid for pid, parent in parents.items() if parent == member]
    return found[1:]


def kill(pids: Collection[int]) -> None:
    """Sends SIGKILL to the processes and waits for them to end.

    The wait gives up after SECONDS_TO_END, because a process can be stuck in a driver.
    """
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    deadline = time.monotonic() + SECONDS_TO_END
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.01)


def adopt_orphans() -> None:
    """Makes this process a subreaper, so that orphaned descendants become its children."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def signal_when_parent_dies(number: int) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(number))
