"""Times the rows of the speed table, for the `speed` and `peers` stages."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benchmarks import versus
from benchmarks.gpu_rows import ROWS, Row, Workloads
from benchmarks.sides import SideError

from gpu_check.recorder import Recorder
from gpu_check.settings import Settings


def workloads(settings: Settings, record: Recorder) -> Workloads:
    return Workloads(record.scratch, settings.archive, settings.mrpc, tiny=not settings.on_gpu)


def _method(settings: Settings, row: Row, peers: Sequence[str]) -> versus.Method:
    # On a GPU, albert-xxlarge should take about 1 s per step and the other models about 50 ms, so
    # the others are timed over more steps.
    steps = 10 if settings.on_gpu and row.model != "albert-xxlarge" else 2
    return versus.Method(steps, pairs=3, peers=peers)


def time_rows(
    settings: Settings,
    record: Recorder,
    peers: Sequence[str],
    describe: Callable[[Row, versus.Result], Mapping[str, object]],
) -> None:
    """Times each chosen row, and updates the report after Drover and after each peer.

    A row that fails does not stop the others.
    """
    source = workloads(settings, record)
    _add_notes(settings, record)
    for row in (ROWS[key] for key in settings.rows):
        label, method = source.label(row), _method(settings, row, peers)
        record.begin(f"timing {label}")
        try:
            with tempfile.TemporaryDirectory(dir=record.scratch) as folder:
                results = versus.measure_one_at_a_time(source.work(row), method, Path(folder))
                for side, result in enumerate(results):
                    values = {"work": label, **describe(row, result)}
                    record.row("rows", values, replace_last=side > 0)
            failures = [text.splitlines()[0].rstrip(":") for text in result.failures.values()]
        except (SideError, SystemExit) as error:  # The benchmarks exit when a command fails.
            print(error)
            failures = [str(error).strip().splitlines()[-1]]
        evidence = {"failure": "; ".join(failures)} if failures else {}
        record.check(f"timed: {label}", not failures, **evidence)


def _add_notes(settings: Settings, record: Recorder) -> None:
    record.note(
        "Speeds are medians after warm-up, in real tokens, with each side alone on the device. "
        "The targets are for one H100 in bf16, and missing one is not a failure."
    )
    if left_out := [key for key in ROWS if key not in settings.rows]:
        record.note(f"These rows were left out: {', '.join(left_out)}.")
    if any(ROWS[key].on_pairs for key in settings.rows):
        pairs = "MRPC's" if settings.mrpc else "the Perl manual's, picked to match MRPC's lengths"
        record.note(f"The sentence pairs are {pairs}, in a vocabulary of their own words.")
