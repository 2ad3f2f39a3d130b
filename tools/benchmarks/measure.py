"""Shared benchmark helpers that run commands, track peak memory, make data and format results."""

import contextlib
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


@dataclass(frozen=True)
class Finished:
    """The standard output, peak memory and wall time of a command that succeeded."""

    output: str
    peak_bytes: int
    worker_bytes: int  # The peak memory of the command's largest single process.
    seconds: float


def process_tree(pid: int) -> list[int]:
    """Returns `pid` and the ids of its living descendants, parents first."""
    pids = [pid]
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            pids += [p for child in children.read_text().split() for p in process_tree(int(child))]
    return pids


def own_peak_bytes(pid: int) -> int:
    """Returns the peak resident memory of one process, or 0 once the process has ended."""
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return 1024 * int(found[1])
    return 0


def _peaks(pid: int) -> list[int]:
    return [own_peak_bytes(member) for member in process_tree(pid)]


def peak_bytes(pid: int) -> int:
    """Sums peak resident memory over a process tree. A shared library counts once per process."""
    return sum(_peaks(pid))


def run_watched(
    command: Sequence[object], pause: float = 0.2, env: Mapping[str, str] | None = None
) -> Finished:
    """Runs a command and samples its memory every `pause` seconds. `env` adds variables.

    If the command fails, this program exits with the command's standard error.
    """
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command],
            stdout=output,
            stderr=errors,
            env={**os.environ, **(env or {})},
        )
        peak = largest = 0
        while process.poll() is None:
            peaks = _peaks(process.pid)
            peak, largest = max(peak, sum(peaks)), max(largest, *peaks)
            time.sleep(pause)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{errors.read()}")
        return Finished(output.read(), peak, largest, time.perf_counter() - start)


def drover(*arguments: object, pause: float = 0.2) -> Finished:
    return run_watched([os.environ["DROVER"], *arguments], pause)


def drover_json(*arguments: object) -> Any:
    return json.loads(drover(*arguments, "--json", pause=0.05).output)


def lines_of_kind(path: Path, kind: str) -> list[dict[str, Any]]:
    """Returns the records of one kind in a JSON Lines file, ignoring an unfinished last line."""
    lines = map(json.loads, path.read_text().split("\n")[:-1])
    return [line for line in lines if line["kind"] == kind]


def training_lines(run_dir: Path) -> list[dict[str, Any]]:
    return lines_of_kind(run_dir / "metrics.jsonl", "train")


def prepare_random_words(vocabulary_size: int, folder: Path, line_count: int = 100_000) -> Path:
    """Prepares a data set of random words, in two long documents, and returns its path.

    Random words are enough because training speed does not depend on the text.
    """
    words = [f"w{i}" for i in range(vocabulary_size - 5)]
    pieces = [*SPECIAL_TOKENS, *words]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    generator = random.Random(1)
    lines = [" ".join(generator.choices(words, k=20)) for _ in range(line_count)]
    lines.insert(len(lines) // 2, "")
    (folder / "text.txt").write_text("\n".join(lines))
    sources = [folder / "text.txt", "--tokenizer", folder / "vocab.txt"]
    drover("prepare", *sources, "--heldout-fraction", 0, "--out", folder / "data")
    return folder / "data"


def spread(values: Sequence[float], digits: int) -> str:
    """Formats measurements as "median (minimum to maximum)"."""
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"
