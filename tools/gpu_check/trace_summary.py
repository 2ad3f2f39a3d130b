"""Summarizes a step's time from the Chrome trace that Kineto, PyTorch's profiler, wrote."""

import collections
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Event = dict[str, Any]

DEVICE_CATEGORIES = ["kernel", "gpu_memcpy", "gpu_memset"]
HOST_CATEGORIES = ["cpu_op", "user_annotation"]

# Maps each of ATen's GEMM operators to the index of the left operand among its inputs.
GEMM_OPERATORS = {"aten::mm": 0, "aten::bmm": 0, "aten::addmm": 1, "aten::addmm_": 1}
# Recognises, by name, GEMM kernels that were not launched through ATen. Attention kernels also have
# "cutlass" in their names, so that word alone does not match.
GEMM_KERNEL = re.compile(r"nvjet|xmma_gemm|cutlass\w*gemm|cublas")


@dataclass(frozen=True)
class Cost:
    """The total time of all calls of one kernel or operator."""

    name: str
    calls: int
    seconds: float


@dataclass(frozen=True)
class Summary:
    """The time breakdown of one traced step."""

    step_seconds: float  # The time from the trace's first event to the end of its last.
    idle_seconds: float  # The time in which no kernel, copy or memset was running.
    work_seconds: float  # The sum of `costs`, which counts overlapping streams twice.
    gemm_seconds: float
    gemm_flops: float | None  # The FLOP/s of the GEMMs whose shapes the trace gives.
    costs: list[Cost]  # One entry for each name, the most costly first.


def _end(event: Event) -> float:
    return float(event["ts"] + event["dur"])


def _operator_id(event: Event) -> object:
    """Returns an operator's id or, for a kernel, the id of the innermost launching operator."""
    return event.get("args", {}).get("External id")


def _busy_time(events: Sequence[Event]) -> float:
    busy, reached = 0.0, -math.inf
    for event in sorted(events, key=lambda event: event["ts"]):
        busy += max(0, _end(event) - max(reached, event["ts"]))
        reached = max(reached, _end(event))
    return busy


def _without_nested_time(operators: Sequence[Event]) -> list[Event]:
    """Returns copies of the events whose durations are self time, without nested operators."""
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
    """Maps the id of each GEMM operator to its number of floating-point operations."""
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
