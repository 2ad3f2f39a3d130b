"""What the benchmarks share: running a command while watching its memory, data, and summaries."""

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


@dataclass(frozen=True)
class Finished:
    output: str
    peak_bytes: int
    worker_bytes: int  # The peak of the largest process.


def _peaks(pid: int) -> list[int]:
    """Its own and each living descendant's, so a library that two of them map counts twice."""
    peaks = [0]
    with contextlib.suppress(OSError):
        if match := re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            peaks.append(1024 * int(match[1]))
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            peaks += [peak for child in children.read_text().split() for peak in _peaks(int(child))]
    return peaks


def run_watched(command: Sequence[object], env: Mapping[str, str] | None = None) -> Finished:
    """Exits with the command's messages if it fails."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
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
            time.sleep(0.2)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{errors.read()}")
        return Finished(output.read(), peak, largest)


def drover(*arguments: object) -> Finished:
    return run_watched([os.environ["DROVER"], *arguments])


def training_lines(run_dir: Path) -> list[dict[str, Any]]:
    lines = map(json.loads, (run_dir / "metrics.jsonl").read_text().split("\n")[:-1])
    return [line for line in lines if line["kind"] == "train"]


def prepare_random_words(vocabulary_size: int, folder: Path) -> Path:
    """A data set of two long documents: speed does not depend on the text."""
    words = [f"w{i}" for i in range(vocabulary_size - 5)]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    generator = random.Random(1)
    lines = [" ".join(generator.choices(words, k=20)) for _ in range(100_000)]
    lines.insert(len(lines) // 2, "")
    (folder / "text.txt").write_text("\n".join(lines))
    sources = [folder / "text.txt", "--tokenizer", folder / "vocab.txt"]
    drover("prepare", *sources, "--heldout-fraction", 0, "--out", folder / "data")
    return folder / "data"


def spread(values: Sequence[float], digits: int) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"
