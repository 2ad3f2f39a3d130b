"""Shows that albert-xxlarge trains, saves and resumes on two workers, and in how much memory."""

import sys
from pathlib import Path

from benchmarks.measure import drover, training_lines

RECIPE = Path(__file__).parents[2] / "configs/albert-xxlarge.yaml"


def run(data: Path, folder: Path) -> None:
    """Trains and resumes the published recipe with one sequence per worker, to suit a CPU."""
    run_dir = folder / "run"
    command = ["train", RECIPE, "--run-dir", run_dir, "--workers", 2, f"data.path={data}"]
    command += ["device=cpu", "phases.0.global_batch=2", "evaluation.examples=0"]
    for name, steps in [("start", 2), ("resume", 3)]:
        print(f"training to step {steps}", file=sys.stderr)
        peak_bytes = drover(*command, f"phases.0.steps={steps}").peak_bytes
        print(f"{name}: peak memory of all processes {peak_bytes / 1e9:.1f} GB")
    if (run_dir / "logs/attempt-2.superseded.jsonl").exists():
        sys.exit("the second start did not resume from the checkpoint")
    for line in training_lines(run_dir):
        print("step {step}: loss {loss:.3f}, {tokens} tokens in {seconds:.1f} s".format(**line))
    print(drover("inspect", run_dir).output, end="")
