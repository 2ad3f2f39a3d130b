"""Checks that Transformers finds in an export the tokenizer that the data set was made with."""

import json
import string

import pytest
from harness import Run, drover
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoTokenizer

LINES = ["Lomi [E1]ta[E1] lomi", "[E1] Naïve [e1]"]
NAMES = {"cls_token": "<s>", "sep_token": "</s>", "mask_token": "<mask>"}


def write_wordpiece(folder):
    characters = string.ascii_letters + string.digits + string.punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[E1]", *NAMES.values(), *characters]
    (folder / "vocab.txt").write_text("\n".join(pieces + ["##" + c for c in characters]))
    return {"tokenizer_class": "BertTokenizer", "do_lower_case": False}


def write_unigram(folder):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "[E1]", "▁", *string.printable[:94]]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    return {"tokenizer_class": "PreTrainedTokenizerFast"}


@pytest.mark.parametrize("write", [write_wordpiece, write_unigram])
def test_special_tokens_and_keys_reach_an_export_by_way_of_a_run(tmp_path, text, write):
    source, data, export = tmp_path / "source", tmp_path / "data", tmp_path / "export"
    source.mkdir()
    config = write(source) | NAMES | {"truncation_side": "left"}
    (source / "tokenizer_config.json").write_text(json.dumps(config))
    (source / "special_tokens_map.json").write_text('{"additional_special_tokens": ["[E1]"]}')
    drover("prepare", text, "--tokenizer", source, "--out", data)
    run = Run(tmp_path / "run", data)
    run.train("phases.0.steps=1")
    drover("export", run.dir, "--out", export)

    given, exported = AutoTokenizer.from_pretrained(source), AutoTokenizer.from_pretrained(export)
    expected = given(LINES, add_special_tokens=False).input_ids
    assert expected[0].count(given.convert_tokens_to_ids("[E1]")) == 2
    for folder in [source, export]:
        printed = drover("tokenize", "--tokenizer", folder, input="\n".join(LINES)).stdout
        assert [list(map(int, ids.split())) for ids in printed.splitlines()] == expected
    for options in [{}, {"truncation": True, "max_length": 9}]:
        assert exported(*LINES, **options).input_ids == given(*LINES, **options).input_ids
    assert exported.extra_special_tokens == ["[E1]"]
    assert exported.mask_token == "<mask>"
    assert len(exported) == len(given)
