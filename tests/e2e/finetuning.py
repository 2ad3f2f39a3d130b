"""Shared settings, models and Transformers inputs for the fine-tuning tests."""

import json

import torch
from harness import KEEP_GRADIENT, Run, drover
from invented_tasks import TABLES, choices_of, questions_of, rows_of
from saved_models import tiny_model

FAMILIES = ["albert", "bert", "distilbert", "roberta", "modernbert"]
SMALL = ["device=cpu", "precision=fp32", "threads=1"]
BRIEF = [*SMALL, "phases.0.steps=2", "phases.0.global_batch=4"]

# Maps one task for each kind of head to Transformers' class suffix and config settings.
HEADS = {
    "mnli": ("ForSequenceClassification", {"id2label": dict(enumerate(TABLES["mnli"][0]))}),
    "stsb": ("ForSequenceClassification", {"num_labels": 1}),
    "squad2": ("ForQuestionAnswering", {}),
    "swag": ("ForMultipleChoice", {}),
}


def with_head(family, task, **sizes):
    head, settings = HEADS[task]
    return tiny_model(family, layers=2, head=head, **settings, **sizes)


def results_in(folder):
    return json.loads((folder / "results.json").read_text())


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def run_in(folder):
    """Returns a Run for the run directory inside an `--out` folder of `drover finetune`."""
    run = Run(folder.with_name("unused"), folder / "data")
    run.dir = folder / "run"
    return run


def one_step(tmp_path, source, family, *arguments):
    """Fine-tunes for one step without dropout, on six examples that two workers share, and returns
    the run."""
    parts = ["hidden", "attention_probs"] + ["mlp"] * (family == "modernbert")
    parts += ["classifier"] * ("embed" not in arguments)
    settings = [*SMALL, *KEEP_GRADIENT, *(f"model.{part}_dropout_prob=0" for part in parts)]
    settings += ["phases.0.global_batch=6", "micro_batch=2"]
    drover("finetune", source, *arguments, "--out", tmp_path / "out", "--workers", 2, *settings)
    return run_in(tmp_path / "out")


def examples_of(task, count, seed, tokenizer, model):
    """Yields Transformers' inputs and targets for one example at a time, so nothing is padded."""

    def encode(*texts):
        types = getattr(model.config, "type_vocab_size", 0) > 1
        return tokenizer(*texts, padding=True, return_token_type_ids=types, return_tensors="pt")

    if task in TABLES:
        for text, pair, label in rows_of(task, count, seed):
            number = float(label) if model.config.num_labels == 1 else TABLES[task][0].index(label)
            yield encode(text, pair), {"labels": torch.tensor([number])}
    elif task in ["swag", "race"]:
        for context, opening, endings, right in choices_of(count, seed):
            inputs = encode([context] * 4, [f"{opening} {ending}" for ending in endings])
            yield {key: x[None] for key, x in inputs.items()}, {"labels": torch.tensor([right])}
    else:
        for question in questions_of(count, seed, impossible=task == "squad2"):
            inputs, ends = encode(question["question"], question["context"]), [0, 0]
            for answer in question["answers"]:
                first = answer["answer_start"]
                last = first + len(answer["text"]) - 1
                ends = [inputs.char_to_token(0, at, sequence_index=1) for at in [first, last]]
            start, end = torch.tensor(ends).split(1)
            yield inputs, {"start_positions": start, "end_positions": end}


def logits_of(output):
    return output.logits if "logits" in output else torch.cat([output[-2], output[-1]])
