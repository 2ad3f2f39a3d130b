"""Defines the settings that the runner passes to a stage's process as JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

# The trace stage writes this file in its scratch folder, and the runner copies it to the report's.
TRACE_FILE = "trace.json.gz"


@dataclass(frozen=True)
class Settings:
    """The command line's choices that the stages need."""

    archive: Path  # The folder of the unpacked drover-gpu archive.
    device: str
    rows: list[str]  # The speed table's rows to time, as keys of benchmarks.gpu_rows.ROWS.
    mrpc: Path | None

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=str)

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        mrpc = Path(fields["mrpc"]) if fields["mrpc"] else None
        return cls(Path(fields["archive"]), fields["device"], fields["rows"], mrpc)
