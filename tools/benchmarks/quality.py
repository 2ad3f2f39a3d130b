"""Measures the tokens and the time that recipes need to reach one held-out masked-LM loss.

The target is the loss of Drover's LAMB recipe after a given number of steps. Losses are medians
over the seeds, so that a seed which stays on the unigram plateau does not set it. A decaying rate
suits one length of run only, so each other recipe gets whole runs of several lengths, until one
ends near the target. The rest is corrected along the slope of the loss against log(steps).
"""

import argparse
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from benchmarks.quality_chart import chart
from benchmarks.quality_recipes import PRESETS, RECIPES, Recipe, ablations
from benchmarks.quality_runs import Outcome, Runs, at_once, declare_text, prepare

TITLES = {
    "lamb": "Drover, LAMB",
    "transformers": "Transformers, AdamW",
    "adamw": "Drover, AdamW",
    "fast": "Drover, fast",
}
SHORT_RUN = 1 / 4  # Of the baseline's steps.
RATE_FACTOR = math.sqrt(2)
NEAR_TARGET = 0.1  # Nats.
MAX_LENGTHS = 4
PLATEAU_GAIN = 0.5  # A run with less context gain has not left the plateau.
MAX_LOWER_RATES = 2
MIN_SLOPE = 0.2  # Nats for each factor e of steps. A flatter slope is taken for noise.


def with_rate_times(recipe: Recipe, factor: float) -> Recipe:
    return replace(recipe, rate=float(f"{recipe.rate * factor:.2g}"))


def search_rate(runs: Runs, recipe: Recipe, model: str, steps: int) -> Recipe:
    """Returns `recipe` with a rate that beats both its neighbours in a run of `steps`."""

    def at(power: int) -> Recipe:
        return with_rate_times(recipe, RATE_FACTOR**power)

    power = 0
    while True:
        powers = [power, power - 1, power + 1]
        losses = at_once(lambda p: runs.outcome(at(p), model, steps).loss, powers)
        if min(losses) == losses[0]:
            return at(power)
        power = powers[losses.index(min(losses))]


def slope_near(curve: list[Outcome], target: float) -> float:
    """Returns the fall of the loss for each factor e of steps, in the two runs nearest `target`."""
    if len(curve) < 2:
        return 1
    a, b = sorted(curve, key=lambda run: abs(run.loss - target))[:2]
    return max(MIN_SLOPE, (a.loss - b.loss) / math.log(b.steps / a.steps))


def runs_toward(runs: Runs, recipe: Recipe, model: str, steps: int, target: float) -> list[Outcome]:
    """Returns runs of seed 1 from `steps` on, with the one nearest `target` first."""
    curve = [runs.outcome(recipe, model, steps)]
    while len(curve) < 2 or (
        abs(curve[0].loss - target) > NEAR_TARGET and len(curve) < MAX_LENGTHS
    ):
        exponent = (curve[0].loss - target) / slope_near(curve, target)
        # Two runs that are too alike would give a slope of noise.
        factor = math.exp(math.copysign(min(max(abs(exponent), 0.25), 1.25), exponent))
        steps = 6 * max(1, round(curve[0].steps * factor / 6))
        if any(run.steps == steps for run in curve):
            break
        curve.append(runs.outcome(recipe, model, steps))
        curve.sort(key=lambda run: abs(run.loss - target))
    return curve


@dataclass(frozen=True)
class Result:
    """A recipe's runs of one length, for each seed, and the slope that carries them to `target`."""

    seeds: list[Outcome]
    curve: list[Outcome]  # Seed 1's runs of every length.
    target: float
    slope: float

    @property
    def counted(self) -> list[Outcome]:
        """The runs whose medians count: all, or if most stayed on the plateau, the others."""
        learned = [run for run in self.seeds if run.context_gain > PLATEAU_GAIN]
        return learned if 0 < 2 * len(learned) <= len(self.seeds) else self.seeds

    @property
    def correction(self) -> float:
        return math.exp((median(run.loss for run in self.counted) - self.target) / self.slope)

    @property
    def seconds(self) -> float:
        return median(run.seconds for run in self.counted) * self.correction

    def row(self, title: str, baseline: "Result") -> str:
        losses = ", ".join(f"{run.loss:.2f}" for run in self.seeds)
        if abs(math.log(self.correction)) > math.log(2):
            return f"| {title} | {self.seeds[0].steps:,} | {losses} | too far from the target | | |"
        tokens = median(run.tokens for run in self.counted) * self.correction
        return (
            f"| {title} | {self.seeds[0].steps:,} | {losses} | {tokens / 1e6:.1f} | "
            f"{self.seconds:.0f} | {self.seconds / baseline.seconds:.2f} |"
        )


@dataclass(frozen=True)
class Comparison:
    runs: Runs
    recipes: dict[str, Recipe]  # With their rates. Transformers takes that of "adamw".
    steps: int
    seeds: Sequence[int]

    def with_all_seeds(self, recipe: Recipe, model: str, steps: int) -> list[Outcome]:
        return at_once(lambda seed: self.runs.outcome(recipe, model, steps, seed), self.seeds)

    def reach(self, name: str, model: str, target: float) -> Result:
        # Both AdamWs compute the same, so the faster one finds how many steps Transformers needs.
        recipe = self.recipes["adamw" if name == "transformers" else name]
        curve = runs_toward(self.runs, recipe, model, round(SHORT_RUN * self.steps), target)
        slope = slope_near(curve, target)
        if name == "adamw":  # One seed is enough beside Transformers' runs.
            return Result(curve[:1], curve, target, slope)
        recipe = replace(recipe, in_transformers=name == "transformers")
        seeds = self.with_all_seeds(recipe, model, curve[0].steps)
        return Result(seeds, [] if recipe.in_transformers else curve, target, slope)

    def baseline(self, model: str) -> list[Outcome]:
        """Returns LAMB's runs, at a lower rate if most seeds stay on the plateau at the chosen."""
        for power in range(MAX_LOWER_RATES + 1):
            recipe = with_rate_times(self.recipes["lamb"], RATE_FACTOR**-power)
            seeds = self.with_all_seeds(recipe, model, self.steps)
            if median(run.context_gain for run in seeds) > PLATEAU_GAIN:
                return seeds
            losses = ", ".join(f"{run.loss:.2f}" for run in seeds)
            print(f"{model}: LAMB at {recipe.rate:g} stays on the plateau, with losses of {losses}")
        raise SystemExit("The baseline does not learn from context. Give more --steps.")

    def compare(self, model: str, names: Sequence[str]) -> dict[str, Result]:
        baseline = self.baseline(model)
        target = median(run.loss for run in baseline)
        others = at_once(lambda name: self.reach(name, model, target), names)
        return {"lamb": Result(baseline, [], target, 1), **dict(zip(names, others, strict=True))}

    def ablate(self, model: str, fast: Result) -> list[str]:
        """Returns a row for each change to the fast recipe, with its steps and seed 1."""
        changed = {"None": self.recipes["fast"]}
        changed |= ablations(self.recipes["fast"], self.recipes["adamw"].rate)
        steps = fast.seeds[0].steps
        outcomes = at_once(lambda recipe: self.runs.outcome(recipe, model, steps), changed.values())
        return [
            f"| {title} | {run.loss:.2f} | {run.seconds:.0f} |"
            for title, run in zip(changed, outcomes, strict=True)
        ]


def choose_rates(
    runs: Runs, names: Sequence[str], given: dict[str, float], model: str, steps: int
) -> dict[str, Recipe]:
    def choose(name: str) -> Recipe:
        if name in given:
            return replace(RECIPES[name], rate=given[name])
        return search_rate(runs, RECIPES[name], model, round(SHORT_RUN * steps))

    return dict(zip(names, at_once(choose, names), strict=True))


def report(
    comparison: Comparison,
    models: Sequence[str],
    names: Sequence[str],
    ablate: bool,
    picture: Path | None,
) -> None:
    print(
        "Rates after the search: "
        + ", ".join(f"{n} {r.rate:g}" for n, r in comparison.recipes.items())
    )
    tables = dict(zip(models, at_once(lambda m: comparison.compare(m, names), models), strict=True))
    for model, results in tables.items():
        baseline = results["lamb"]
        gain = median(run.context_gain for run in baseline.seeds)
        print(f"\n{model}: to a loss of {baseline.target:.2f}, a context gain of {gain:.2f}")
        print("| Recipe | Steps | Losses | Million tokens | Seconds | Share of LAMB's time |")
        print("\n".join(result.row(TITLES[name], baseline) for name, result in results.items()))
    if ablate:
        print(f"\n{models[0]}: changes to the fast recipe\n| Change | Loss | Seconds |")
        print("\n".join(comparison.ablate(models[0], tables[models[0]]["fast"])))
    if picture is not None:
        panels = {
            model: {TITLES[name]: (r.curve, r.seeds) for name, r in results.items()}
            for model, results in tables.items()
        }
        picture.write_text(chart(panels, {m: t["lamb"].target for m, t in tables.items()}))


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    declare_text(parser)
    add("--steps", type=int, default=4800, help="of the LAMB baseline (4800)")
    add("--seeds", nargs="+", type=int, default=[1, 2, 3], help="default: 1 2 3")
    add(
        "--models",
        nargs="+",
        choices=PRESETS,
        default=["unshared", "shared"],
        help="rates are searched on the first",
    )
    add(
        "--against",
        nargs="+",
        choices=list(TITLES)[1:],
        default=list(TITLES)[1:],
        help="what to compare with LAMB",
    )
    for name in RECIPES:
        add(f"--{name}-rate", type=float, help="instead of a search")
    add("--ablate", action="store_true", help="also change each ingredient of the fast recipe")
    add("--chart", type=Path, help="an SVG file to write")


def run(arguments: argparse.Namespace, scratch: Path) -> None:
    if arguments.steps < 24:
        raise SystemExit("--steps must be at least 24")
    if arguments.ablate and "fast" not in arguments.against:
        raise SystemExit("--ablate needs fast among --against")
    folder = arguments.out or scratch
    runs = Runs(prepare(arguments.text, arguments.heldout, folder), folder / "results")
    names = ["lamb", *(["fast"] if "fast" in arguments.against else [])]
    if arguments.ablate or set(arguments.against) != {"fast"}:
        names.append("adamw")
    given = {name: rate for name in names if (rate := getattr(arguments, f"{name}_rate"))}
    recipes = choose_rates(runs, names, given, arguments.models[0], arguments.steps)
    comparison = Comparison(runs, recipes, arguments.steps, arguments.seeds)
    report(comparison, arguments.models, arguments.against, arguments.ablate, arguments.chart)
