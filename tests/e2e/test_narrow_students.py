"""Tests the relation loss against PyTorch, and a narrow student's start from its teacher."""

import numpy as np
import pytest
import torch
from harness import EXACT, KEEP_GRADIENT, TINY_MODEL, drover_json
from numerics import relative_error
from reference import (
    NO_DROPOUT,
    assert_gradients_match,
    examples_of_step,
    gradients_by_our_names,
    load_export,
    padded_inputs,
)
from saved_models import save, tiny_model
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

SIZES = {"hidden_size": 24, "embedding_size": 24, "intermediate_size": 40}
BERT = TINY_MODEL | NO_DROPOUT | SIZES | {"preset": "bert-base"}
ONLY_RELATIONS = {"kl_weight": 0, "mlm_weight": 0, "cosine_weight": 0, "relation_weight": 3}
FIRST_WEIGHTS = ["phases.0.steps=1", "phases.0.warmup_steps=1"]  # A step at a rate of 0.


def attention_inputs(model, inputs, monkeypatch):
    """Returns each layer's queries, keys and values, as [batch, length, width]."""
    layers, attend = [], ALL_ATTENTION_FUNCTIONS["sdpa"]

    def record(module, *arguments, **options):
        layers.append([x.transpose(1, 2).flatten(2) for x in arguments[:3]])
        return attend(module, *arguments, **options)

    model.set_attn_implementation("sdpa")
    with monkeypatch.context() as patch:
        patch.setitem(ALL_ATTENTION_FUNCTIONS, "sdpa", record)
        model(**inputs)
    return layers


def relation_loss(student, teacher, lengths, heads):
    def log_relations(x):
        x = x.unflatten(1, (heads, -1)).transpose(0, 1)
        return (x @ x.mT / x.shape[2] ** 0.5).log_softmax(2)

    total = 0
    for ours, theirs in zip(student, teacher, strict=True):
        for i, length in enumerate(lengths):
            log_q, log_p = log_relations(ours[i, :length]), log_relations(theirs[i, :length])
            total += (log_p.exp() * (log_p - log_q)).sum()
    return total / heads / sum(lengths)


@pytest.mark.parametrize(
    ("family", "student", "layer", "overrides"),
    [
        ("bert", BERT, 3, []),
        ("bert", BERT, 1, ["kernels=reference", "recompute=true"]),
        ("modernbert", TINY_MODEL | NO_DROPOUT, 2, ["kernels=emulated"]),
        ("albert", BERT | {"preset": "modernbert-base"}, 0, []),
    ],
)
def test_the_relation_loss_and_its_gradient_match(
    tmp_path, data, new_run, monkeypatch, family, student, layer, overrides
):
    teacher = tiny_model(family, 48)
    settings = ONLY_RELATIONS | {"relation_layer": layer, "relation_heads": 4}
    settings["teacher"] = str(save(teacher, tmp_path / "teacher", data))
    run = new_run(model=student | {"initializer": "fan_in"}, distill=settings, micro_batch=3)
    run.train("phases.0.steps=3", *overrides)
    model = load_export(run.export())
    run.train(*KEEP_GRADIENT, "phases.0.steps=4", workers=2)

    examples = examples_of_step(run, 4)
    inputs = padded_inputs(examples)
    ours = attention_inputs(model, inputs, monkeypatch)[-1]
    theirs = attention_inputs(teacher, inputs, monkeypatch)[layer]
    loss = relation_loss(ours, theirs, [len(example["ids"]) for example in examples], heads=4)
    (3 * loss + sum(0 * weight.sum() for weight in model.parameters())).backward()
    assert run.column("relation_loss")[-1] == pytest.approx(loss.item(), rel=1e-4)
    assert run.column("loss")[-1] == pytest.approx(3 * loss.item(), rel=1e-4)
    assert run.metrics("eval")[-1]["relation_loss"] > 0
    assert "context_gain" not in run.metrics("eval")[-1]
    assert_gradients_match(run, gradients_by_our_names(model))


def test_the_backends_agree_on_sequences_that_they_take_in_blocks(tmp_path, data, new_run):
    teacher = save(tiny_model("bert", 48, positions=300), tmp_path / "teacher", data)
    job = {"model": BERT | {"max_position_embeddings": 300}, "evaluation": {"examples": 0}}
    job["distill"] = {"teacher": str(teacher), **ONLY_RELATIONS, "relation_heads": 24}
    job["objective"] = {"cross_documents": True}
    runs = {kernels: new_run(kernels, **job, kernels=kernels) for kernels in ["fast", "reference"]}
    for run in runs.values():
        run.train(
            *KEEP_GRADIENT, "phases.0.length=300", "phases.0.global_batch=12", "micro_batch=12"
        )
        assert run.column("tokens")[0] > 12 * 280
    assert relative_error(*(run.flat("first_moment") for run in runs.values())) < 1e-4


def test_workers_threads_and_stops_change_no_bit(tmp_path, data, new_run):
    teacher = save(tiny_model("bert", 48), tmp_path / "teacher", data)
    distill = {"teacher": str(teacher), "relation_weight": 1}
    run = new_run(model=BERT, distill=distill, schedule={"decay_power": 0}, **EXACT)
    assert "3 relation heads, against the teacher's layer 3" in run.train("phases.0.steps=2").stderr
    run.train("phases.0.steps=3", "threads=2")
    run.train("phases.0.steps=4", "threads=1", workers=3)
    run.assert_same_as_unbroken()


@pytest.mark.parametrize("mlm_weight", [0, 1])
def test_an_untrained_head_is_not_offered_for_filling_masks(tmp_path, data, new_run, mlm_weight):
    teacher = save(tiny_model("bert", 48), tmp_path / "teacher", data)
    distill = ONLY_RELATIONS | {"teacher": str(teacher), "mlm_weight": mlm_weight}
    run = new_run(model=BERT, distill=distill)
    assert ("no loss trains the masked-LM head" in run.train().stderr) == (mlm_weight == 0)
    card = (run.export() / "README.md").read_text()
    assert ("head was not trained" in card) == ("fill-mask" not in card) == (mlm_weight == 0)


def test_plan_counts_the_teacher_of_a_relation_loss(tmp_path, data, new_run):
    teacher = save(tiny_model("bert", 48), tmp_path / "teacher", data)
    run = new_run(model=BERT, distill=ONLY_RELATIONS | {"teacher": str(teacher), "mlm_weight": 1})
    plans = [
        drover_json("plan", run.job, "--no-trial", f"distill.relation_weight={w}") for w in (0, 1)
    ]
    without, with_relations = (plan["phases"][0]["flops_per_step"] for plan in plans)
    assert with_relations > 2 * without


def test_a_narrow_student_keeps_the_most_important_parts(tmp_path, data, new_run):
    """The teacher's odd channels and units, and parts of its heads 1 and 3, have larger weights."""
    teacher = tiny_model("bert", 32, num_attention_heads=4)
    block = teacher.bert.encoder.layer[2]
    values, queries = [8, 9, 12, 15, 24, 25, 26, 27], [10, 11, 12, 13, 24, 26, 28, 30]
    with torch.no_grad():
        teacher.bert.embeddings.word_embeddings.weight[:, 1::4] *= 10
        block.attention.self.value.weight[values] *= 10
        block.attention.self.key.weight[queries] *= 10
        block.output.dense.weight[:, 1::2] *= 10
    sizes = {"hidden_size": 8, "embedding_size": 8, "intermediate_size": 24}
    distill = {"teacher": str(save(teacher, tmp_path / "teacher", data))}
    run = new_run(model=BERT | sizes, distill=distill)
    said = run.train(*FIRST_WEIGHTS).stderr
    assert "with layers 0, 2; newly initialized: bridge.weight, bridge.bias" in said

    channels, every = slice(1, None, 4), slice(None)
    ours = run.tensors("weights")
    for name, (module, outputs, inputs) in {
        "embeddings.word": (teacher.bert.embeddings.word_embeddings, every, channels),
        "attention.1.query": (block.attention.self.query, queries, channels),
        "attention.1.value": (block.attention.self.value, values, channels),
        "attention.1.output": (block.attention.output.dense, channels, values),
        "ffn.1.input": (block.intermediate.dense, slice(1, None, 2), channels),
        "ffn.1.output": (block.output.dense, channels, slice(1, None, 2)),
        "ffn.1.norm": (block.output.LayerNorm, channels, ...),
        "mlm.transform": (teacher.cls.predictions.transform.dense, channels, channels),
    }.items():
        for kind, theirs in module.state_dict().items():
            kept = theirs[outputs][:, inputs] if theirs.dim() == 2 else theirs[outputs]
            assert np.array_equal(ours[f"{name}.{kind}"], kept), name


@pytest.mark.parametrize(
    ("family", "student"),
    [
        ("albert", TINY_MODEL | {"embedding_size": 8}),
        ("roberta", BERT | {"preset": "distilbert"}),
        ("modernbert", BERT | {"preset": "modernbert-base", "num_attention_heads": 1}),
    ],
)
def test_every_family_can_be_narrowed(tmp_path, data, new_run, family, student):
    teacher = save(tiny_model(family, 48), tmp_path / "teacher", data)
    run = new_run(model=student, distill={"teacher": str(teacher), "cosine_weight": 0})
    said = run.train(*FIRST_WEIGHTS).stderr
    assert "copied the most important parts of" in said
    assert "newly initialized" not in said


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("distill={relation_weight: 1, relation_heads: 16}", "must divide the hidden sizes"),
        ("distill={relation_weight: 1, relation_layer: 4}", "which are 0 to 3"),
        ("distill.relation_heads=4", "has no effect without distill.relation_weight"),
    ],
)
def test_relations_that_cannot_work_are_refused(tmp_path, data, new_run, override, message):
    teacher = save(tiny_model("bert", 48), tmp_path / "teacher", data)
    run = new_run(model=BERT, distill={"teacher": str(teacher)})
    assert message in run.train(override, code=2).stderr
