"""Runs a command while watching the memory of all its processes."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass(frozen=True)
class Finished:
    output: str
    peak_bytes: int


def _tree_peak_bytes(root: psutil.Process) -> int:
    """Adds up each living process's own peak, so a library that two of them map counts twice."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                if match := re.search(r"VmHWM:\s+(\d+) kB", status):
                    total += 1024 * int(match[1])
    return total


def run_watched(command: Sequence[object], env: Mapping[str, str] | None = None) -> Finished:
    """Exits with the command's messages if it fails."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [str(part) for part in command],
            stdout=output,
            stderr=errors,
            env={**os.environ, **(env or {})},
        )
        root = psutil.Process(process.pid)
        peak = 0
        while process.poll() is None:
            peak = max(peak, _tree_peak_bytes(root))
            time.sleep(0.2)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{errors.read()}")
        return Finished(output.read(), peak)


def drover(*arguments: object) -> Finished:
    return run_watched([os.environ["DROVER"], *arguments])


def training_lines(run_dir: Path) -> list[dict[str, Any]]:
    lines = map(json.loads, (run_dir / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if line["kind"] == "train"]
