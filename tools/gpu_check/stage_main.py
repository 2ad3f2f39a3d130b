"""Runs one stage in its own process: python -m gpu_check.stage_main STAGE SCRATCH SETTINGS."""

import os
import shutil
import signal
import sys
from importlib import import_module
from pathlib import Path

from benchmarks import processes
from benchmarks.sides import SideError

from gpu_check.recorder import Recorder, StageError
from gpu_check.settings import Settings
from gpu_check.stages import STAGES


def main(name: str, scratch: Path, settings: Settings) -> None:
    def clean_up(*_: object) -> None:
        processes.kill(processes.descendants(os.getpid()))
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    # Clean up when the parent dies. Otherwise a check that gets SIGKILL would leave an endless
    # training run on the GPU.
    signal.signal(signal.SIGTERM, clean_up)
    processes.signal_when_parent_dies(signal.SIGTERM)
    processes.adopt_orphans()
    record = Recorder(scratch)
    try:
        import_module(f"gpu_check.stages.{STAGES[name].module}").run(settings, record)
    except (StageError, SideError) as error:
        record.give_up(str(error).splitlines()[0].rstrip(":"))
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Settings.from_json(sys.argv[3]))
