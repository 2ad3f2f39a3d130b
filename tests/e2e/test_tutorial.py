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
    """Writes train.csv, in which a sentence's label says whether it names a year, and new.txt, with
    50 more sentences that do and then 50 that do not."""
    text = gzip.decompress((folder / "text/kowiki_00.gz").read_bytes()).decode()
    sentences = re.findall(r"(?<=\. )[^.\n]{20,60}다\.", text)
    dated = [[s, "dated"] for s in sentences if re.search(r"\d년", s)][:300]
    plain = [[s, "plain"] for s in sentences if not re.search(r"\d", s)][:300]
    with (folder / "train.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["text", "label"], *dated[50:], *plain[50:]])
    (folder / "new.txt").write_text("".join(text + "\n" for text, _ in dated[:50] + plain[:50]))


def test_the_tutorial_goes_from_text_to_predictions(cluster, monkeypatch, capsys):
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
    answers = csv.DictReader((cluster.folder / "answers.csv").open(newline=""))
    right = zip(answers, ["dated"] * 50 + ["plain"] * 50, strict=True)
    assert sum(answer["prediction"] == label for answer, label in right) > 80

    many = cluster.folder / "many.txt"
    many.write_text((cluster.folder / "new.txt").read_text() * 30)
    predict = ["--command", "predict", "models/classifier", many, "--out", "many.jsonl"]
    cluster.drover("submit", "--nodes", 2, "--time", 5, *predict, "--device", "cpu")
    wait_until((cluster.folder / "many.jsonl").exists, "the predictions of two nodes", 120)
    assert len((cluster.folder / "many.jsonl").read_text().splitlines()) == 3000

    monkeypatch.chdir(cluster.folder)
    exec(blocks("python")[0], {})
    prediction, label = capsys.readouterr().out.splitlines()
    assert "'token_str'" in prediction
    assert re.search("'label': '(dated|plain)'", label)
