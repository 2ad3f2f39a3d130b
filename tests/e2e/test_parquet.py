"""Tests that drover-parquet decodes Parquet and Arrow files to the values that were written."""

import json
import subprocess

import pytest
from harness import BIN


def write(*arguments):
    subprocess.check_call([BIN / "tests/e2e/write_parquet", *arguments])


def lines_of(file, *request):
    return subprocess.check_output([BIN / "drover-parquet", file, *request], text=True).splitlines()


@pytest.fixture(params=["types", "types.arrow", "types.feather"])
def read(tmp_path, request):
    """Returns a function that runs drover-parquet on a file of many types, and gives its lines."""
    write("--types", tmp_path / request.param)
    return lambda *arguments: lines_of(tmp_path / request.param, *arguments)


def test_rows_have_the_values_of_the_logical_types(read):
    rows = [json.loads(line.replace(":binary", ':"no text"')) for line in read("rows")]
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
        "image.bytes": ["no text", "no text"],
        "answers.text": [["ba", "de"], []],
        "answers.answer_start": [[0, 4], []],
        "tags.key": [["a", "b"], []],
        "tags.value": [[1, 2], []],
        "grid": [[1.5, None], []],
    }


def test_a_corpus_is_offered_only_the_text_columns_and_reads_only_one(read):
    assert read("columns") == ["2", "text", "category", "image.bytes", "answers.text", "tags.key"]
    assert read("column", "answers.text") == ['{"answers.text":["ba","de"]}', '{"answers.text":[]}']


def test_older_list_levels_are_no_part_of_a_name(tmp_path):
    write("--old-lists", tmp_path / "old")
    expected = '{"answers.text":["ba","de"],"answers.answer_start":[0,3]}'
    assert lines_of(tmp_path / "old", "rows") == [expected]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_the_features_of_hugging_face_are_passed_on(tmp_path, name):
    (tmp_path / "rows").write_text('{"label": 1}\n')
    write(tmp_path / "rows", tmp_path / name, '{"info": {}}')
    assert lines_of(tmp_path / name, "features") == ['{"info": {}}']
