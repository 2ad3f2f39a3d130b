"""The command line of tools/bench."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import largest, monitoring, quantised, recovery, versus
from benchmarks.small_runs import Bench

SUITES = {
    "recovery": ("the cost of failures, saves and reproducibility", recovery.PARTS),
    "monitoring": ("the dashboard's speed and cost, and the plan's accuracy", monitoring.PARTS),
}

EXAMPLES = """examples:
  tools/bench                                   albert-base at length 128, beside Transformers
  tools/bench versus --model bert-base --pairs 3
  tools/bench versus --model distilbert         a step of distillation from bert-base
  tools/bench xxlarge data/wiki                 train, save and resume the largest preset
  tools/bench recovery --only save              what a save costs"""


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tools/bench", epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command")
    compare = commands.add_parser(
        "versus",
        help="time whole optimizer steps beside Transformers (the default)",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    compare.add_argument("--model", default="albert-base", choices=versus.MODELS, help="preset")
    compare.add_argument("--length", type=int, default=128, help="tokens in a sequence")
    compare.add_argument("--tokens", type=int, default=2048, help="tokens in a step")
    compare.add_argument("--steps", type=int, default=3, help="timed steps in a run")
    compare.add_argument("--pairs", type=int, default=5, help="runs of each side, interleaved")
    xxlarge = commands.add_parser("xxlarge", help="peak memory of albert-xxlarge on two workers")
    xxlarge.add_argument("data", type=Path, help="a data set made by `drover prepare`")
    onnx = commands.add_parser("onnx", help="size, latency and accuracy in ONNX Runtime, with INT8")
    onnx.add_argument("export", type=Path, help="a folder made by `drover export`")
    onnx.add_argument("data", type=Path, help="a data set with its vocabulary and held-out text")
    for name, (summary, parts) in SUITES.items():
        suite = commands.add_parser(name, help=summary)
        suite.add_argument("--only", nargs="+", default=[*parts], choices=parts, help="these parts")

    given = sys.argv[1:]
    if not given or (given[0].startswith("--") and given[0] != "--help"):
        given.insert(0, "versus")
    arguments = parser.parse_args(given)
    with tempfile.TemporaryDirectory(prefix="drover-bench-") as scratch:
        if arguments.command == "xxlarge":
            largest.run(arguments.data, Path(scratch))
            return
        if arguments.command == "onnx":
            quantised.run(arguments.export, arguments.data, Path(scratch))
            return
        if arguments.command in SUITES:
            bench = Bench(Path(scratch))
            for part in arguments.only:
                print(f"measuring: {part}", file=sys.stderr)
                SUITES[arguments.command][1][part](bench)
            return
        if min(arguments.steps, arguments.pairs, arguments.tokens) < 1:
            compare.error("--tokens, --steps and --pairs must be at least 1")
        if not 8 <= arguments.length <= 512 or arguments.tokens % arguments.length:
            compare.error("--length must be from 8 to 512, and divide --tokens")
        work = versus.Work(
            arguments.model, arguments.length, arguments.tokens // arguments.length, arguments.steps
        )
        versus.run(work, arguments.pairs, Path(scratch))


main()
