"""Runs commands for a stage. Their messages go straight to its log, so they survive a hang."""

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
    """Runs `drover` and returns its standard output. Raises StageError if it fails."""
    process = start_drover(*arguments, stdout=subprocess.PIPE)
    output, _ = process.communicate()
    if process.returncode != 0:
        raise StageError(f"`drover {arguments[0]}` ended with exit code {process.returncode}")
    return output
