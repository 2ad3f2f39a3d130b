"""`drover prepare` and `drover inspect`."""

import gzip
import json

import pytest
from harness import drover, drover_json, invented_text, real_data, snapshot


def test_formats_and_thread_counts_give_identical_shards(tmp_path, data):
    text = invented_text(60)
    documents = text.strip().split("\n\n")
    forms = {
        "plain.txt": text.encode(),
        "windows.txt": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "wiki_00": "".join(f'<doc id="1">\n{d}\n</doc>\n' for d in documents).encode(),
        "rows.gz": gzip.compress("\n".join(json.dumps({"body": d}) for d in documents).encode()),
    }
    results = []
    for threads, (name, contents) in enumerate(forms.items(), start=1):
        (tmp_path / name).write_bytes(contents)
        options = ["--text-field", "body", "--threads", threads, "--out", tmp_path / str(threads)]
        drover("prepare", tmp_path / name, "--tokenizer", data, *options)
        results.append(snapshot(tmp_path / str(threads)))
    assert all(result == results[0] for result in results)


def test_counts_account_for_all_the_text(text, data):
    report = drover_json("inspect", data)
    ids = drover("tokenize", "--tokenizer", data, input=text.read_text()).stdout.split()
    assert report["documents"] == 200
    assert report["heldout"]["documents"] == 20
    assert report["sentences"] == text.read_text().count(".")
    assert report["tokens"] == len(ids)
    assert report["train"]["shards"] > 3
    assert report["epoch"]["coverage"] == 1


def test_inspect_shows_examples_as_the_model_sees_them(data):
    shown = drover("inspect", data, "--examples", 5, "--pair-task", "nsp").stdout
    assert shown.count('text: "[CLS] ') == 5
    assert "[MASK]" in shown
    assert 'pair_task: "nsp"' in shown


@pytest.mark.parametrize(
    ("corpus", "documents"), [("enwiki/heldout", 108), ("enwiki-jsonl", 757), ("ko", 131)]
)
def test_real_corpora_keep_every_article(tmp_path, corpus, documents):
    vocabulary = real_data("models/bert-base-uncased")
    drover("prepare", real_data("corpus") / corpus, "--tokenizer", vocabulary, "--out", tmp_path)
    assert drover_json("inspect", tmp_path)["documents"] == documents
