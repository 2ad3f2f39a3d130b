"""Traces one step of the first chosen row, and reports where the step's time went."""

import gzip
import json

from benchmarks.gpu_rows import ROWS
from benchmarks.hardware import PRECISION
from benchmarks.sides import Drover
from benchmarks.work import write_job

from gpu_check.recorder import Recorder, StageError
from gpu_check.settings import TRACE_FILE, Settings
from gpu_check.speed_rows import workloads
from gpu_check.trace_summary import summarize

STEP = 5


def run(settings: Settings, record: Recorder) -> None:
    source, row = workloads(settings, record), ROWS[settings.rows[0]]
    record.begin(f"tracing {source.label(row)}")
    write_job(source.work(row), PRECISION, record.scratch)
    # The previous step is traced too, so that it absorbs the profiler's start-up cost.
    overrides = [f"trace={{steps: [{STEP - 1}, {STEP}]}}"]
    if not settings.on_gpu:
        overrides.append("kernels=reference")
        record.note("The CPU's fast kernels are not operators, so this traces the reference ones.")
    with Drover(record.scratch / "job.yaml", record.scratch / "run", *overrides) as side:
        steps = side.advance(STEP)
    contents = (side.run_dir / f"logs/trace-{STEP}.json").read_bytes()
    (record.scratch / TRACE_FILE).write_bytes(gzip.compress(contents, compresslevel=6))
    try:
        summary = summarize(json.loads(contents), settings.on_gpu)
    except ValueError as error:
        raise StageError(f"{error}. On a GPU, check that the profiler can load CUPTI.") from error

    record.check("the trace has the step's GEMMs", summary.gemm_seconds > 0)
    record.figures(
        work=source.label(row),
        untraced_step_seconds=steps[STEP - 3]["seconds"],
        traced_step_seconds=summary.step_seconds,
        idle_seconds=summary.idle_seconds,
        idle_share=summary.idle_seconds / summary.step_seconds,
        outside_gemms_share=1 - summary.gemm_seconds / summary.work_seconds,
        gemm_rate_flops=summary.gemm_flops,
    )
    kind = "kernel" if settings.on_gpu else "operator"
    for cost in summary.costs[:10]:
        times = {"time_seconds": cost.seconds, "time_share": cost.seconds / summary.work_seconds}
        record.row("most_costly", {**times, "calls": cost.calls, kind: cost.name})
    record.note(
        f"The idle share is of the traced step, and the others are of the {kind}s' time. Fused "
        "attention counts as outside the GEMMs. The profiler slows the host, which adds idle "
        f"time. The trace is in {TRACE_FILE}."
    )
