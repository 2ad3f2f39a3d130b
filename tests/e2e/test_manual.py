"""The recipes, the manual and --help say what the product does."""

import re

import pytest
import yaml
from harness import ROOT, TINY_MODEL, Run, drover

COMMANDS = [
    "demo",
    "vocab",
    "prepare",
    "tokenize",
    "inspect",
    "plan",
    "train",
    "dashboard",
    "submit",
    "status",
    "save",
    "stop",
    "rollback",
    "export",
    "eval",
    "fill-mask",
]


@pytest.mark.parametrize("recipe", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda p: p.stem)
def test_every_recipe_runs_when_scaled_down(tmp_path, data, recipe):
    job = yaml.safe_load(recipe.read_text())
    sizes = ["hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"]
    overrides = [f"model.{key}={TINY_MODEL[key]}" for key in sizes]
    for i in range(len(job["phases"])):
        overrides += [f"phases.{i}.steps=2", f"phases.{i}.global_batch=2"]
    run = Run(tmp_path / "run", data)
    drover("train", recipe, "--run-dir", run.dir, f"data.path={data}", "device=cpu", *overrides)
    assert run.column("length")[::2] == [phase["length"] for phase in job["phases"]]


def test_the_manual_describes_every_key_of_the_schema():
    schema = (ROOT / "common/job.proto").read_text()
    keys = re.findall(r"^  (?:optional|repeated) \w+ (\w+) = \d{1,2}\b", schema, re.MULTILINE)
    assert len(keys) > 60
    page = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in keys if f"`{key}`" not in page] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert command in drover("--help").stdout
    assert f"drover {command}" in drover(command, "--help").stdout.split("Examples:")[1]
