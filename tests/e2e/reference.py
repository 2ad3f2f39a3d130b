"""Gives Transformers the text, examples and weights that Drover had, and compares the results."""

import hashlib
import os
import re
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from harness import drover, drover_json
from torch.nn.utils.rnn import pad_sequence

PASSED_COMPARISONS = Path(os.environ["DROVER_PREFIX"]).parents[1] / "tokenizer-comparisons"
NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
# Tokenizer implementations tend to disagree on these lines.
AWKWARD = [
    "Naïve CAFÉ İstanbul Ångström ΟΔΟΣ ﬁne ½ ｆｕｌｌ e\u0301\u0323",
    "한국어 문장입니다. 日本語のテキストが、ある。 中文字符 यह हिन्दी है। ไทย",
    "emoji 😀👍🏽 and zero\u200bwidth, no\u00a0break, soft\u00adhyphen, bell\x07 and\ttab",
    "In 1990, 1,000 and 12,345,678 people; ``quoted'' (re-activated) £5.96 – don't",
    "a literal [sep] and [mask] and <unk>",
    "x" * 100 + " " + "x" * 101,
    "",
]


def require_download(name):
    try:
        transformers.AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")


def assert_same_ids(ours, theirs, lines):
    """Asserts that Drover with tokenizer `ours` gives the ids of Transformers with `theirs`."""
    printed = drover("tokenize", "--tokenizer", ours, input="\n".join(lines) + "\n").stdout
    reference = transformers.AutoTokenizer.from_pretrained(theirs, split_special_tokens=True)
    # Transformers takes most of a minute over a corpus, so a comparison that passed is remembered
    # by a hash of both sides' inputs and of Drover's output.
    compared = [tokenizers.__version__, reference.backend_tokenizer.to_str(), printed, *lines]
    passed = PASSED_COMPARISONS / hashlib.sha256("\n".join(compared).encode()).hexdigest()
    if passed.exists():
        return
    encode = reference.backend_tokenizer.encode_batch_fast
    # Encode in batches, because the encodings of a whole corpus take a gigabyte.
    batches = (lines[first : first + 1000] for first in range(0, len(lines), 1000))
    expected = (e.ids for batch in batches for e in encode(batch, add_special_tokens=False))
    for line, actual, ids in zip(lines, printed.split("\n")[:-1], expected, strict=True):
        assert list(map(int, actual.split())) == ids, f"{line!r} gives {actual}, not {ids}"
    PASSED_COMPARISONS.mkdir(exist_ok=True)
    passed.touch()


def load_export(folder):
    """Loads an export in Transformers, and asserts that no weight is missing or unexpected."""
    config = transformers.AutoConfig.from_pretrained(folder, local_files_only=True)
    model, report = getattr(transformers, config.architectures[0]).from_pretrained(
        folder, local_files_only=True, output_loading_info=True
    )
    assert not any(report.values()), report
    # Random replacement in masking can insert the padding token. Drover trains its embedding, but
    # Transformers would drop that gradient if padding_idx were set.
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.padding_idx = None
    return model.eval()


def examples_of_step(run, step):
    return drover_json("inspect", run.dir, "--step", step, "--examples", 1000)["examples"]


def padded(rows):
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True)


def padded_inputs(examples):
    """Pads examples from `drover inspect --json` into one batch of Transformers inputs."""
    inputs = {
        "input_ids": padded(e["ids"] for e in examples),
        "attention_mask": padded([1] * len(e["ids"]) for e in examples),
    }
    inputs["labels"] = torch.full_like(inputs["input_ids"], -100)
    for row, example in zip(inputs["labels"], examples, strict=True):
        row[example["target_positions"]] = torch.tensor(example["target_ids"], dtype=torch.long)
    return inputs


def loss_of(model, examples):
    """Returns the pretraining loss of a Transformers model on the examples."""
    inputs = padded_inputs(examples)
    family = model.config.model_type
    if getattr(model.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = padded(e["types"] for e in examples)
    if type(model).__name__.endswith("ForPreTraining"):
        labels = [-100 if e["pair_label"] is None else e["pair_label"] for e in examples]
        if set(labels) == {-100}:  # Transformers' mean over no pairs would be NaN.
            logits = model(**inputs).prediction_logits
            return torch.nn.functional.cross_entropy(logits.mT, inputs["labels"])
        key = "sentence_order_label" if family == "albert" else "next_sentence_label"
        inputs[key] = torch.tensor(labels)
    return model(**inputs).loss


# Maps patterns of Transformers' parameter names to Drover's module names; the first match wins. The
# table is independent of Drover's own, so that it can catch mistakes there. Several names stand
# for the parts of a stacked tensor.
MODULES = [
    ("word_embeddings|tok_embeddings|decoder.weight", "embeddings.word"),
    ("position_embeddings", "embeddings.position"),
    ("token_type_embeddings", "embeddings.type"),
    ("embeddings.(LayerNorm|norm)", "embeddings.norm"),
    ("mapping_in", "embeddings.projection"),
    ("final_norm", "encoder.norm"),
    ("Wqkv", "attention.{0}.query attention.{0}.key attention.{0}.value"),
    ("attn.Wo", "attention.{}.output"),
    ("attn_norm", "attention.{}.norm"),
    ("mlp.Wi", "ffn.{0}.input ffn.{0}.gate"),
    ("mlp.Wo", "ffn.{}.output"),
    ("mlp_norm", "ffn.{}.norm"),
    ("pooler|pre_classifier|classifier.dense", "pair.pooler"),
    ("sop_classifier|seq_relationship", "pair.output"),
    ("^classifier|qa_outputs", "task.output"),
    ("predictions.*dense|vocab_transform|head.dense", "mlm.transform"),
    ("predictions.*LayerNorm|vocab_layer_norm|head.*norm", "mlm.norm"),
    ("predictions|vocab_projector|lm_head|decoder", "mlm.output"),
    ("query|q_lin", "attention.{}.query"),
    ("key|k_lin", "attention.{}.key"),
    ("value|v_lin", "attention.{}.value"),
    ("attention.*dense|out_lin", "attention.{}.output"),
    ("attention.*LayerNorm|sa_layer_norm", "attention.{}.norm"),
    (r"intermediate|lin1|ffn\.(weight|bias)", "ffn.{}.input"),
    ("output.dense|lin2|ffn_output", "ffn.{}.output"),
    ("LayerNorm|layer_norm", "ffn.{}.norm"),
]


def gradients_by_our_names(model, shared=()):
    """Returns a Transformers model's gradients, keyed by Drover's tensor names.

    An export has a copy in each layer of the `shared` parts ("attention" or "ffn"), so their
    gradients are summed.
    """
    gradients = {}
    for name, parameter in model.named_parameters():
        module = next(ours for theirs, ours in MODULES if re.search(theirs, name))
        outer, inner = [*map(int, re.findall(r"\.(\d+)\.", name)), 0, 0][:2]
        block = outer * getattr(model.config, "inner_group_num", 1) + inner
        ours = module.format(0 if module.startswith(tuple(shared)) else block)
        parts = ours.split()
        for part, gradient in zip(parts, parameter.grad.chunk(len(parts)), strict=True):
            key = f"{part}.{name.rsplit('.', 1)[1]}"
            gradients[key] = gradients.get(key, 0) + gradient.numpy()
    return gradients


def assert_gradients_match(run, theirs):
    """Asserts that the run's last gradient, taken with KEEP_GRADIENT, matches `theirs`."""
    ours = run.tensors("first_moment")
    assert ours.keys() == theirs.keys()
    whole = np.sqrt(sum(np.square(g, dtype=np.float64).sum() for g in theirs.values()))
    assert run.column("grad_norm")[-1] == pytest.approx(whole, rel=1e-4)
    for name, expected in theirs.items():
        error = np.linalg.norm(ours[name] - expected)
        assert error <= 1e-4 * np.linalg.norm(expected) + 1e-7 * whole, name


def assert_step_matches(run, step, model, shared=()):
    """Asserts that the run's last loss and gradients match those of `model` in Transformers.

    The run must just have taken `step`, with KEEP_GRADIENT, from the weights of `model`.
    """
    examples = examples_of_step(run, step)
    assert sum(len(e["ids"]) for e in examples) == run.column("tokens")[-1]
    loss = loss_of(model, examples)
    loss.backward()
    assert run.column("loss")[-1] == pytest.approx(loss.item(), rel=1e-4)

    assert_gradients_match(run, gradients_by_our_names(model, shared))


def assert_logits_match(folder, text):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True)
    model = transformers.AutoModelForMaskedLM.from_pretrained(folder, local_files_only=True)
    # A longer second text makes Transformers pad the first, which is the one compared.
    batch = tokenizer([text, text + " " + text], padding=True, return_tensors="pt")
    with torch.no_grad():
        logits = model(batch.input_ids, attention_mask=batch.attention_mask).logits[0]
    expected = logits[batch.input_ids[0] == tokenizer.mask_token_id].numpy()

    blanks = drover_json("fill-mask", folder, text, "--top", len(tokenizer))["blanks"]
    actual = np.array([[g["logit"] for g in sorted(b, key=lambda g: g["id"])] for b in blanks])
    assert np.abs(actual - expected).max() <= 1e-4 * np.abs(expected).max()
