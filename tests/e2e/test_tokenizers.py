"""Drover's ids against Transformers'."""

import gzip
import json
import shutil

import pytest
import transformers
from harness import drover, invented_text, real_data, snapshot

AWKWARD = [
    "Naïve CAFÉ İstanbul Ångström ΟΔΟΣ ﬁne ½ ｆｕｌｌ e\u0301\u0323",
    "한국어 문장입니다. 日本語のテキストが、ある。 中文字符 यह हिन्दी है। ไทย",
    "emoji 😀👍🏽 and zero\u200bwidth, no\u00a0break, soft\u00adhyphen, bell\x07 and\ttab",
    "In 1990, 1,000 and 12,345,678 people; ``quoted'' (re-activated) £5.96 – don't",
    "a literal [sep] and [mask] and <unk>",
    "x" * 100 + " " + "x" * 101,
    "",
]


def assert_same_ids(ours, theirs, lines):
    printed = drover("tokenize", "--tokenizer", ours, input="\n".join(lines) + "\n").stdout
    reference = transformers.AutoTokenizer.from_pretrained(theirs, split_special_tokens=True)
    expected = reference.backend_tokenizer.encode_batch_fast(lines, add_special_tokens=False)
    for line, actual, encoding in zip(lines, printed.split("\n")[:-1], expected, strict=True):
        assert list(map(int, actual.split())) == encoding.ids, line


@pytest.fixture(scope="module")
def corpus_lines():
    lines = []
    for path in sorted(p for p in real_data("corpus").rglob("*") if p.is_file()):
        text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
        if ".jsonl" in path.suffixes:
            text = "\n".join(json.loads(line)["text"] for line in text.split("\n") if line)
        lines += text.split("\n")
    assert len(lines) > 100_000
    return [*lines, *AWKWARD, "a literal [SEP] and [MASK]"]


def test_wordpiece_ids_are_equal_on_every_corpus(corpus_lines):
    folder = real_data("models/bert-base-uncased")
    assert_same_ids(folder / "vocab.txt", folder, corpus_lines)


def test_albert_ids_are_equal_to_the_released_tokenizers_on_every_corpus(corpus_lines):
    model = real_data("models/albert-base-v2/spiece.model")
    try:
        transformers.AutoTokenizer.from_pretrained("albert/albert-base-v2")
    except OSError:
        pytest.skip("albert/albert-base-v2 cannot be downloaded")
    assert_same_ids(model, "albert/albert-base-v2", corpus_lines)


@pytest.mark.parametrize("model", ["albert-base-v2/spiece.model", "bert-base-uncased/vocab.txt"])
def test_transformers_reads_a_saved_published_vocabulary_alike(tmp_path, text, corpus_lines, model):
    drover("prepare", text, "--tokenizer", real_data("models") / model, "--out", tmp_path / "data")
    assert_same_ids(tmp_path / "data", tmp_path / "data/tokenizer", corpus_lines[::20] + AWKWARD)


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("strip_accents", [False, True])
def test_wordpiece_case_and_accent_settings_are_separate(tmp_path, lowercase, strip_accents):
    shutil.copy(real_data("models/bert-base-uncased/vocab.txt"), tmp_path)
    settings = {"do_lower_case": lowercase, "strip_accents": strip_accents}
    config = {"tokenizer_class": "BertTokenizer"} | settings
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    assert_same_ids(tmp_path, tmp_path, AWKWARD)


@pytest.mark.parametrize("flags", [[], ["--cased"], ["--strip-accents"]], ids=str)
def test_transformers_reads_a_trained_vocabulary_alike(tmp_path, flags):
    lines = invented_text(100).splitlines() + AWKWARD * 20
    (tmp_path / "text").write_text("\n".join(lines))
    for name in ["vocab", "again"]:
        drover("vocab", tmp_path / "text", "--size", 300, "--out", tmp_path / name, *flags)
    assert snapshot(tmp_path / "vocab") == snapshot(tmp_path / "again")
    assert_same_ids(tmp_path / "vocab", tmp_path / "vocab", lines)

    # Here Transformers would read special tokens, whatever it is told, if the case is kept.
    literal = drover("tokenize", "--tokenizer", tmp_path / "vocab", input="[SEP] [MASK] <pad>")
    assert not {"0", "3", "4"} & set(literal.stdout.split())

    pieces = drover("tokenize", "--tokenizer", tmp_path / "vocab", "--pieces", input="Naïve").stdout
    expected = {"": "naïve", "--cased": "Naïve", "--strip-accents": "naive"}["".join(flags)]
    assert "".join(pieces.split()) == "▁" + expected
