"""Compares the tokenizers of RoBERTa, XLM-R, CamemBERT and ModernBERT with Transformers'."""

import gzip
import json
import random
import string
import unicodedata

import pytest
from harness import drover, drover_json, real_data
from tokenizer_checks import SCRIPTS, assert_same_tokens, random_lines, tokenize
from tokenizers import (
    AddedToken,
    Tokenizer,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from transformers import AutoConfig, AutoTokenizer

ROBERTA, XLMR = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
MODERNBERT = "answerdotai/ModernBERT-base"
ROBERTA_NAMES = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
ROBERTA_KEYS = ["cls_token", "pad_token", "sep_token", "unk_token", "mask_token"]


@pytest.fixture(
    scope="module", params=[ROBERTA, XLMR, pytest.param(MODERNBERT, marks=pytest.mark.release)]
)
def released(request):
    """Returns the name of a released tokenizer, and the tokenizer as Transformers loads it."""
    try:
        AutoConfig.from_pretrained(request.param)
    except OSError:
        pytest.skip(f"{request.param} cannot be downloaded")
    return request.param, AutoTokenizer.from_pretrained(request.param)


def prepared(folder, text, tokenizer, *flags):
    options = ["--heldout-fraction=0", "--max-unknown=1", *flags]
    drover("prepare", text, "--tokenizer", tokenizer, "--out", folder, *options)
    return folder


def test_ids_and_offsets_equal_those_of_the_released_tokenizer(released):
    lines = SCRIPTS + random_lines(2000)
    for corpus in ["ko", "ja", "wikitext-2"]:
        file = min(path for path in real_data(f"corpus/{corpus}").iterdir())
        contents = (gzip.decompress if file.suffix == ".gz" else bytes)(file.read_bytes())
        lines += contents.decode().split("\n")[:200]
    name, reference = released
    # Drover reads "<unk>" as ordinary characters, except with SentencePiece.
    assert_same_tokens(name, reference, [line.replace("<unk>", "<un>") for line in lines])


def test_transformers_reads_a_saved_tokenizer_as_the_released_one(tmp_path, text, released):
    name, given = released
    saved = AutoTokenizer.from_pretrained(prepared(tmp_path / "data", text, name) / "tokenizer")
    assert type(saved) is type(given)
    assert len(saved) == len(given)
    assert saved.special_tokens_map == given.special_tokens_map
    assert saved.added_tokens_decoder == given.added_tokens_decoder
    firsts = [f"{line}  {given.mask_token} ." for line in SCRIPTS]
    options = {"return_offsets_mapping": True, "return_special_tokens_mask": True}
    assert saved(firsts, SCRIPTS, **options) == given(firsts, SCRIPTS, **options)
    ids = given(firsts).input_ids
    assert saved.batch_decode(ids) == given.batch_decode(ids)


def small_bpe(**options):
    """Returns a byte-level BPE tokenizer that `tokenizers` has trained, without special tokens."""
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = [] if "unk_token" in options else pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=600, special_tokens=ROBERTA_NAMES, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(SCRIPTS[:9], trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), True, False)
    return tokenizer


def small_unigram(names=ROBERTA_NAMES):
    pieces = [*names, "▁", "▁the", "▁a", "in", "st", *string.printable[:94], "é", "語"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    cls, sep = (("<s>", names.index("<s>")), ("</s>", names.index("</s>")))
    tokenizer.post_processor = processors.RobertaProcessing(sep, cls, trim_offsets=False)
    return tokenizer


def small_wordpiece():
    characters = [*string.ascii_lowercase, *string.digits, *string.punctuation, "語"]
    pieces = [*ROBERTA_NAMES, "the", "##in", *characters, *("##" + c for c in characters)]
    vocabulary = {piece: id_ for id_, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="<unk>"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    return tokenizer


def write(tokenizer, folder, tokenizer_class="PreTrainedTokenizerFast", **keys):
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    names = dict(zip(ROBERTA_KEYS, ROBERTA_NAMES, strict=True))
    config = {"tokenizer_class": tokenizer_class, **names, **keys}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def assert_same_before_and_after_saving(source, text, lines):
    """Returns the tokenizer that Transformers loads from Drover's copy of `source`."""
    given = AutoTokenizer.from_pretrained(source)
    assert_same_tokens(source, given, lines)
    data = prepared(source.with_name(source.name + "-data"), text, source)
    drover("inspect", data)  # This checks the fingerprint of the copy.
    saved = AutoTokenizer.from_pretrained(data / "tokenizer")
    assert_same_tokens(data, saved, lines)
    assert saved.get_vocab() == given.get_vocab()
    options = {"return_offsets_mapping": True, "return_token_type_ids": True}
    assert saved(lines, lines, **options) == given(lines, lines, **options)
    return saved


def test_each_step_and_option_of_a_bpe_tokenizer(tmp_path, text):
    untyped = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:0 </s>:0", [("<s>", 0), ("</s>", 2)]
    )
    steps = [normalizers.NFD(), normalizers.StripAccents(), normalizers.Lowercase()]
    changes = [
        {"normalizer": normalizers.NFC(), "post_processor": untyped},
        {"normalizer": normalizers.NFKC()},
        {"normalizer": normalizers.Sequence(steps)},
        {"pre_tokenizer": pre_tokenizers.ByteLevel(add_prefix_space=True)},
        {"post_processor": processors.Sequence([processors.ByteLevel(), untyped])},
        {"post_processor": processors.BertProcessing(("</s>", 2), ("<s>", 0))},
    ]
    tokenizers = [small_bpe(ignore_merges=True), small_bpe(unk_token="<unk>")]
    for change in changes:
        tokenizers.append(small_bpe())
        for stage, step in change.items():
            setattr(tokenizers[-1], stage, step)
    for number, tokenizer in enumerate(tokenizers):
        source = write(tokenizer, tmp_path / str(number))
        assert_same_before_and_after_saving(source, text, SCRIPTS + random_lines(2000)[:200])


@pytest.mark.parametrize("keys", [{"add_prefix_space": True}, {"trim_offsets": False}], ids=str)
def test_robertas_class_takes_its_steps_from_the_config(tmp_path, text, keys):
    tokenizer = small_bpe()
    tokenizer.normalizer = normalizers.Lowercase()
    source = write(tokenizer, tmp_path / "source", "RobertaTokenizerFast", **keys)
    assert_same_before_and_after_saving(source, text, SCRIPTS)

    (source / "tokenizer.json").unlink()
    tokenizer.model.save(str(source))
    assert {"vocab.json", "merges.txt"} < {file.name for file in source.iterdir()}
    assert_same_tokens(source, source, SCRIPTS[:11])


def test_camemberts_class_and_order_of_special_tokens(tmp_path, text):
    names = ["<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<unk>NOTUSED", "<s>", "</s>", "<mask>"]
    source = write(small_unigram(names), tmp_path / "source", "CamembertTokenizer")
    saved = assert_same_before_and_after_saving(source, text, [*SCRIPTS, "a<s>NOTUSED b"])
    assert type(saved).__name__ == "CamembertTokenizer"
    assert saved("a", "a").input_ids == [5, 10, 6, 6, 10, 6]


@pytest.mark.parametrize("make", [small_bpe, small_unigram, small_wordpiece])
def test_added_tokens_with_every_flag(tmp_path, text, make):
    tokenizer = make()
    contents = ["ab", "Abc", "b c", "é", "ﬁ", "語", "[E]", "t", "bé", "c.", "T_", "1", "ca", "\t\t"]
    contents += ["É1", "_"]
    for bits, content in enumerate(contents):
        names = ["normalized", "single_word", "lstrip", "rstrip"]
        flags = {name: bool(bits >> bit & 1) for bit, name in enumerate(names)}
        tokenizer.add_tokens([AddedToken(content, **flags)])
    generator = random.Random(2)
    fragments = [*contents, *"  \u00a0\taABc.-", "e\u0301", "FI", "fi", "the"]
    lines = ["".join(generator.choices(fragments, k=8)) for _ in range(1000)]
    assert_same_before_and_after_saving(write(tokenizer, tmp_path / "source"), text, lines)


def test_nfc_and_word_splitting_agree_at_characters_newer_than_the_references_tables(tmp_path):
    tokenizer = small_bpe()
    tokenizer.normalizer = normalizers.NFC()
    # With a merge of "(" and each first byte, the ids show whether a word ends after "(".
    described = json.loads(tokenizer.to_str())
    model = described["model"]
    for first in "àáâãêïð":
        model["vocab"].setdefault("(" + first, len(model["vocab"]))
        model["merges"].insert(0, ["(", first])
    source = write(Tokenizer.from_str(json.dumps(described)), tmp_path / "source")

    points = [*range(0x300, 0x3400), *range(0xA000, 0xAC00), *range(0xF900, 0x20000)]
    points += range(0x20000, 0x34000, 64)
    new = [c for c in map(chr, points) if unicodedata.ucd_3_2_0.category(c) == "Cn"]
    words = [f"({c}\u0334 a\u0345{c} {unicodedata.normalize('NFD', c)}" for c in new]
    lines = ["".join(words[first : first + 100]) for first in range(0, len(words), 100)]
    assert_same_tokens(source, source, lines, offsets=False)


def test_a_document_gets_the_tokens_of_its_running_text(tmp_path):
    document = "One ferry is late.  The next  is not. Wait!\nA new paragraph.\u00a0Its end.\n"
    document += "遅れています。「待つ」と言った。はい。\nCafe\u0301s are open. So is the bar."
    (tmp_path / "text.jsonl").write_text(json.dumps({"text": document}) + "\n")
    for number, add_prefix_space in enumerate([False, True]):
        tokenizer = small_bpe()
        tokenizer.normalizer = normalizers.NFC()
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
        source = write(tokenizer, tmp_path / str(number))
        data = prepared(tmp_path / f"data-{number}", tmp_path / "text.jsonl", source)
        flags = ["--length=512", "--pair-task=none", "--examples=1"]
        example = drover_json("inspect", data, *flags)["examples"][0]
        for position, id_ in zip(example["target_positions"], example["target_ids"], strict=True):
            example["ids"][position] = id_
        assert example["ids"] == tokenizer.encode(document).ids


def test_pretraining_pairs_fit_their_length_with_robertas_template(tmp_path, text):
    data = prepared(tmp_path / "data", text, write(small_bpe(), tmp_path / "source"))
    report = drover_json("inspect", data, "--length=16", "--pair-task=sop", "--examples=600")
    assert max(len(example["ids"]) for example in report["examples"]) == 16
    assert all(set(example["types"]) == {0} for example in report["examples"])
    pairs = [example["text"] for example in report["examples"] if example["pair_label"] is not None]
    assert len(pairs) > 200
    assert all("</s></s>" in pair for pair in pairs)


def test_a_word_of_a_megabyte_gets_the_same_ids(tmp_path):
    tokenizer = small_bpe()
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_tokens([AddedToken("  ", lstrip=True, rstrip=True)])
    source = write(tokenizer, tmp_path / "source")
    word = "a" * 10**6
    lines = [word, "a" + "\u0307\u0323" * 10**5, " " * 10**6]
    printed = drover("tokenize", "--tokenizer", source, "--offsets", input="\n".join(lines)).stdout
    assert [line.rpartition(":")[2] for line in printed.splitlines()[:2]] == ["1000000", "200001"]
    assert len(printed.splitlines()[2].split()) == 1  # The added token strips all the other spaces.
    expected = tokenizer.encode(word, add_special_tokens=False).ids
    assert list(map(int, tokenize(source, [word])[0])) == expected
