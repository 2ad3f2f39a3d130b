"""Times each row against eager and compiled Transformers, and says if it meets its targets."""

from statistics import median

from benchmarks.gpu_rows import Row
from benchmarks.versus import PEERS, Result

from gpu_check.recorder import Recorder
from gpu_check.settings import Settings
from gpu_check.speed_rows import time_rows


def describe(row: Row, result: Result) -> dict[str, object]:
    values: dict[str, object] = {}
    for side in ["Drover", *PEERS]:
        timed = side in result.speeds
        values[f"{side}_tokens_per_second"] = median(result.speeds[side]) if timed else None
        values[f"{side}_bytes"] = result.gigabytes[side] * 1e9 if timed else None
    if not all(peer in result.speeds for peer in PEERS):
        # Without both peers the faster one is unknown, so the targets cannot be judged.
        return values
    speed, max_memory = median(result.speed_ratios), row.max_memory_ratio
    fits = max_memory is None or result.memory_ratio <= max_memory
    return values | {
        "faster_peer": result.peer,
        "its_micro_batches": result.micro_batches[result.peer],
        "speed_ratio": speed,
        "target_speed_ratio": row.min_speed_ratio,
        "memory_ratio": result.memory_ratio,
        "target_memory_ratio": max_memory,
        "targets_met": speed >= row.min_speed_ratio and fits,
    }


def run(settings: Settings, record: Recorder) -> None:
    time_rows(settings, record, PEERS, describe)
