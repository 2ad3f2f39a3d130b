"""Generates small data sets for every fine-tuning task, each in its published file format.

A cue word in the text decides the label, so that a tiny model can learn the task.
"""

import csv
import io
import json
import random

CUES = ["ba", "ko", "su"]
FILLER = ["de", "li", "me", "ni", "re", "ti", "mi", "ne"]
ENTAILS = ["entailment", "not_entailment"]

# Maps each tabular task to its labels as the file spells them, and to the names of its text, pair
# and label columns. CoLA's file has no header.
TABLES = {
    "cola": ([0, 1], None),
    "sst2": ([0, 1], ["sentence", None, "label"]),
    "mrpc": ([0, 1], ["#1 String", "#2 String", "Quality"]),
    "stsb": ([0.4, 2.5, 4.8], ["sentence1", "sentence2", "score"]),
    "qqp": ([0, 1], ["question1", "question2", "is_duplicate"]),
    "mnli": (["entailment", "neutral", "contradiction"], ["sentence1", "sentence2", "gold_label"]),
    "qnli": (ENTAILS, ["question", "sentence", "label"]),
    "rte": (ENTAILS, ["sentence1", "sentence2", "label"]),
    "wnli": ([0, 1], ["sentence1", "sentence2", "label"]),
    "classify": (["<b>", "naïve", 'so "so"'], ["review", None, "label"]),
    "regress": ([-1, 0.5, 2], ["text_a", "text_b", "rating"]),
}
TASKS = [*TABLES, "squad", "squad2", "swag", "race"]
ENTITIES = {"PER": ["Bako", "su"], "LOC": ["Kosu", "to"]}
EMBEDDING_COLUMNS = {
    "pairs": ["anchor", "positive"],
    "triples": ["anchor", "positive", "negative"],
    "scored": ["sentence1", "sentence2", "score"],
    "texts": ["text"],
}


def sentence(generator, cue=None, longest=6):
    words = generator.choices(FILLER, k=generator.randint(2, longest))
    # The cue is repeated because a tiny model can take very long to notice a single one.
    for _ in range(4 if cue else 0):
        words.insert(generator.randint(0, len(words)), cue)
    return " ".join(words)


def rows_of(task, count, seed):
    """Yields `count` examples as (text, second text or None, label)."""
    labels, columns = TABLES[task]
    generator = random.Random(seed)
    for i in range(count):
        cued, label = sentence(generator, CUES[i % len(labels)]), labels[i % len(labels)]
        yield (sentence(generator), cued, label) if columns and columns[1] else (cued, None, label)


def tagged_sentences(count, seed, entities=2):
    """Yields words and IOB2 tags. An entity is a name's first word, and perhaps its second."""
    generator = random.Random(seed)
    for _ in range(count):
        tagged = []
        for kind in generator.choices(list(ENTITIES), k=entities):
            tagged += [(word, "O") for word in generator.choices(FILLER, k=generator.randint(0, 3))]
            tagged += list(zip(ENTITIES[kind], [f"B-{kind}", f"I-{kind}"], strict=True))[
                : generator.randint(1, 2)
            ]
        yield [list(column) for column in zip(*tagged, strict=True)]


def multilabel_rows(count, seed):
    """Returns records whose labels are the cue words in their text, which may be none."""
    generator = random.Random(seed)
    chosen = [[cue for cue in CUES if generator.random() < 0.4] for _ in range(count)]
    return [{"text": " ".join([sentence(generator), *cues * 3]), "labels": cues} for cues in chosen]


def embedding_rows(kind, count, seed):
    """Returns records in which an anchor's positive has its words in another order."""
    generator, rows = random.Random(seed), []
    for _ in range(count):
        words = generator.choices(FILLER, k=generator.randint(3, 6))
        values = [" ".join(words), " ".join(["ba", *generator.sample(words, len(words))])]
        values.append(generator.randint(0, 3) if kind == "scored" else sentence(generator))
        rows.append(dict(zip(EMBEDDING_COLUMNS[kind], values, strict=False)))
    return rows


def questions_of(count, seed, impossible=False, longest=6):
    """Yields SQuAD questions as Hugging Face's flat records.

    A non-ASCII letter comes before each answer, so that character offsets and byte offsets differ.
    """
    generator = random.Random(seed)
    for i in range(count):
        before, after = ("Né " + sentence(generator, longest=longest) + "  " for _ in range(2))
        found = [] if impossible and i % 3 == 0 else ["Ba ko"]
        yield {
            "id": f"q{i}",
            "question": sentence(generator, longest=3),
            "context": before + "".join(text + " " for text in found) + after,
            "answers": [{"text": text, "answer_start": len(before)} for text in found],
        }


def choices_of(count, seed):
    """Yields multiple-choice examples as (context, opening, four endings, correct index)."""
    generator = random.Random(seed)
    for i in range(count):
        endings = [sentence(generator, "ba" if k == i % 4 else "su") for k in range(4)]
        yield sentence(generator), "de", endings, i % 4


def comma_separated(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def squad_file(questions):
    paragraphs = [
        {"context": q["context"], "qas": [{key: q[key] for key in ["id", "question", "answers"]}]}
        for q in questions
    ]
    return json.dumps({"data": [{"title": "t", "paragraphs": paragraphs}]}, indent=1)


def task_file(task, count, seed):
    if task.startswith("squad"):
        return squad_file(questions_of(count, seed, impossible=task == "squad2"))
    if task == "swag":
        header = ["", "sent1", "sent2", *(f"ending{k}" for k in range(4)), "label"]
        choices = enumerate(choices_of(count, seed))
        return comma_separated([header, *([i, a, b, *ends, k] for i, (a, b, ends, k) in choices)])
    if task == "race":
        articles = (
            {"article": a, "questions": [b + " _"], "options": [ends], "answers": ["ABCD"[k]]}
            for a, b, ends, k in choices_of(count, seed)
        )
        return "\n".join(map(json.dumps, articles))
    if task == "cola":
        return "".join(f"x1\t{label}\t\t{text}\n" for text, _, label in rows_of(task, count, seed))
    table = [TABLES[task][1], *rows_of(task, count, seed)]
    table = [[cell for cell in row if cell is not None] for row in table]
    if task in ["classify", "regress"]:
        return comma_separated(table)
    return "".join("\t".join(map(str, row)) + "\n" for row in table)


def write_task(folder, task, train=96, dev=36):
    """Writes the task's train and dev files, and returns the `drover` flags that name them."""
    for name, count, seed in [("train", train, 1), ("dev", dev, 2)]:
        (folder / name).write_text(task_file(task, count, seed))
    return ["--task", task, "--train", folder / "train", "--dev", folder / "dev"]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
