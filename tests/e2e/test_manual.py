"""Tests that the recipes, the manual and --help agree with the program."""

import json
import re

import pytest
import yaml
from harness import ROOT, TINY_MODEL, Run, drover
from saved_models import save, tiny_model

COMMANDS = [
    "demo",
    "vocab",
    "prepare",
    "tokenize",
    "inspect",
    "plan",
    "train",
    "resume",
    "fork",
    "sweep",
    "dashboard",
    "submit",
    "status",
    "save",
    "stop",
    "rollback",
    "export",
    "finetune",
    "eval",
    "predict",
    "fill-mask",
    "doctor",
    "recipe",
    "completion",
]


@pytest.mark.parametrize("recipe", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda p: p.stem)
def test_every_recipe_runs_when_scaled_down(tmp_path, data, recipe):
    job = yaml.safe_load(recipe.read_text())
    sizes = ["hidden_size", "intermediate_size", "num_attention_heads"]
    if "layers" not in job.get("distill", {}):
        sizes.append("num_hidden_layers")
    overrides = [f"model.{key}={TINY_MODEL[key]}" for key in sizes]
    for i in range(len(job["phases"])):
        overrides += [f"phases.{i}.steps=2", f"phases.{i}.global_batch=2"]
        if "num_hidden_layers" in job["phases"][i]:
            overrides.append(f"phases.{i}.num_hidden_layers=1")
    if "distill" in job:
        family = "roberta" if "roberta" in recipe.stem else "bert"
        teacher = save(tiny_model(family, layers=12, positions=512), tmp_path / "teacher", data)
        overrides.append(f"distill.teacher={teacher}")
    if "from" in job["model"]:
        source = save(tiny_model("bert", layers=2, positions=512), tmp_path / "source", data)
        overrides.append(f"model.from={source}")
    run = Run(tmp_path / "run", data)
    assert drover("recipe", recipe.stem).stdout == recipe.read_text()
    said = drover(
        "train", recipe.stem, "--run-dir", run.dir, f"data.path={data}", "device=cpu", *overrides
    ).stderr
    schedules = [job.get("schedule", {}), *job["phases"]]
    assert ("ends during warm-up" in said) == any(s.get("warmup_steps") for s in schedules)
    assert run.column("length")[::2] == [phase["length"] for phase in job["phases"]]


def test_a_file_shadows_a_recipe_and_a_typo_gets_a_suggestion(tmp_path):
    def parameters():
        plan = drover("plan", "bert-base.yaml", "--no-trial", "--json", cwd=tmp_path)
        return json.loads(plan.stdout)["parameters"]

    assert parameters() > 10**8
    (tmp_path / "bert-base.yaml").write_text(drover("recipe", "albert-base").stdout)
    assert parameters() < 2 * 10**7
    assert "Did you mean 'bert-large'?" in drover("plan", "bert-lage", code=2).stderr


def test_the_manual_describes_every_key_of_the_schema():
    schema = (ROOT / "common/job/job.proto").read_text()
    keys = re.findall(r"^  (?:optional|repeated) \w+ (\w+) = \d{1,2}\b", schema, re.MULTILINE)
    assert len(keys) > 60
    page = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in keys if f"`{key}`" not in page] == []

    tables = re.findall(r"^\| Key.*?\n\n|^\| Key.*\Z", page, re.MULTILINE | re.DOTALL)
    cells = [row.split("|")[1] for table in tables for row in table.strip().splitlines()]
    described = set(re.findall(r"`(\w+)`", " ".join(cells)))
    assert len(described) > 60
    assert described - set(keys) == set()


def test_the_manuals_links_lead_somewhere_and_the_readme_lists_every_page():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

    pages = sorted(ROOT.glob("docs/*.md"))
    for page in [ROOT / "README.md", *pages]:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to #{anchor}"
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in pages if f"(docs/{page.name}) |" not in readme] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert re.search(rf"^ +{command}  ", drover("--help").stdout, re.MULTILINE)
    assert f"drover {command}" in drover(command, "--help").stdout.split("Examples:")[1]
    assert drover("help", command).stdout == drover(command, "--help").stdout
