"""Parses the command line of tools/bench and runs the chosen benchmark."""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import gpu_rows, papers, quality, scaling, table, versus
from benchmarks.hardware import ON_GPU, PRECISION
from benchmarks.sentence_pairs import mrpc_file
from benchmarks.sides import SideError
from benchmarks.small_runs import Bench
from benchmarks.tuning_settings import SIDES, TASKS
from benchmarks.work import MODELS, Work, natural_work

# These benchmarks have parts that --only can select. Like most benchmark modules, they are imported
# only when used, because they need packages that a GPU machine may lack.
SUITES = {
    "recovery": "the cost of failures, saves and reproducibility",
    "monitoring": "the dashboard's speed and cost, and the plan's accuracy",
}
PREDICT_PARTS = ["classify", "embed", "memory"]

EXAMPLES = """examples:
  tools/bench                                   albert-base at length 128, beside Transformers
  tools/bench versus --model bert-base --pairs 3
  tools/bench versus --model distilbert         a step of distillation from bert-base
  tools/bench --model bert-base --natural mrpc/data    fine-tuning, on data of `drover finetune`
  tools/bench table --chart docs/speed.svg      every model
  tools/bench xxlarge data/wiki                 train, save and resume the largest preset
  tools/bench tasks data --out kept             tokens, multilabel and embed, over three seeds
  tools/bench predict SST-2/dev.tsv STS-B/dev.tsv      texts a second, and memory
  tools/bench quality wiki/ --out kept          the time to a held-out loss, for each recipe
  tools/bench recovery --only save              what a save costs"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/bench", epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command")
    compare = commands.add_parser(
        "versus",
        help="time whole optimizer steps beside Transformers (the default)",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    every_row = commands.add_parser("table", help="that, for each row of the device's table")
    tokens, steps = (gpu_rows.TOKENS, 5) if ON_GPU else (2048, 1)
    compare.add_argument("--model", default="albert-base", choices=MODELS, help="preset")
    compare.add_argument("--length", type=int, default=128, help="tokens in a sequence")
    compare.add_argument("--tokens", type=int, default=tokens, help="tokens in a step")
    every_row.add_argument("--chart", type=Path, help="an SVG file to write")
    every_row.add_argument("--mrpc", type=mrpc_file, help="MRPC's train.tsv, for a GPU's rows")
    for command in [compare, every_row]:
        command.add_argument("--steps", type=int, default=steps, help="timed steps in a turn")
        command.add_argument("--pairs", type=int, default=5, help="turns of each side")
        command.add_argument("--precision", choices=["bf16", "fp32"], default=PRECISION)
        command.add_argument("--peers", nargs="+", choices=versus.PEERS, default=versus.PEERS)
        command.add_argument("--natural", type=Path, help="a data set, for lengths that vary")
    commands.add_parser(
        "estimate",
        help="launches, waits and bytes of a GPU step, counted without a GPU, and an estimate for "
        "an H100",
    )
    commands.add_parser("workers", help="two workers of one thread against one")
    loader = commands.add_parser("loader", help="masked tokens a second from one core")
    loader.add_argument("data", type=Path, help="a data set made by `drover prepare`")
    prepare = commands.add_parser("prepare", help="preparing text, beside the tokenizer libraries")
    prepare.add_argument("text", type=Path, help="a file of plain text, which is repeated")
    prepare.add_argument("wordpiece", type=Path, help="an uncased vocab.txt")
    prepare.add_argument("sentencepiece", type=Path, help="an uncased spiece.model")
    prepare.add_argument("bpe", type=Path, help="a byte-level BPE tokenizer.json")
    released = commands.add_parser("released", help="released models' scores, beside Transformers'")
    released.add_argument("sst2", type=Path, help="SST-2's dev.tsv")
    released.add_argument("squad", type=Path, help="SQuAD's dev-v1.1.json")
    released.add_argument("--precision", choices=["bf16", "fp32"], default=PRECISION)
    tasks = commands.add_parser(
        "tasks",
        help="fine-tuning for tokens, multilabel and embed: scores and times, beside a peer",
    )
    tasks.add_argument("data", type=Path, help="a folder with WNUT-17/, GoEmotions/ and STS-B/")
    tasks.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    tasks.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3], help="default: 1 2 3")
    tasks.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    tasks.add_argument("--out", type=Path, help="a folder that keeps results for later calls")
    predict = commands.add_parser(
        "predict", help="the speed of `drover predict` beside other libraries, and its memory"
    )
    predict.add_argument(
        "files",
        nargs="*",
        type=Path,
        help="texts: a .tsv of SST-2 or STS-B, a .tsv.gz of GoEmotions, .jsonl, or a text a line",
    )
    predict.add_argument("--only", nargs="+", choices=PREDICT_PARTS, default=PREDICT_PARTS)
    predict.add_argument("--texts", type=int, default=4000, help="how many to sample (4000)")
    predict.add_argument("--pairs", type=int, default=3, help="turns of each side (3)")
    predict.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES)
    quality.declare(
        commands.add_parser("quality", help="the time that recipes need to reach one held-out loss")
    )
    papers.declare(
        commands.add_parser("papers", help="ALBERT's and DistilBERT's ablations, on small models")
    )
    xxlarge = commands.add_parser("xxlarge", help="peak memory of albert-xxlarge on two workers")
    xxlarge.add_argument("data", type=Path, help="a data set made by `drover prepare`")
    onnx = commands.add_parser("onnx", help="size, latency and accuracy in ONNX Runtime, with INT8")
    onnx.add_argument("export", type=Path, help="a folder made by `drover export`")
    onnx.add_argument("data", type=Path, help="a data set with its vocabulary and held-out text")
    overlap = commands.add_parser(
        "overlap", help="how much of the all-reduce is hidden; needs root"
    )
    overlap.add_argument("--models", nargs="+", default=["bert-base", "albert-base"])
    overlap.add_argument("--pairs", type=int, default=3, help="runs with and without, interleaved")
    scale = commands.add_parser("scale", help="one coordinator under simulated workers")
    scale.add_argument("--workers", type=int, default=1024)
    scale.add_argument("--shards", type=int, default=100_000)
    scale.add_argument("--steps", type=int, default=60)
    goodput = commands.add_parser("goodput", help="the time kept with a worker killed each minute")
    goodput.add_argument("--minutes", type=int, default=20, help="with kills")
    goodput.add_argument("--calm-minutes", type=int, default=10, help="without, for saves alone")
    for name, summary in SUITES.items():
        commands.add_parser(name, help=summary).add_argument(
            "--only", nargs="+", help="these parts"
        )

    given = sys.argv[1:]
    if not given or (given[0].startswith("--") and given[0] != "--help"):
        given.insert(0, "versus")
    arguments = parser.parse_args(given)
    if arguments.command in ["versus", "table"] and min(arguments.steps, arguments.pairs) < 1:
        parser.error("--steps and --pairs must be at least 1")
    if arguments.command == "table" and arguments.mrpc and not ON_GPU:
        every_row.error("--mrpc is for a GPU's rows. On a CPU, use --natural.")
    if arguments.command == "versus":
        longest = 8192 if arguments.model.startswith("modernbert") else 512
        if not 8 <= arguments.length <= longest or arguments.tokens % arguments.length:
            compare.error(f"--length must be from 8 to {longest}, and divide --tokens")
        if arguments.natural and arguments.model == "distilbert":
            compare.error("--natural is for pretraining, not distillation")
    if arguments.command == "predict":
        if min(arguments.texts, arguments.pairs) < 1:
            predict.error("--texts and --pairs must be at least 1")
        if not arguments.files and set(arguments.only) != {"memory"}:
            predict.error("give files of texts, or --only memory")
        if missing := [file for file in arguments.files if not file.is_file()]:
            predict.error(f"{missing[0]} is not a file")
    return arguments


def run_suite(name: str, only: list[str] | None, folder: Path) -> None:
    parts = import_module(f"benchmarks.{name}").PARTS
    if not set(only or []) <= parts.keys():
        sys.exit(f"--only takes: {', '.join(parts)}")
    bench = Bench(folder)
    for part in only or parts:
        print(f"measuring: {part}", file=sys.stderr)
        parts[part](bench)


def run_comparisons(arguments: argparse.Namespace, folder: Path) -> None:
    peers = versus.available_peers(arguments.peers)
    method = versus.Method(arguments.steps, arguments.pairs, arguments.precision, peers)
    if arguments.command == "table":
        rows = table.choose_rows(arguments.natural, arguments.mrpc, folder)
        results = table.run(rows, method, arguments.chart, folder)
    else:
        size = (arguments.model, arguments.length, arguments.tokens)
        work = natural_work(*size, arguments.natural) if arguments.natural else Work(*size)
        results = [versus.measure(work, method, folder)]
        versus.report(work, method, results[0])
    if any(result.failures for result in results):
        sys.exit("a peer failed, so the comparison is incomplete")


def run_predict(arguments: argparse.Namespace, folder: Path) -> None:
    if kinds := [part for part in arguments.only if part != "memory"]:
        from benchmarks import predicting

        texts = predicting.sample_texts(arguments.files, arguments.texts)
        predicting.run(texts, kinds, arguments.sides, arguments.pairs, folder)
    if "memory" in arguments.only and "drover" in arguments.sides:
        from benchmarks import predicting_memory

        predicting_memory.run(folder)


def run(arguments: argparse.Namespace, folder: Path) -> None:
    match arguments.command:
        case "versus" | "table":
            run_comparisons(arguments, folder)
        case "estimate":
            from benchmarks import estimate

            estimate.run()
        case "workers":
            scaling.two_workers(5, folder)
        case "loader":
            scaling.loader(arguments.data, 5)
        case "prepare":
            from benchmarks import preparing

            vocabularies = arguments.wordpiece, arguments.sentencepiece, arguments.bpe
            preparing.run(arguments.text, *vocabularies, folder)
        case "released":
            from benchmarks import released

            released.run(arguments.sst2, arguments.squad, arguments.precision)
        case "tasks":
            from benchmarks import tuning

            comparison = tuning.Comparison(arguments.data, arguments.out or folder, folder)
            comparison.run(arguments.tasks, arguments.seeds, arguments.sides)
        case "predict":
            run_predict(arguments, folder)
        case "quality":
            quality.run(arguments, folder)
        case "papers":
            papers.run(arguments, folder)
        case "xxlarge":
            from benchmarks import largest

            largest.run(arguments.data, folder)
        case "onnx":
            from benchmarks import quantised

            quantised.run(arguments.export, arguments.data, folder)
        case "overlap":
            from benchmarks import overlap

            overlap.run(arguments.models, arguments.pairs, folder)
        case "scale":
            from benchmarks import scale

            scale.run(scale.Load(arguments.workers, arguments.shards, arguments.steps), folder)
        case "goodput":
            from benchmarks import goodput

            goodput.run(arguments.minutes, arguments.calm_minutes, folder)
        case suite:
            run_suite(suite, arguments.only, folder)


with tempfile.TemporaryDirectory(prefix="drover-bench-") as scratch:
    try:
        run(parse_arguments(), Path(scratch))
    except SideError as error:
        sys.exit(str(error))
