"""Times whole optimizer steps of `drover train` against Transformers, on a GPU or the CPU.

The "peers" are eager and compiled Transformers, and a "side" is Drover or a peer. A "turn" is a few
consecutive timed steps of one side.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks.hardware import ON_GPU, PRECISION, THREADS, device_name
from benchmarks.measure import spread
from benchmarks.sides import Drover, Peer, Side, SideError
from benchmarks.work import Work, flops_per_token, peer_settings, write_job

PEERS = ["eager", "compiled"]
WARM_UP_STEPS = 5 if ON_GPU else 1
# On a shared machine, a GEMM's best call is well above its median.
GEMM_SUMMARIES: dict[str, Callable[[list[float]], float]] = {"best": max, "median": median}


@dataclass(frozen=True)
class Method:
    """The settings that say how a comparison is timed."""

    steps: int  # The number of timed steps in a turn.
    pairs: int  # The number of turns that each side takes.
    precision: str = PRECISION
    peers: Sequence[str] = tuple(PEERS)


@dataclass
class Result:
    """The measurements of one comparison. The sides are named "Drover", "eager" and "compiled"."""

    flops_per_token: float
    # Each side's tokens per second, with one value for each turn.
    speeds: dict[str, list[float]] = field(default_factory=dict)
    gigabytes: dict[str, float] = field(default_factory=dict)
    # The number of micro-batches into which each peer had to split a step.
    micro_batches: dict[str, int] = field(default_factory=dict)
    # The error message of each peer that failed. A failed peer has no measurements.
    failures: dict[str, str] = field(default_factory=dict)
    peak_flops: float = 0  # The GPU's dense peak in FLOP/s, or 0 if it is not known.
    # The FLOP/s of each timed call of each library's GEMM, measured only on a CPU.
    gemm_flops: dict[str, list[float]] = field(default_factory=dict)
    # Drover's page faults per step, measured only when the sides alternate.
    page_faults: float | None = None

    def add(self, name: str, side: Side) -> None:
        self.speeds[name] = side.speeds
        self.gigabytes[name] = side.gigabytes()
        if isinstance(side, Drover):
            self.peak_flops = side.peak_flops()
        else:
            self.micro_batches[name] = side.steps[-1]["micro_batches"]

    @property
    def flops(self) -> float:
        """Returns the model FLOP/s that Drover achieves, which is the numerator of MFU."""
        return self.flops_per_token * median(self.speeds["Drover"])

    @property
    def has_peer(self) -> bool:
        return len(self.speeds) > 1

    @property
    def peer(self) -> str:
        return max(self.speeds.keys() - {"Drover"}, key=lambda name: median(self.speeds[name]))

    @property
    def speed_ratios(self) -> list[float]:
        return [a / b for a, b in zip(self.speeds["Drover"], self.speeds[self.peer], strict=True)]

    @property
    def memory_ratio(self) -> float:
        return self.gigabytes["Drover"] / self.gigabytes[self.peer]

    def share_of_gemms(self, summary: Callable[[list[float]], float]) -> float:
        """Returns Drover's FLOP/s over the `summary` of the fastest library's GEMM calls."""
        return self.flops / max(map(summary, self.gemm_flops.values()))

    @property
    def mfu(self) -> float | None:
        return self.flops / self.peak_flops if self.peak_flops else None


@contextlib.contextmanager
def _recording_failure(mode: str, result: Result) -> Iterator[None]:
    """Records a peer's failure instead of raising it, so that the other sides are still timed."""
    try:
        yield
    except SideError as error:
        result.failures[mode] = str(error)
        print(error, file=sys.stderr)


def _start_peer(mode: str, settings: dict[str, object], folder: Path) -> Peer:
    print(f"warming up the {mode} peer", file=sys.stderr)
    return Peer(settings | {"compiled": mode == "compiled"}, folder / f"{mode}.log")


def _peer_warm_up_steps(work: Work) -> int:
    return WARM_UP_STEPS + (1 if work.natural else 0)


def _time_gemms(precision: str, rates: dict[str, list[float]]) -> None:
    program = Path(os.environ["DROVER"]).parent / "tools/benchmarks/programs/gemm_speed"
    if not program.exists():
        return
    timed = json.loads(subprocess.check_output([program, str(THREADS), precision]))
    for library, calls in timed.items():
        rates.setdefault(library, []).extend(calls)


def measure_in_turns(work: Work, method: Method, folder: Path) -> Result:
    """Times the sides in alternation, so that drift in the CPU's speed affects them equally."""
    job = write_job(work, method.precision, folder)
    settings = peer_settings(work, job, folder) if method.peers else {}
    result = Result(flops_per_token(folder / "job.yaml"))
    with contextlib.ExitStack() as running:
        ours = running.enter_context(Drover(folder / "job.yaml", folder / "run"))
        ours.advance(WARM_UP_STEPS)
        peers: dict[str, Side] = {}
        for mode in method.peers:
            with _recording_failure(mode, result):
                peer = running.enter_context(_start_peer(mode, settings, folder))
                peer.advance(_peer_warm_up_steps(work))
                peers[mode] = peer
        for number in range(1, method.pairs + 1):
            ours.take_turn(method.steps)
            for mode, side in peers.items():
                with _recording_failure(mode, result):
                    side.take_turn(method.steps)
            peers = {mode: side for mode, side in peers.items() if mode not in result.failures}
            _time_gemms(method.precision, result.gemm_flops)
            sides = {"Drover": ours, **peers}
            speeds = ", ".join(f"{name} {side.speeds[-1]:.0f}" for name, side in sides.items())
            print(f"turn {number} of {method.pairs}, tokens/s: {speeds}", file=sys.stderr)
        for name, side in sides.items():
            result.add(name, side)
        result.page_faults = median(ours.page_faults[1:])
    return result


def measure_one_at_a_time(work: Work, method: Method, folder: Path) -> Iterator[Result]:
    """Times each side alone on the device, Drover first, and yields the result after each."""
    job = write_job(work, method.precision, folder)
    result = Result(flops_per_token(folder / "job.yaml"))

    def time_side(name: str, side: Side, warm_up_steps: int) -> None:
        with side:
            side.take_all_turns(warm_up_steps, method.pairs, method.steps)
            result.add(name, side)
        print(f"{name}: {spread(side.speeds, 0)} tokens/s", file=sys.stderr)

    time_side("Drover", Drover(folder / "job.yaml", folder / "run"), WARM_UP_STEPS)
    yield result
    settings = peer_settings(work, job, folder) if method.peers else {}
    for mode in method.peers:
        with _recording_failure(mode, result):
            time_side(mode, _start_peer(mode, settings, folder), _peer_warm_up_steps(work))
        yield result


def measure(work: Work, method: Method, folder: Path) -> Result:
    if not ON_GPU:
        return measure_in_turns(work, method, folder)
    *_, result = measure_one_at_a_time(work, method, folder)
    return result


def available_peers(wanted: Sequence[str]) -> Sequence[str]:
    if find_spec("transformers"):
        return wanted
    print("This Python has no Transformers, so there is no comparison.", file=sys.stderr)
    return []


def report(work: Work, method: Method, result: Result) -> None:
    size = f"{work.batch} examples" if work.batch else f"{work.tokens} tokens"
    print(f"{work.model}, {size} at length {work.length}, {method.precision}")
    print(f"{f'median (range) of {method.pairs}':<38}{'tokens per second':<30}peak memory, GB")
    for name, speeds in result.speeds.items():
        parts = result.micro_batches.get(name, 1)
        label = name if parts == 1 else f"{name}, in {parts} micro-batches"
        print(f"{label:<38}{spread(speeds, 0):<30}{result.gigabytes[name]:.2f}")
    for name in result.failures:
        print(f"{name:<38}failed")
    if result.has_peer:
        label = f"Drover / the faster peer ({result.peer})"
        print(f"{label:<38}{spread(result.speed_ratios, 2):<30}{result.memory_ratio:.2f}")
        libraries = f"torch {version('torch')}, transformers {version('transformers')}"
        print(f"On {device_name()}; {libraries}")
    else:
        print(f"On {device_name()}, without a peer")
    faults = "" if result.page_faults is None else f", {result.page_faults:.0f} page faults a step"
    print(f"Drover: {result.flops / 1e9:.0f} GFLOP/s{faults}")
    if result.mfu is not None:
        print(f"That is {result.mfu:.0%} of the card's dense peak")
    if result.gemm_flops:
        for name, summary in GEMM_SUMMARIES.items():
            rates = ", ".join(f"{n} {summary(c) / 1e9:.0f}" for n, c in result.gemm_flops.items())
            print(f"That is {result.share_of_gemms(summary):.0%} of the {name} GEMM rate ({rates})")
    sys.stdout.flush()
