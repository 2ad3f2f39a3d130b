"""Runs commands from a stage. Their messages go to its log as they come, so a hang keeps them."""

import os
import shlex
import subprocess

from gpu_check.recorder import StageError


def start(*command: object, stdout: int | None = None) -> subprocess.Popen[str]:
    parts = [str(part) for part in command]
    print(f"$ {shlex.join(parts)}", flush=True)
    return subprocess.Popen(parts, stdout=stdout, text=True)


def start_drover(*arguments: object, stdout: int | None = None) -> subprocess.Popen[str]:
    return start(os.environ["DROVER"], *arguments, stdout=stdout)


def drover(*arguments: object) -> str:
    """Returns its standard output."""
    process = start_drover(*arguments, stdout=subprocess.PIPE)
    output, _ = process.communicate()
    if process.returncode != 0:
        raise StageError(f"`drover {arguments[0]}` ended with exit code {process.returncode}")
    return output
