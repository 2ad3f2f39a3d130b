"""Tests that each released name still exists, or has an upgrade step in the changelog."""

import http.client
import json
import re

import pytest
import yaml
from harness import ENDLESS, ROOT, Run, Running, drover, drover_json, serving

RELEASED = yaml.safe_load((ROOT / "tests/e2e/released_names.yaml").read_text())


def keys_in(value):
    """Returns the keys of all the objects in a JSON value, at any depth."""
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def keys_of_lines(*paths):
    return keys_in([json.loads(line) for path in paths for line in path.read_text().splitlines()])


def files_in(folder):
    return {path.name for path in folder.iterdir()}


def names_in_help():
    names = {"commands": set(re.findall(r"^  ([\w-]+)  ", drover("--help").stdout, re.MULTILINE))}
    for command in names["commands"]:
        options = re.findall(r"^ {2,12}(-\S.*?)(?:  |$)", drover(command, "--help").stdout, re.M)
        names[f"flags of {command}"] = set(re.findall(r"--[\w-]+", " ".join(options)))
    names["tasks"] = set(re.findall(r"\w+", drover("finetune", "--help").stdout))
    return names


def names_in_sources():
    schema = re.sub("//.*", "", (ROOT / "common/job/job.proto").read_text())
    enum_values = " ".join(re.findall(r"^  ([A-Z0-9_]+) = ", schema, re.MULTILINE)).lower() + " "
    scripts = "".join(p.read_text() for p in [ROOT / "tools/bench", *ROOT.glob("tools/env/*.sh")])
    folders = ["artifacts", "cli", "cluster", "common", "coordinator", "dataloader", "trainer"]
    sources = (p for f in folders for p in (ROOT / f).rglob("*") if p.suffix in [".cc", ".h"])
    literals = (re.findall(r'"(?:\w+/)?([\w.]+)"', path.read_text()) for path in sources)
    return {
        "recipes": {path.stem for path in ROOT.glob("configs/*.yaml")},
        "job keys": set(re.findall(r"^  (?:optional|repeated) \w+ (\w+)", schema, re.MULTILINE)),
        "job values": {v for v in RELEASED["job values"].split() if f"_{v} " in enum_values},
        "variables of the scripts": set(re.findall(r"\$\{?(DROVER_\w+)", scripts)),
        "string literals": set().union(*literals),
    }


def names_of_dashboard(run):
    """Returns the released routes that still answer, and the keys of their replies.

    The run has ended, so the save and stop routes answer 409.
    """
    routes, replies = set(), []
    with serving(run) as url:
        address, token = url.split("/?token=")
        for route in RELEASED["routes"].split():
            method = "POST" if route.endswith(("save", "stop")) else "GET"
            connection = http.client.HTTPConnection(address.removeprefix("http://"), timeout=60)
            connection.request(method, route, headers={"Authorization": f"Bearer {token}"})
            reply = connection.getresponse()
            if reply.status in (200, 409):
                routes.add(route)
            if reply.status == 200 and route.startswith("/api"):
                replies.append(json.load(reply))
            connection.close()
    return {"routes": routes, "keys of the API": keys_in(replies)}


@pytest.fixture(scope="module")
def names_today(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("names")
    run = Run(folder / "run", data, **ENDLESS, evaluation={"every_steps": 2, "examples": 8})
    with Running(run, workers=1) as running:
        run.wait_for_attempt(1)
        drover("save", run.dir)
        status = run.status()
        drover("stop", run.dir)
        running.finish(75)
    student = Run(folder / "student", data, distill={"teacher": str(run.dir)})
    student.train()
    tuned = folder / "tuned"
    for name, text in [("train", "ba ko"), ("dev", "ko ba")]:
        (folder / f"{name}.csv").write_text(f"text,label\n{text},0\n{text} ba,1\n")
    files = ["--train", folder / "train.csv", "--dev", folder / "dev.csv", "--out", tuned]
    drover("finetune", run.dir, "--task", "classify", *files, "phases.0.steps=2", "device=cpu")
    metrics = [path / "metrics.jsonl" for path in [run.dir, student.dir, tuned / "run"]]
    return {
        **names_in_help(),
        **names_in_sources(),
        **names_of_dashboard(student),
        "files of a data set": files_in(data),
        "files of a run": files_in(student.dir),
        "files of a fine-tuning folder": files_in(tuned),
        "keys of inspect": keys_in(drover_json("inspect", data)),
        "keys of status": keys_in(status),
        "keys of events.jsonl": keys_of_lines(run.dir / "events.jsonl"),
        "keys of metrics.jsonl": keys_of_lines(*metrics),
        "keys of results.json": keys_in(json.loads((tuned / "results.json").read_text())),
        "keys of predictions.jsonl": keys_of_lines(tuned / "predictions.jsonl"),
        "keys of eval": keys_in(drover_json("eval", run.dir, "--data", data, "--examples", 4)),
        "keys of plan": keys_in(drover_json("plan", student.job, "--no-trial")),
    }


def removed_names(changelog):
    """Returns the names that begin a changelog entry under "Removed" that has an upgrade step."""
    sections = re.findall(r"^### Removed\n(.*?)(?=^#|\Z)", changelog, re.MULTILINE | re.DOTALL)
    entries = [entry for section in sections for entry in section.split("\n- ")]
    return {n for e in entries if "*Upgrade:*" in e for n in re.findall("`(.*?)`", e.split(":")[0])}


def test_only_an_entry_with_an_upgrade_step_excuses_a_name():
    changelog = "### Runs\n\n- `a`: new. *Upgrade:* no.\n\n### Removed\n"
    changelog += "\n- `b` and `c`: gone.\n  *Upgrade:* use `d`.\n- `e`: gone.\n"
    assert removed_names(changelog) == {"b", "c"}


@pytest.mark.parametrize("place", RELEASED)
def test_a_released_name_is_not_gone_without_a_changelog_entry(names_today, place):
    gone = set(RELEASED[place].split()) - names_today.get(place, set())
    assert gone - removed_names((ROOT / "CHANGELOG.md").read_text()) == set()
