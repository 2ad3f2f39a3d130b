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
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


@dataclass(frozen=True)
class Finished:
    output: str
    peak_bytes: int
    worker_bytes: int  # The peak of the largest process.
    seconds: float


def process_tree(pid: int) -> list[int]:
    """It and its living descendants, parents first."""
    pids = [pid]
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            pids += [p for child in children.read_text().split() for p in process_tree(int(child))]
    return pids


def own_peak_bytes(pid: int) -> int:
    """The most memory that it has had resident, or 0 once it has ended."""
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return 1024 * int(found[1])
    return 0


def _peaks(pid: int) -> list[int]:
    return [own_peak_bytes(member) for member in process_tree(pid)]


def peak_bytes(pid: int) -> int:
    """The sum over its tree, so a library that two processes map counts twice."""
    return sum(_peaks(pid))


def run_watched(command: Sequence[object], pause: float = 0.2) -> Finished:
    """Exits with the command's messages if it fails."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=errors)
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
    """Of a JSON Lines file, without a last line that is still being written."""
    lines = map(json.loads, path.read_text().split("\n")[:-1])
    return [line for line in lines if line["kind"] == kind]


def training_lines(run_dir: Path) -> list[dict[str, Any]]:
    return lines_of_kind(run_dir / "metrics.jsonl", "train")


def prepare_random_words(vocabulary_size: int, folder: Path, line_count: int = 100_000) -> Path:
    """A data set of two long documents: speed does not depend on the text."""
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
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"
