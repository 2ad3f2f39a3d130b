"""Compares Drover's handling of a Unigram tokenizer.json's normalizer with `tokenizers`."""

import string

from harness import drover, drover_json
from tokenizers import Tokenizer, models, pre_tokenizers
from tokenizers.normalizers import NFKD, Lowercase, Replace, Sequence, StripAccents

LINES = ["The ﬁne café ２ ℌ", "cafe\u0301 ``said'' so"]
NORMALIZERS = {
    "none": [],
    "nfkd": [NFKD()],
    "marks": [StripAccents()],
    "one kind of quotes": [Replace("''", '"')],
    "lowercase first": [Lowercase(), NFKD(), StripAccents()],
}


def test_normalizer_steps_apply_in_order_and_are_saved_with_the_data(tmp_path):
    pieces = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]", *string.ascii_letters]
    pieces += "▁é\u0301ﬁ２ℌ2`'\""
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=1))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    text, file = tmp_path / "text", tmp_path / "tokenizer.json"
    text.write_text("\n".join(LINES))
    fingerprints = set()
    for name, steps in NORMALIZERS.items():
        tokenizer.normalizer = Sequence(steps)
        tokenizer.save(str(file))
        expected = [tokenizer.encode(line).ids for line in LINES]
        data = tmp_path / name
        drover("prepare", text, "--tokenizer", file, "--heldout-fraction=0", "--out", data)
        for source in [file, data]:
            printed = drover("tokenize", "--tokenizer", source, input=text.read_text()).stdout
            assert [list(map(int, ids.split())) for ids in printed.splitlines()] == expected, name
        saved = Tokenizer.from_file(str(data / "tokenizer/tokenizer.json"))
        assert [saved.encode(line, add_special_tokens=False).ids for line in LINES] == expected
        fingerprints.add(drover_json("inspect", data)["tokenizer_fingerprint"])
    assert len(fingerprints) == len(NORMALIZERS)

    tokenizer.normalizer = Replace("''", "x")
    tokenizer.save(str(file))
    assert '"Replace"' in drover("tokenize", "--tokenizer", file, input="", code=2).stderr
