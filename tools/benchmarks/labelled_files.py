"""Reads the files of WNUT-17, GoEmotions and STS-B, independently of Drover's own readers."""

import csv
import gzip
import itertools
import json
from pathlib import Path


def read_conll(path: Path) -> tuple[list[list[str]], list[list[str]]]:
    """Returns each sentence's words and each sentence's tags."""
    lines = [line.split() for line in path.read_text().split("\n")]
    sentences = [list(rows) for is_filled, rows in itertools.groupby(lines, bool) if is_filled]
    words = [[row[0] for row in rows] for rows in sentences]
    return words, [[row[-1] for row in rows] for rows in sentences]


def read_go_emotions(path: Path) -> tuple[list[str], list[list[int]]]:
    """Returns the texts and each text's label numbers. The file is quoted as a CSV file is."""
    with gzip.open(path, "rt", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t"))
    return [row[0] for row in rows], [list(map(int, row[1].split(","))) for row in rows]


def read_glue(path: Path) -> list[dict[str, str]]:
    """Returns the rows of a TSV file with a header, in which a quotation mark is ordinary text."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_texts(path: Path) -> list[str]:
    """Returns the texts of a GLUE task or GoEmotions, JSONL's `text` fields, or a file's lines."""
    if path.name.endswith(".tsv.gz"):
        return read_go_emotions(path)[0]
    if path.suffix == ".tsv":
        columns = ["text", "sentence", "sentence1", "sentence2"]
        return [row[column] for row in read_glue(path) for column in columns if column in row]
    lines = [line for line in path.read_text().split("\n") if line]
    return [json.loads(line)["text"] for line in lines] if path.suffix == ".jsonl" else lines
