"""Scores two released models on their whole dev sets, with Drover and with Transformers."""

from pathlib import Path

from benchmarks import task_peer
from benchmarks.measure import drover_json
from benchmarks.squad import read_questions, score_answers

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SQUAD = "distilbert/distilbert-base-cased-distilled-squad"


def run(sst2: Path, squad: Path, precision: str) -> None:
    def compare(model: str, task: str, dev: Path, theirs: dict[str, float]) -> None:
        ours = drover_json("eval", model, "--task", task, "--dev", dev, "--precision", precision)
        for key, value in theirs.items():
            scores = f"Drover {100 * ours[key]:.2f}, Transformers {100 * value:.2f}"
            print(f"{task} {key} in {precision}: {scores}", flush=True)

    bf16 = precision == "bf16"
    compare(SST2, "sst2", sst2, task_peer.score_sentences(SST2, sst2, bf16))
    questions = read_questions(squad)
    answers = task_peer.answer(SQUAD, questions, bf16)
    compare(SQUAD, "squad", squad, score_answers(questions, answers))
