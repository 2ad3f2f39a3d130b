"""Tests the coordinator with simulated workers. `tools/bench scale` times it at full size."""

from benchmarks.scale import Load, simulate
from harness import BIN


def test_many_workers_get_each_example_exactly_once(tmp_path):
    load = Load(workers=200, shards=2000, steps=7, step_seconds=0.1)
    examples = simulate(BIN / "drover", load, tmp_path).examples
    assert examples == {"assigned": 5600, "in_an_epoch": 4000, "repeated": 0, "missed": 0}
