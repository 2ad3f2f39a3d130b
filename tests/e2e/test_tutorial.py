"""Runs the commands in docs/tutorial.md on a real Slurm cluster, with Korean text."""

import csv
import gzip
import json
import re

from harness import BIN, ROOT, real_data
from waiting import wait_until

PAGE = (ROOT / "docs/tutorial.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def write_labels(folder):
    """Writes train.csv and dev.csv, in which a sentence's label says whether it names a year."""
    text = gzip.decompress((folder / "text/kowiki_00.gz").read_bytes()).decode()
    sentences = re.findall(r"(?<=\. )[^.\n]{20,60}다\.", text)
    dated = [[s, "dated"] for s in sentences if re.search(r"\d년", s)][:300]
    plain = [[s, "plain"] for s in sentences if not re.search(r"\d", s)][:300]
    for name, part in [("train.csv", slice(50, None)), ("dev.csv", slice(50))]:
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([["text", "label"], *dated[part], *plain[part]])


def test_the_tutorial_goes_from_text_to_a_classifier(cluster, monkeypatch, capsys):
    (cluster.folder / "text").symlink_to(real_data("corpus/ko"))
    write_labels(cluster.folder)
    trial = cluster.folder / "runs/trial"
    for script in blocks("sh"):
        if "drover stop" in script:
            wait_until(lambda: any(trial.glob("checkpoints/step-*00")), "a checkpoint", 240)
        cluster.run("login", "bash", "-ec", f'PATH="$0:$PATH"\n{script}', BIN)
    for run, step in [("runs/trial", 1000), ("runs/student", 50)]:
        status = json.loads(cluster.drover("status", run, "--json").stdout)
        assert (status["state"], status["step"]) == ("finished", step)
    events = map(json.loads, (trial / "events.jsonl").read_text().splitlines())
    first, second = (event for event in events if event["kind"] == "start")
    assert "2 workers" in first["message"]
    assert "1 worker " in second["message"]
    assert second["step"] >= 100
    results = json.loads((cluster.folder / "models/classifier/results.json").read_text())
    assert results["accuracy"] > 0.8

    monkeypatch.chdir(cluster.folder)
    exec(blocks("python")[0], {})
    prediction, label = capsys.readouterr().out.splitlines()
    assert "'token_str'" in prediction
    assert re.search("'label': '(dated|plain)'", label)
