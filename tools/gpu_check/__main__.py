"""Parses the command line of drover-gpu/check and runs the chosen stages.

DROVER_PREFIX must name the unpacked archive.
"""

import argparse
import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from benchmarks.gpu_rows import ROWS
from benchmarks.sentence_pairs import mrpc_file

from gpu_check import environment, markdown
from gpu_check.report import FolderError, Report
from gpu_check.runner import Runner, say
from gpu_check.settings import Settings
from gpu_check.stages import STAGES

DESCRIPTION = "Checks that Drover is right on this machine's GPU, times it, and writes a report."
STAGE_LINES = "\n".join(
    f"  {name:<10}{stage.summary}{'' if stage.is_default else ' (only if named)'}"
    for name, stage in STAGES.items()
)
EPILOG = f"""stages:
{STAGE_LINES}

examples:
  drover-gpu/check                                the default stages, into drover-check/
  drover-gpu/check --stages doctor,trace          those again, keeping the report's others
  drover-gpu/check --stages peers --rows xxlarge,distill
  drover-gpu/check --device cpu --out rehearsal   at a small size, without a GPU

It exits with 0 if every chosen stage passed, 1 if one did not, and 2 for bad input or no GPU.
A missed speed target is reported, and is not a failure. Checkpoints go under TMPDIR, and are
deleted after each stage."""


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(name.strip() for name in text.split(",")))
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of: {', '.join(known)}")
        return names

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="drover-gpu/check",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--device", choices=["cuda", "cpu"], default="cuda", help="by default cuda")
    add("--out", type=Path, default="drover-check", metavar="DIR", help="by default drover-check")
    add(
        "--stages",
        type=names_from(STAGES),
        default=[name for name, stage in STAGES.items() if stage.is_default],
        metavar="A,B",
        help="run only these, in this order",
    )
    add(
        "--rows",
        type=names_from(ROWS),
        default=list(ROWS),
        metavar="A,B",
        help=f"time only these, and trace the first: {', '.join(ROWS)}",
    )
    add("--mrpc", type=mrpc_file, metavar="FILE", help="MRPC's train.tsv, for the rows on pairs")
    add("--time-limit", type=float, metavar="SECONDS", help="for each stage, instead of its own")
    arguments = parser.parse_args()
    if arguments.time_limit is not None and not arguments.time_limit > 0:
        parser.error("--time-limit must be above 0")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    archive = Path(os.environ["DROVER_PREFIX"])
    settings = Settings(archive, arguments.device, arguments.rows, arguments.mrpc)
    if settings.on_gpu and (reason := environment.why_no_gpu()):
        say(
            f"no usable GPU: {reason}. Check nvidia-smi and CUDA_VISIBLE_DEVICES. To run the "
            "stages at a small size without a GPU, give --device cpu."
        )
        return 2
    description = environment.describe(settings)
    try:
        report = Report(arguments.out, description, arguments.stages)
    except (FolderError, OSError) as error:
        say(f"{error}. Give another --out.")
        return 2

    runner = Runner(settings, report)
    for name in arguments.stages:
        if runner.stop_signal is None:
            runner.run(name, arguments.time_limit or STAGES[name].seconds)
    say(markdown.verdict(report.stages))
    print(arguments.out / "report.md")
    if runner.stop_signal is not None:
        return 128 + runner.stop_signal
    return 0 if all(report.stages[name]["status"] == "passed" for name in arguments.stages) else 1


try:
    sys.exit(main())
except OSError as failure:  # Report an error such as a full disk without a traceback.
    say(str(failure))
    sys.exit(1)
