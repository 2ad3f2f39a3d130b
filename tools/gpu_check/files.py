"""Writes files atomically, for readers in other processes, and reads the ends of logs."""

import os
from pathlib import Path


def write_atomically(path: Path, contents: bytes) -> None:
    temporary = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    try:
        temporary.write_bytes(contents)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def tail(path: Path, lines: int) -> str:
    return "\n".join(line[:500] for line in path.read_text(errors="replace").splitlines()[-lines:])
