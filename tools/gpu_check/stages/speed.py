"""Measures Drover's throughput and MFU (share of the GPU's dense peak) on each row."""

from statistics import median

from benchmarks.gpu_rows import Row
from benchmarks.versus import Result

from gpu_check.recorder import Recorder
from gpu_check.settings import Settings
from gpu_check.speed_rows import time_rows


def describe(row: Row, result: Result) -> dict[str, object]:
    share, target = result.mfu, row.min_mfu
    return {
        "tokens_per_second": median(result.speeds["Drover"]),
        "memory_bytes": result.gigabytes["Drover"] * 1e9,
        "rate_flops": result.flops,
        "peak_share": share,
        "target_share": target,
        "meets_target": None if share is None or target is None else share >= target,
    }


def run(settings: Settings, record: Recorder) -> None:
    time_rows(settings, record, [], describe)
    record.note(
        "The share is of the dense peak in the card's data sheet, if Drover knows the card. "
        "The ratios to Transformers are measured by `--stages peers`."
    )
