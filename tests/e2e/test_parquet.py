"""Tests that drover-parquet decodes Parquet's logical types to the values that were written."""

import json
import subprocess

import pytest
from harness import BIN


@pytest.fixture
def read(tmp_path):
    """Returns a function that runs drover-parquet on a file of many types, and gives its lines."""
    subprocess.check_call([BIN / "tests/e2e/write_parquet", "--types", tmp_path / "types"])

    def run(*request):
        command = [BIN / "drover-parquet", tmp_path / "types", *request]
        return subprocess.check_output(command, encoding="utf-8").splitlines()

    return run


def test_rows_have_the_values_of_the_logical_types(read):
    rows = [json.loads(line) for line in read("rows")]
    assert {name: [row[name] for row in rows] for name in rows[0]} == {
        "text": ['ba "de"\n\ufeffli', "ko"],
        "category": ["good", None],
        "decimal_in_int32": [4.25, -0.5],
        "decimal_in_bytes": [4.25, None],
        "float16": [4.25, -0.5],
        "float32": [0.1, None],
        "unsigned": [3_000_000_000, 0],
        "small": [-7, 65],
        "flag": [True, False],
        "day": ["1971-01-01", None],
        "answers.text": [["ba", "de"], []],
        "answers.answer_start": [[0, 4], []],
        "tags.key": [["a", "b"], []],
        "tags.value": [[1, 2], []],
    }


def test_a_corpus_is_offered_only_the_text_columns_and_reads_only_one(read):
    assert read("columns") == ["2", "text", "category", "answers.text", "tags.key"]
    assert read("column", "answers.text") == ['{"answers.text":["ba","de"]}', '{"answers.text":[]}']
