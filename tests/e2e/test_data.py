"""Tests the formats that `drover prepare` reads, and the reports of it and `drover inspect`."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import subprocess
from pathlib import Path

import pytest
from harness import BIN, drover, drover_json, invented_text, real_data, snapshot

DOCUMENTS = [
    f'{text.strip()}\nSay "ba, be"; {number}.'
    for number, text in enumerate(invented_text(60).strip().split("\n\n"))
]
RECORDS = [{"id": number, "body": text} for number, text in enumerate(DOCUMENTS)]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(**dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", "body"], **dialect)
    writer.writeheader()
    writer.writerows(RECORDS)
    return text.getvalue()


def zstd(contents):
    program = Path(os.environ["DROVER_PREFIX"]) / "bin/zstd"
    return subprocess.check_output([program], input=contents)


def parquet(records, folder, name="columns"):
    (folder / "rows").write_text(jsonl(records))
    subprocess.check_call([BIN / "tests/e2e/write_parquet", folder / "rows", folder / name])
    return (folder / name).read_bytes()


TEXTS = {
    "paragraphs": "\n\n".join(DOCUMENTS) + "\n",
    "wikiextractor": "".join(f'<doc id="1">\n{d}\n</doc>\n' for d in DOCUMENTS),
    "jsonl": jsonl(RECORDS),
    "json": json.dumps(RECORDS, indent=2),
    "csv": table(lineterminator="\n"),
    "tsv": table(lineterminator="\n", delimiter="\t"),
}
CODECS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd}


@pytest.fixture
def prepare(tmp_path, data):
    """Returns a function that runs `drover prepare` on bytes in a file without an extension.

    The function returns the data set's snapshot and the JSON report, or stderr if `code` is not 0.
    """

    def run(contents, *flags, code=0):
        (tmp_path / "corpus").write_bytes(contents)
        out = tmp_path / f"out-{len(list(tmp_path.iterdir()))}"
        command = ["prepare", tmp_path / "corpus", "--tokenizer", data, "--out", out, "--json"]
        result = drover(*command, *flags, code=code)
        return result.stderr if code else (snapshot(out), json.loads(result.stdout))

    return run


@pytest.fixture
def clean(prepare):
    files, report = prepare(TEXTS["paragraphs"].encode())
    assert report["documents"] == len(DOCUMENTS)
    return files


@pytest.mark.parametrize("text_format", TEXTS)
def test_every_format_and_encoding_gives_identical_shards(prepare, clean, text_format):
    text = TEXTS[text_format]
    encodings = [
        text.encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r").encode(),
        text.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + text).encode("utf-16-be"),
        text.rstrip().encode(),
        ("\n \n" + text + "\n\n\t\n").encode(),
    ]
    for threads, encoded in enumerate(encodings, start=1):
        files, report = prepare(encoded, "--threads", threads)
        assert (report["files"], report["dropped"]) == ({text_format: 1}, {})
        assert files == clean


@pytest.mark.parametrize("separator", ";|")
def test_another_separator_changes_nothing(prepare, clean, separator):
    assert prepare(table(delimiter=separator).encode())[0] == clean
    assert prepare(table(delimiter=separator, quoting=csv.QUOTE_ALL).encode())[0] == clean


@pytest.mark.parametrize("codec", CODECS)
def test_an_archive_of_several_members_is_read_and_a_broken_one_refused(prepare, clean, codec):
    text = TEXTS["jsonl"].encode()
    archive = CODECS[codec](text[:1000]) + CODECS[codec](text[1000:])
    assert prepare(archive)[0] == clean
    for cut in [1, 100]:
        assert f"corpus: a truncated {codec} file" in prepare(archive[:-cut], "--skip-bad", code=2)
    damaged = archive[:-200] + bytes(20) + archive[-180:]
    assert f" {codec} file. Copy or download it again" in prepare(damaged, code=2)


def test_parquet_of_strings_lists_or_nested_fields(tmp_path, prepare, clean):
    plain = parquet(RECORDS, tmp_path)
    assert prepare(plain)[0] == clean
    assert prepare(parquet([{"text": d.split("\n")} for d in DOCUMENTS], tmp_path))[0] == clean
    nested = parquet([{"url": "x", "page": {"words": d}} for d in DOCUMENTS], tmp_path)
    assert '"url", "page.words". Name it with --text-field' in prepare(nested, code=2)
    assert prepare(nested, "--text-field=page.words")[0] == clean

    assert "a truncated or damaged Parquet file" in prepare(plain[:-9], code=2)
    assert "from a pipe or an archive" in prepare(gzip.compress(plain), code=2)
    with_null = parquet([*RECORDS[:9], {"id": 0, "body": None}, *RECORDS[9:]], tmp_path)
    assert 'corpus:10: "body" is null' in prepare(with_null, code=2)
    files, report = prepare(with_null, "--skip-bad")
    assert (files, report["dropped"]) == (clean, {"bad_records": 1})


def test_parquet_with_a_misleading_name_or_encryption(tmp_path, prepare, clean):
    records = [{"document": f"note-{i}", "transcript": d} for i, d in enumerate(DOCUMENTS)]
    plain = parquet(records, tmp_path)
    assert prepare(plain)[0] == clean
    assert "this Parquet file is encrypted" in prepare(b"PARE" + plain[4:-4] + b"PARE", code=2)


def test_a_folder_that_datasets_saved(tmp_path, data, clean):
    saved = tmp_path / "saved"
    saved.mkdir()
    shards = {"b.arrow": RECORDS[:20], "a.arrow": RECORDS[20:], "stale.arrow": RECORDS[:5]}
    for name, records in shards.items():
        (saved / name).write_bytes(parquet(records, tmp_path, name))
    state = {"_data_files": [{"filename": "b.arrow"}, {"filename": "a.arrow"}]}
    (saved / "state.json").write_text(json.dumps(state))
    (saved / "dataset_info.json").write_text("{}")
    command = ["prepare", saved, "--tokenizer", data, "--out"]
    assert f"a document starts: {DOCUMENTS[0][:20]}" in drover(*command, tmp_path / "out").stderr
    assert snapshot(tmp_path / "out") == clean

    (saved / "a.arrow").write_bytes((saved / "a.arrow").read_bytes()[:-8])
    assert "a truncated or damaged Arrow file" in drover(*command, tmp_path / "cut", code=2).stderr


def test_standard_input(tmp_path, data, clean):
    (tmp_path / "packed").write_bytes(lzma.compress(TEXTS["csv"].encode()))
    flags = ["--tokenizer", data, "--out", tmp_path / "piped"]
    with subprocess.Popen(["cat", tmp_path / "packed"], stdout=subprocess.PIPE) as pipe:
        said = drover("prepare", "-", *flags, stdin=pipe.stdout).stderr
    assert 'reading standard input as CSV (--format csv --text-field "body")' in said
    assert snapshot(tmp_path / "piped") == clean


def test_the_report_counts_all_that_is_left_out(prepare, clean):
    extra = [RECORDS[3], {"body": " "}, {"id": 1}, {"body": "\ufeff\n"}, RECORDS[0]]
    contents = jsonl(RECORDS + extra).encode() + b'{"body": "\xff"}\n'
    files, report = prepare(contents, "--deduplicate", "--skip-bad")
    assert report["dropped"] == {"bad_records": 2, "duplicate_documents": 2, "empty_documents": 2}
    assert files == clean
    assert prepare(contents, "--skip-bad")[1]["documents"] == len(DOCUMENTS) + 2


def test_deduplication_keeps_the_held_out_copy(tmp_path, prepare):
    (tmp_path / "dev").write_text(jsonl(RECORDS[:5]))
    _, report = prepare(TEXTS["csv"].encode(), "--deduplicate", "--heldout", tmp_path / "dev")
    assert (report["train"]["documents"], report["heldout"]["documents"]) == (55, 5)


def test_a_held_out_part_that_is_most_of_the_text_or_none_is_refused(tmp_path, prepare):
    # The long second document has the lower hash, so it is the one held out.
    book = ("Ba\n\n" + " ".join(DOCUMENTS[:8])).encode()
    assert "100% of the tokens are held out" in prepare(book, code=2)
    assert prepare(book, "--heldout-fraction=0")[1]["train"]["documents"] == 2
    (tmp_path / "dev").touch()
    assert "--heldout: the corpus is empty" in prepare(book, "--heldout", tmp_path / "dev", code=2)


def test_a_long_document_is_held_out_in_part_and_counted_once(prepare):
    _, report = prepare(invented_text(400).replace("\n\n", " ").encode(), "--heldout-fraction=0.3")
    assert report["documents"] == 1 < report["train"]["documents"]
    assert 0.05 < report["heldout"]["tokens"] / report["tokens"] < 0.6


def test_an_unknown_encoding_is_refused_though_the_text_is_plainly_utf8(prepare):
    assert "--encoding is 'bogus'" in prepare("Bé".encode(), "--encoding=bogus", code=2)


def test_unknown_tokens_are_reported_by_script_with_examples(prepare):
    text = "Ba be 양떼 강 양떼 стадо ☃.".encode()
    unknown = prepare(text, "--max-unknown=1")[1]["unknown"]
    assert unknown[0] == {"script": "Hangul", "count": 3, "examples": ["양떼", "강"]}
    assert {entry["script"] for entry in unknown} == {"Hangul", "Cyrillic", "symbols"}
    assert "By script: Hangul 3 (양떼 강), " in prepare(text, "--max-unknown=0.1", code=2)


def test_a_record_beyond_the_limit_is_refused_without_being_read_to_its_end(tmp_path, data):
    endless = ["bash", "-c", """printf '{"text": "'; tr '\\0' a </dev/zero"""]
    with subprocess.Popen(endless, stdout=subprocess.PIPE) as pipe:
        flags = ["--tokenizer", data, "--out", tmp_path / "out"]
        said = drover("prepare", "-", *flags, stdin=pipe.stdout, code=2).stderr
        pipe.kill()
    assert "standard input:1: a record of more than 256 MiB" in said


def test_counts_account_for_all_the_text(text, data):
    report = drover_json("inspect", data)
    ids = drover("tokenize", "--tokenizer", data, input=text.read_text()).stdout.split()
    assert report["documents"] == 200
    # A different count would mean that the hash for the held-out split has changed, which would
    # hold out text that earlier data sets trained on.
    assert report["heldout"]["documents"] == 16
    assert report["sentences"] == text.read_text().count(".")
    assert report["tokens"] == len(ids)
    assert report["train"]["shards"] > 3
    assert report["epoch"]["coverage"] == 1


def test_the_histogram_counts_a_document_once_though_it_spans_shards(tmp_path, data):
    lines = [document.replace("\n", " ") for document in DOCUMENTS]
    (tmp_path / "text").write_text("\n".join(lines))
    flags = ["--format=documents", "--shard-tokens=20", "--heldout-fraction=0", "--max-unknown=1"]
    drover("prepare", tmp_path / "text", "--tokenizer", data, "--out", tmp_path / "out", *flags)
    printed = drover("tokenize", "--tokenizer", data, input="\n".join(lines)).stdout
    lengths = [len(line.split()) for line in printed.splitlines()]
    bins = drover_json("inspect", tmp_path / "out")["document_lengths"]
    expected = [sum(b["min_tokens"] <= n <= b["max_tokens"] for n in lengths) for b in bins]
    assert [b["documents"] for b in bins] == expected
    assert sum(expected) == len(lines)


def test_inspect_shows_examples_as_the_model_sees_them(data):
    shown = drover("inspect", data, "--examples", 5, "--pair-task", "nsp").stdout
    assert shown.count('text: "[CLS] ') == 5
    assert "[MASK]" in shown
    assert 'pair_task: "nsp"' in shown
    assert "#" * 40 in shown


@pytest.mark.parametrize(
    ("corpus", "text_format", "documents"),
    [
        ("enwiki/heldout", "wikiextractor", 108),
        ("enwiki-jsonl", "jsonl", 757),
        ("ko", "wikiextractor", 131),
        ("wikitext-2", "wikitext", 120),
        ("gutenberg", "wrapped", None),
    ],
)
def test_real_corpora_need_no_flag_and_keep_every_article(tmp_path, corpus, text_format, documents):
    flags = ["--tokenizer", real_data("models/bert-base-uncased"), "--out", tmp_path]
    report = drover_json("prepare", real_data("corpus") / corpus, *flags)
    assert list(report["files"]) == [text_format]
    assert documents in [None, report["documents"]]
    assert 15 < report["tokens"] / report["sentences"] < 80


def test_real_articles_as_jsonl_and_as_parquet_give_identical_shards(tmp_path):
    sources = ["corpus/enwiki-jsonl/wiki_00.jsonl.gz", "formats/parquet/enwiki-sample.parquet"]
    for name, source in zip("ab", sources, strict=True):
        vocabulary = real_data("models/albert-base-v2")
        drover("prepare", real_data(source), "--tokenizer", vocabulary, "--out", tmp_path / name)
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")
