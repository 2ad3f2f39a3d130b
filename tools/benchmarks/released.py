"""Scores two released models on their whole dev sets, with Drover and with Transformers."""

import json
from pathlib import Path

from benchmarks import task_peer
from benchmarks.measure import drover

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SQUAD = "distilbert/distilbert-base-cased-distilled-squad"


def _compare(model: str, task: str, dev: Path, theirs: dict[str, float]) -> None:
    ours = json.loads(drover("eval", model, "--task", task, "--dev", dev, "--json").output)
    for key, value in theirs.items():
        print(f"{task} {key}: Drover {100 * ours[key]:.2f}, Transformers {100 * value:.2f}")


def run(sst2: Path, squad: Path) -> None:
    _compare(SST2, "sst2", sst2, task_peer.score_sentences(SST2, sst2))
    questions = task_peer.read_questions(squad)
    answers = task_peer.answer(SQUAD, questions)
    _compare(SQUAD, "squad", squad, task_peer.score_answers(questions, answers))
