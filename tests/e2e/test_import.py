"""Tests reading released models, and models that Transformers or PyTorch saved."""

import collections
import json
import os
import random
import subprocess
import zipfile

import pytest
import torch
import transformers
import yaml
from finetuning import SMALL, run_in
from harness import BIN, TINY_MODEL, drover, drover_json
from invented_tasks import write_task
from reference import AWKWARD, assert_logits_match, assert_same_ids, load_export, require_download
from safetensors.torch import load_file, save_file
from saved_models import save, tiny_model

RELEASED = [
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "distilbert/distilbert-base-uncased",
    "albert/albert-base-v2",
]
TEXT = "[MASK] lomi, basu [MASK]."


def assert_exported_unchanged(source, out, tensors):
    drover("export", source, "--out", out)
    exported = load_file(out / "model.safetensors")
    for name, tensor in tensors.items():
        name = name.replace(".gamma", ".weight").replace(".beta", ".bias")
        if name.endswith(("decoder.weight", "vocab_projector.weight")):
            name = next(key for key in exported if "word_embeddings" in key)
        if name not in exported:
            name = name.replace("decoder.bias", "bias")
        assert torch.equal(exported[name], tensor.float()), name


def assert_pipeline_agrees(folder, text):
    answers = transformers.pipeline("fill-mask", model=str(folder), top_k=3)(text)
    ours = drover_json("fill-mask", folder, text, "--top", 3)["blanks"][0]
    assert [answer["token"] for answer in answers] == [prediction["id"] for prediction in ours]
    assert answers[0]["score"] == pytest.approx(ours[0]["probability"], rel=1e-3)


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_model_loads_by_name_and_exports_unchanged(tmp_path, name):
    require_download(name)
    text = "In 1990, Paris was the [MASK] of France (a country)."
    assert drover_json("fill-mask", name, text)["blanks"][0][0]["token"] == "capital"
    assert_logits_match(name, text)
    assert_same_ids(name, name, AWKWARD)

    original = load_file(transformers.utils.cached_file(name, "model.safetensors"))
    assert_exported_unchanged(name, tmp_path / "out", original)
    assert_same_ids(name, tmp_path / "out", AWKWARD)
    assert_pipeline_agrees(tmp_path / "out", text)
    assert f'base_model: "{name}"' in (tmp_path / "out/README.md").read_text()


@pytest.mark.parametrize("preset", ["albert-base", "bert-base", "distilbert"])
def test_the_pipeline_loads_each_family_trained_on_our_own_vocabulary(new_run, text, preset):
    run = new_run(model=TINY_MODEL | {"preset": preset, "embedding_size": 32})
    run.train()
    export = run.export()
    assert_same_ids(run.dir, export, text.read_text().splitlines()[:50])
    assert_pipeline_agrees(export, "Lomi basu [MASK].")
    inputs = transformers.AutoTokenizer.from_pretrained(export)("lomi " * 99, truncation=True)
    # Truncation is at the trained length of 32, although the model has 64 positions.
    assert len(inputs.input_ids) == 32
    assert ("token_type_ids" in inputs) == (preset != "distilbert")


def as_pickle(folder, tensors, name="pytorch_model.bin", **options):
    (folder / "model.safetensors").unlink(missing_ok=True)
    torch.save(tensors, folder / name, **options)


def as_old_pickle(folder, tensors):
    """Saves the tensors like the first BERT releases.

    Those pickles are not zip files, and have TensorFlow's LayerNorm names and column-major
    matrices.
    """
    old = {}
    for name, tensor in tensors.items():
        name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        old[name] = tensor.t().contiguous().t()
    old["bert.embeddings.position_ids"] = torch.arange(64).expand(1, -1)
    as_pickle(folder, old, _use_new_zipfile_serialization=False)


def as_pickle_shards(folder, tensors):
    """Saves the tensors in two pickle shards, as Parameters that are all views of one storage."""
    parts = torch.cat([t.flatten() for t in tensors.values()]).split(
        [t.numel() for t in tensors.values()]
    )
    views = {
        n: torch.nn.Parameter(p.view_as(tensors[n])) for n, p in zip(tensors, parts, strict=True)
    }
    weight_map = {name: f"part-{i % 2}.bin" for i, name in enumerate(views)}
    for file in set(weight_map.values()):
        as_pickle(folder, {n: t for n, t in views.items() if weight_map[n] == file}, file)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": weight_map}))


WEIGHT_FORMATS = {
    "safetensors": lambda folder, tensors: None,
    "pickle": as_pickle,
    "pickle-protocol-4": lambda folder, tensors: as_pickle(folder, tensors, pickle_protocol=4),
    "old-pickle": as_old_pickle,
    "pickle-shards": as_pickle_shards,
}


@pytest.mark.parametrize("weight_format", WEIGHT_FORMATS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
def test_every_weight_format_exports_unchanged(tmp_path, data, weight_format, dtype):
    model = tiny_model("bert", head="ForPreTraining").to(dtype)
    source = save(model, tmp_path / "source", data)
    WEIGHT_FORMATS[weight_format](source, model.state_dict())
    assert_exported_unchanged(source, tmp_path / "out", model.state_dict())
    load_export(tmp_path / "out")


def with_empty_and_expanded_tensors(folder, tensors):
    tensors["cls.predictions.bias"] = torch.tensor([0.5]).expand(120)
    as_pickle(folder, tensors | {"cls.empty": torch.zeros(0, 3)})


def without_crcs(folder, tensors):
    with torch.utils.serialization.config.patch({"save.compute_crc32": False}):
        as_pickle(folder, tensors)


def as_python_2_pickle(folder, tensors):
    class OldOrderedDict:
        def __reduce__(self):
            return collections.OrderedDict, ([list(pair) for pair in tensors.items()],)

    as_pickle(folder, OldOrderedDict(), _use_new_zipfile_serialization=False)


def as_big_endian_pickle(folder, tensors):
    swapped = {name: torch.from_numpy(t.numpy().byteswap()) for name, t in tensors.items()}
    as_pickle(folder, swapped, "little.bin")
    with (
        zipfile.ZipFile(folder / "little.bin") as little,
        zipfile.ZipFile(folder / "pytorch_model.bin", "w") as big,
    ):
        for name in little.namelist():
            big.writestr(name, "big" if name.endswith("byteorder") else little.read(name))


@pytest.mark.parametrize(
    "resave",
    [with_empty_and_expanded_tensors, without_crcs, as_python_2_pickle, as_big_endian_pickle],
)
def test_pytorchs_rarer_forms_are_read_as_pytorch_reads_them(tmp_path, source, resave):
    resave(source, load_file(source / "model.safetensors"))
    tensors = torch.load(source / "pytorch_model.bin")
    assert_exported_unchanged(
        source, tmp_path / "out", {name: t for name, t in tensors.items() if t.numel()}
    )


def test_padded_embeddings_are_no_part_of_a_prediction_or_a_run(tmp_path, data, new_run):
    model = tiny_model("bert", layers=1)
    plain = save(model, tmp_path / "plain", data)
    model.resize_token_embeddings(128, mean_resizing=False)
    model.cls.predictions.bias.data[120:] = 50
    padded = save(model, tmp_path / "padded", data)
    assert drover_json("fill-mask", padded, TEXT) == drover_json("fill-mask", plain, TEXT)
    scores = drover_json("eval", padded, "--teacher", plain, "--data", data, "--examples", 4)
    assert scores["kl_loss"] == pytest.approx(0, abs=1e-5)

    run = new_run(model={"from": str(padded)}, distill={"teacher": str(padded)})
    assert "The last 8 are padding" in run.train().stderr
    assert "already finished" in run.train().stderr
    assert load_export(run.export()).config.vocab_size == 120


def test_fine_tuning_honours_and_keeps_the_configs_other_keys(tmp_path, data):
    keys = {"seq_classif_dropout": 0.45, "qa_dropout": 0.35, "mine": [1]}
    source, out = save(tiny_model("distilbert", **keys), tmp_path / "in", data), tmp_path / "out"
    task = write_task(tmp_path, "stsb", train=6, dev=2)
    drover("finetune", source, *task, "--out", out, *SMALL, "phases.0.steps=1")
    model = yaml.safe_load((run_in(out).dir / "job.yaml").read_text())["model"]
    assert (model["classifier_dropout_prob"], model["attention_output_dropout"]) == (0.45, False)
    assert json.loads((out / "config.json").read_text()).items() >= keys.items()


def test_a_distilbert_run_keeps_the_dropout_sites_that_it_began_with(new_run):
    model = TINY_MODEL | {"preset": "distilbert", "embedding_size": 32}
    new_run(model=model | {"attention_output_dropout": True}).train()
    run = new_run(model=model)
    assert "resuming after step 6" in run.train("phases.0.steps=7").stderr
    assert "attention_output_dropout: true" in (run.dir / "job.yaml").read_text()


@pytest.mark.parametrize("family", ["albert", "bert", "distilbert"])
def test_a_sharded_model_gives_the_same_logits(tmp_path, data, family):
    source = save(tiny_model(family), tmp_path / "source", data, max_shard_size="10KB")
    assert len(list(source.glob("*.safetensors"))) > 2
    assert_logits_match(source, TEXT)


def test_missing_and_unused_weights_are_named(tmp_path, data, new_run):
    source = save(tiny_model("bert", head="ForSequenceClassification"), tmp_path / "source", data)
    said = new_run(model={"from": str(source)}).train().stderr
    assert "does not use: classifier.bias, classifier.weight" in said
    assert "newly initialized: mlm.transform.weight" in said
    assert "pair.output.bias" in said
    assert "pair.pooler" not in said
    assert "masked-LM head" in drover("fill-mask", source, TEXT, code=2).stderr

    bare = save(tiny_model("albert", head="Model"), tmp_path / "bare", data)
    tensors = {f"albert.{n}": t for n, t in load_file(bare / "model.safetensors").items()}
    assert_exported_unchanged(bare, tmp_path / "out", tensors)
    assert isinstance(load_export(tmp_path / "out"), transformers.AlbertModel)


@pytest.mark.parametrize(
    ("head", "settings"),
    [
        ("ForTokenClassification", {}),
        ("ForSequenceClassification", {"problem_type": "multi_label_classification"}),
    ],
)
def test_a_head_for_tags_or_several_labels_is_exported(tmp_path, data, head, settings):
    source = save(tiny_model("bert", head=head, **settings), tmp_path / "source", data)
    assert_exported_unchanged(source, tmp_path / "out", load_file(source / "model.safetensors"))


def test_an_export_that_would_lose_the_head_is_refused(tmp_path, data):
    settings = {"head": "ForSequenceClassification", "problem_type": "regression", "num_labels": 3}
    source = save(tiny_model("bert", **settings), tmp_path / "source", data)
    assert "would lose it: classifier.bias, classifier.weight" in refusal(source)


@pytest.fixture
def source(tmp_path, data):
    return save(tiny_model("bert"), tmp_path / "source", data)


def refusal(source):
    said = drover("export", source, "--out", source.with_name("out"), code=2).stderr
    assert not source.with_name("out").exists()
    return said


@pytest.mark.parametrize("zipped", [False, True])
def test_a_pickle_that_would_run_code_is_refused_and_runs_nothing(tmp_path, source, zipped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    tensors = load_file(source / "model.safetensors") | {"extra": MakesAFolder()}
    as_pickle(source, tensors, _use_new_zipfile_serialization=zipped)
    assert "pytorch_model.bin: it refers to posix.mkdir" in refusal(source)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("weight_format", ["safetensors", "pickle", "old-pickle"])
def test_a_damaged_file_is_refused_by_name_and_never_crashes(tmp_path, source, weight_format):
    WEIGHT_FORMATS[weight_format](source, load_file(source / "model.safetensors"))
    file = source / ("model.safetensors" if weight_format == "safetensors" else "pytorch_model.bin")
    whole = file.read_bytes()
    for length in [0, 5, 300, len(whole) // 2, len(whole) - 30]:
        file.write_bytes(whole[:length])
        assert file.name in refusal(source), length

    generator = random.Random(1)
    for trial in range(25):
        changed = bytearray(whole)
        changed[generator.randrange(6000)] ^= 1 << generator.randrange(8)
        file.write_bytes(changed)
        command = [BIN / "drover", "export", source, "--out", tmp_path / str(trial)]
        result = subprocess.run(command, capture_output=True, timeout=120, check=False)
        assert result.returncode in (0, 2), result.stderr

    if weight_format == "pickle":  # Only the zip format has a checksum of the tensor data.
        file.write_bytes(whole)
        weight = next(iter(torch.load(file).values())).numpy().tobytes()
        file.write_bytes(whole.replace(weight, weight[::-1]))
        assert "CRC error" in refusal(source)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "electra"}, "model_type is 'electra'"),
        ({"hidden_act": "relu"}, "hidden_act is 'relu'"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"tie_word_embeddings": False}, "tie_word_embeddings"),
        ({"num_hidden_layers": 5}, "no tensor bert.encoder.layer.4."),
        ({"num_hidden_layers": 3}, "the encoder's tensor bert.encoder.layer.3."),
        ({"intermediate_size": 50}, "intermediate.dense.weight is F32 [48, 32]"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_an_unsupported_setting_is_refused_by_name(source, change, message):
    config = json.loads((source / "config.json").read_text())
    (source / "config.json").write_text(json.dumps(config | change))
    assert message in refusal(source)


def test_other_things_in_place_of_weights_are_refused(source):
    file = source / "model.safetensors"
    tensors = load_file(file)
    save_file(tensors | {"cls.predictions.decoder.weight": torch.ones(120, 32)}, file)
    assert "decoder.weight differs from" in refusal(source)
    file.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal(source)
    as_pickle(source, {"model": tensors, "epoch": 3})
    assert "'model' is not a tensor" in refusal(source)
    (source / "model.safetensors.index.json").write_text('{"weight_map": {"a": "../b"}}')
    assert "is not the name of a file beside it" in refusal(source)


def test_an_added_token_needs_a_row_of_embeddings(source):
    (source / "added_tokens.json").write_text('{"[MASK]": 4}')
    drover("tokenize", "--tokenizer", source, input="")
    (source / "added_tokens.json").write_text('{"[MASK]": 4, "newword": 120}')
    assert "has 121 pieces, but its vocab_size is 120" in refusal(source)
