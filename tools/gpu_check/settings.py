"""What a stage is told. It reaches the stage's process as JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

# In a stage's scratch folder, and then in the report's.
TRACE_FILE = "trace.json.gz"


@dataclass(frozen=True)
class Settings:
    archive: Path  # The unpacked archive.
    device: str
    rows: list[str]  # Keys of benchmarks.gpu_rows.ROWS.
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
