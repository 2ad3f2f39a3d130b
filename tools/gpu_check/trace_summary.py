"""Says where a step's time went, from the Chrome trace that Kineto wrote."""

import collections
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Event = dict[str, Any]

DEVICE_CATEGORIES = ["kernel", "gpu_memcpy", "gpu_memset"]
HOST_CATEGORIES = ["cpu_op", "user_annotation"]

# ATen's GEMMs, and the place of the left operand among each one's inputs.
GEMM_OPERATORS = {"aten::mm": 0, "aten::bmm": 0, "aten::addmm": 1, "aten::addmm_": 1}
# Tells the GEMMs that were not launched through ATen. Attention's kernels have "cutlass" in
# their names too, so that word is no sign of one.
GEMM_KERNEL = re.compile(r"nvjet|xmma_gemm|cutlass\w*gemm|cublas")


@dataclass(frozen=True)
class Cost:
    name: str
    calls: int
    seconds: float


@dataclass(frozen=True)
class Summary:
    step_seconds: float  # From the trace's first operator to the end of its last work.
    idle_seconds: float  # In which no kernel, copy or fill was running.
    work_seconds: float  # The sum of `costs`, which counts overlapping streams twice.
    gemm_seconds: float
    gemm_flops: float | None  # Each second, of the GEMMs whose shapes the trace gives.
    costs: list[Cost]  # By name, the largest first.


def _end(event: Event) -> float:
    return float(event["ts"] + event["dur"])


def _operator_id(event: Event) -> object:
    """A kernel has that of the innermost operator that launched it."""
    return event.get("args", {}).get("External id")


def _busy_time(events: Sequence[Event]) -> float:
    busy, reached = 0.0, -math.inf
    for event in sorted(events, key=lambda event: event["ts"]):
        busy += max(0, _end(event) - max(reached, event["ts"]))
        reached = max(reached, _end(event))
    return busy


def _without_nested_time(operators: Sequence[Event]) -> list[Event]:
    """Copies, each of which lasts only as long as none of the operators that it called."""
    copies = []
    callers: dict[object, list[tuple[float, Event]]] = collections.defaultdict(list)
    for event in sorted(operators, key=lambda event: (event["ts"], -event["dur"])):
        stack = callers[event["tid"]]
        while stack and stack[-1][0] <= event["ts"]:
            stack.pop()
        if stack:
            stack[-1][1]["dur"] -= event["dur"]
        copies.append(dict(event))
        stack.append((_end(event), copies[-1]))
    return copies


def _gemm_flops(operators: Sequence[Event]) -> dict[object, int]:
    """The operations of each GEMM, by its operator's id."""
    flops = {}
    for event in operators:
        if event["name"] in GEMM_OPERATORS and "Input Dims" in event.get("args", {}):
            left, right = event["args"]["Input Dims"][GEMM_OPERATORS[event["name"]] :][:2]
            flops[_operator_id(event)] = 2 * math.prod(left) * right[-1]
    return flops


def _rank(work: Sequence[Event]) -> list[Cost]:
    durations = collections.defaultdict(list)
    for event in work:
        durations[event["name"]].append(event["dur"] / 1e6)
    costs = [Cost(name, len(each), sum(each)) for name, each in durations.items()]
    return sorted(costs, key=lambda cost: -cost.seconds)


def summarize(trace: dict[str, Any], on_gpu: bool) -> Summary:
    """Ranks a GPU's kernels, or a CPU's operators. Raises ValueError if the trace has none."""
    events = [event for event in trace["traceEvents"] if event.get("ph") == "X"]
    host = [event for event in events if event.get("cat") in HOST_CATEGORIES]
    operators = [event for event in host if event["cat"] == "cpu_op"]
    if on_gpu:
        work = running = [event for event in events if event.get("cat") in DEVICE_CATEGORIES]
    else:
        work, running = _without_nested_time(operators), operators
    if not any(event["cat"] in ["kernel", "cpu_op"] for event in work):
        raise ValueError(f"the trace has no {'kernels' if on_gpu else 'operators'}")

    flops = _gemm_flops(operators)
    shaped = [event for event in work if _operator_id(event) in flops]
    named = [e for e in work if _operator_id(e) not in flops and GEMM_KERNEL.search(e["name"])]
    shaped_seconds = sum(event["dur"] for event in shaped) / 1e6
    shaped_flops = sum(flops[operator] for operator in set(map(_operator_id, shaped)))
    span = max(map(_end, host + running)) - min(event["ts"] for event in host + running)
    return Summary(
        step_seconds=span / 1e6,
        idle_seconds=(span - _busy_time(running)) / 1e6,
        work_seconds=sum(event["dur"] for event in work) / 1e6,
        gemm_seconds=shaped_seconds + sum(event["dur"] for event in named) / 1e6,
        gemm_flops=shaped_flops / shaped_seconds if shaped_seconds else None,
        costs=_rank(work),
    )
