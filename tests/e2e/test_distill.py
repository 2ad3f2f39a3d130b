"""Tests distillation, and compares its losses and gradients with PyTorch's."""

import shutil

import pytest
import torch
import transformers
import yaml
from harness import EXACT, KEEP_GRADIENT, TINY_MODEL, drover, drover_json, flip_last_byte, snapshot
from numerics import gradient_error
from reference import (
    NO_DROPOUT,
    assert_gradients_match,
    examples_of_step,
    gradients_by_our_names,
    load_export,
    padded_inputs,
)
from safetensors.torch import load_file
from saved_models import save, tiny_model
from torch.nn import functional

DISTILBERT = TINY_MODEL | {"preset": "distilbert", "embedding_size": 32}
WEIGHTS = {"temperature": 3, "kl_weight": 1.5, "mlm_weight": 0.7, "cosine_weight": 2}


@pytest.fixture
def teacher(tmp_path, data):
    return save(tiny_model("bert"), tmp_path / "teacher", data)


def losses_in_pytorch(student, teacher, bridge, examples, settings):
    inputs = padded_inputs(examples)
    labels = inputs.pop("labels")
    with torch.no_grad():
        teacher_output = teacher(**inputs, output_hidden_states=True)
    student_output = student(**inputs, output_hidden_states=True)
    at = labels >= 0 if settings.get("positions") == "masked" else inputs["attention_mask"] == 1
    temperature = settings["temperature"]
    divergence = functional.kl_div(
        (student_output.logits[at] / temperature).log_softmax(1),
        (teacher_output.logits[at] / temperature).softmax(1),
        reduction="batchmean",
    )
    states = student_output.hidden_states[-1][at]
    if bridge:
        states = functional.linear(states, bridge["bridge.weight"], bridge["bridge.bias"])
    cosine = functional.cosine_similarity(states, teacher_output.hidden_states[-1][at])
    return {
        "kl": divergence * temperature**2,
        "mlm": functional.cross_entropy(student_output.logits.flatten(0, 1), labels.flatten()),
        "cosine": (1 - cosine).mean(),
    }


@pytest.mark.parametrize(
    ("family", "width", "student", "settings"),
    [
        ("bert", 32, DISTILBERT, {}),
        ("bert", 32, DISTILBERT, {"positions": "masked"}),
        ("bert", 32, DISTILBERT, {"kl_weight": 0, "mlm_weight": 0}),
        ("bert", 32, DISTILBERT, {"kl_weight": 0, "cosine_weight": 0}),
        ("albert", 64, TINY_MODEL, {}),
        ("distilbert", 48, TINY_MODEL, {"positions": "masked"}),
        ("albert", 32, DISTILBERT | {"preset": "bert-base"}, {"mlm_weight": 0, "cosine_weight": 0}),
    ],
    ids=["all", "masked", "cosine", "mlm", "wide-albert", "distilbert-albert", "albert-bert-kl"],
)
def test_each_loss_and_gradient_matches(tmp_path, data, new_run, family, width, student, settings):
    model = tiny_model(family, width)
    settings = WEIGHTS | settings | {"teacher": str(save(model, tmp_path / "teacher", data))}
    run = new_run(model=student | NO_DROPOUT, distill=settings, micro_batch=3)
    run.train("phases.0.steps=5")
    trained_student = load_export(run.export())
    bridge = {
        name: torch.tensor(values, requires_grad=True)
        for name, values in run.tensors("weights").items()
        if name.startswith("bridge")
    }
    assert bool(bridge) == (width != 32)
    run.train(*KEEP_GRADIENT, "phases.0.steps=6")

    examples = examples_of_step(run, 6)
    losses = losses_in_pytorch(trained_student, model, bridge, examples, settings)
    total = sum(settings[f"{name}_weight"] * loss for name, loss in losses.items())
    total.backward()
    line = run.metrics()[-1]
    assert line["loss"] == pytest.approx(total.item(), rel=1e-4)
    for name, loss in losses.items():
        if name == "mlm" or settings[f"{name}_weight"] > 0:
            assert line[f"{name}_loss"] == pytest.approx(loss.item(), rel=1e-4), name
        else:
            assert f"{name}_loss" not in line
        assert run.metrics("eval")[-1][f"{name}_loss"] > 0
    expected = gradients_by_our_names(trained_student) | {
        n: t.grad.numpy() for n, t in bridge.items()
    }
    assert_gradients_match(run, expected)


def test_a_copy_of_the_teacher_has_no_divergence_and_nothing_to_learn(new_run, teacher):
    student = DISTILBERT | NO_DROPOUT | {"preset": "bert-base", "num_hidden_layers": 4}
    run = new_run(model=student, distill={"teacher": str(teacher), "mlm_weight": 0})
    run.train("phases.0.steps=1")
    assert run.column("kl_loss") == [0]
    assert run.column("cosine_loss")[0] == pytest.approx(0, abs=1e-6)
    assert run.column("grad_norm")[0] < 1e-5


def test_the_student_starts_from_the_chosen_layers(new_run, teacher):
    # Warm-up starts from a learning rate of zero, so the first step leaves the weights unchanged.
    first = ["phases.0.steps=1", "phases.0.warmup_steps=1"]
    theirs = load_file(teacher / "model.safetensors")
    for chosen, layers in [([], [0, 2]), (["distill.layers=[3, 1]"], [3, 1])]:
        run = new_run(f"run{len(chosen)}", model=DISTILBERT, distill={"teacher": str(teacher)})
        said = run.train(*first, *chosen).stderr
        assert f"with layers {layers[0]}, {layers[1]}" in said
        assert "newly initialized" not in said
        ours = load_file(run.export() / "model.safetensors")
        assert not any("token_type" in name or "pooler" in name for name in ours)
        copies = {"distilbert.embeddings.word_embeddings": "bert.embeddings.word_embeddings"}
        for i, layer in enumerate(layers):
            own, other = f"distilbert.transformer.layer.{i}", f"bert.encoder.layer.{layer}"
            copies[f"{own}.attention.k_lin"] = f"{other}.attention.self.key"
            copies[f"{own}.ffn.lin2"] = f"{other}.output.dense"
        for own, other in copies.items():
            assert torch.equal(ours[own + ".weight"], theirs[other + ".weight"]), own


def test_the_student_learns_from_a_teacher_that_never_changes(new_run, teacher, data):
    before = snapshot(teacher)
    job = {"teacher": str(teacher), "mlm_weight": 0, "copy_weights": False}
    run = new_run(model=DISTILBERT, distill=job, evaluation={"examples": 25, "every_steps": 5})
    run.train("phases.0.steps=80")
    first, *_, last = run.metrics("eval")
    assert last["kl_loss"] < first["kl_loss"] / 2
    assert snapshot(teacher) == before
    # If the teacher had changed in memory, the scores against the teacher on disk would differ.
    options = ["--data", data, "--examples", 25, "--precision", "fp32", "--temperature", 2]
    scores = drover_json("eval", run.dir, "--teacher", teacher, *options)
    for key in ["kl_loss", "cosine_loss", "mlm_loss"]:
        assert scores[key] == pytest.approx(last[key], rel=1e-5)


def test_the_gradient_does_not_depend_on_the_workers(new_run, teacher):
    job = {"distill": {"teacher": str(teacher)}, "objective": {"mask_smoothing": 0.7}}
    runs = [new_run(f"on{n}", model=TINY_MODEL | {"hidden_size": 24}, **job) for n in (1, 2, 3)]
    for workers, run in enumerate(runs, 1):
        run.train(*KEEP_GRADIENT, f"micro_batch={[7, 3, 1][workers - 1]}", workers=workers)
    for run in runs[1:]:
        assert run.column("examples_digest") == runs[0].column("examples_digest")
        assert gradient_error(run, runs[0]) < 1e-5


@pytest.mark.parametrize(("job", "workers"), [({}, [1, 1]), (EXACT, [3, 2])], ids=["same", "other"])
def test_a_run_resumes_bit_for_bit_without_the_original(new_run, teacher, job, workers):
    job = job | {"distill": {"teacher": str(teacher)}, "schedule": {"decay_power": 0}}
    run, unbroken = (new_run(n, model=TINY_MODEL | {"hidden_size": 24}, **job) for n in "ab")
    unbroken.train()
    run.train("phases.0.steps=3", workers=workers[0])
    shutil.rmtree(teacher)
    run.train("phases.0.steps=6", workers=workers[1])
    assert run.state_bytes() == unbroken.state_bytes()
    assert run.column("kl_loss") == unbroken.column("kl_loss")
    assert "distill.temperature is 5" in run.train("distill.temperature=5", code=2).stderr
    assert f"started with {teacher}" in run.train("distill.teacher=/other", code=2).stderr


def test_a_damaged_copy_of_the_teacher_is_replaced_only_by_the_same(new_run, teacher, data):
    run = new_run(model=DISTILBERT, distill={"teacher": str(teacher)})
    run.train("phases.0.steps=3")
    flip_last_byte(run.dir / "teacher.safetensors")
    assert "teacher.safetensors is damaged" in run.train("phases.0.steps=6", code=2).stderr
    (run.dir / "teacher.safetensors").unlink()
    flip_last_byte(teacher / "model.safetensors")
    assert "has changed since" in run.train("phases.0.steps=6", code=2).stderr
    flip_last_byte(teacher / "model.safetensors")
    run.train("phases.0.steps=6")
    assert run.saved_steps()[-1] == 6
    (run.dir / "teacher.safetensors.json").unlink()
    said = run.train("phases.0.steps=7", code=2).stderr
    assert "cannot tell that its teacher is the same" in said


def test_a_rollback_to_the_start_keeps_the_teacher_and_its_vocabulary(
    tmp_path, new_run, teacher, text
):
    run = new_run(distill={"teacher": str(teacher)})
    assert "shared weights come from the first of them" in run.train().stderr
    first = run.state_bytes()
    shutil.rmtree(teacher)
    drover("rollback", run.dir, "--to", 0, "--skip", "none")
    drover("vocab", text, "--size", 120, "--cased", "--out", tmp_path / "cased")
    drover("prepare", text, "--tokenizer", tmp_path / "cased", "--out", tmp_path / "other")
    other = run.train(f"data.path={tmp_path / 'other'}", code=2)
    assert "distill.teacher is unusable: its vocabulary does not match" in other.stderr
    run.train()
    assert run.state_bytes() == first


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["distill.teacher="], "distill.teacher is missing"),
        (["distill.teacher=/nowhere"], "/nowhere does not exist"),
        (["distill.layers=[0]"], "each of the student's 2 layers"),
        (["distill.layers=[0, 4]"], "which are 0 to 3"),
        (["distill.layers=[0, -1]"], "distill.layers.1 is -1"),
        (["distill.layers=2"], "must be a list"),
        (["distill.layers=[0, 1]", "model.num_attention_heads=4"], "num_attention_heads (2)"),
        (["distill={kl_weight: 0, mlm_weight: 0, cosine_weight: 0}"], "as are the other weights"),
        (["distill.teacher_model.hidden_size=8"], "is 32 in"),
        (["model.bridge_size=8"], "follows distill.teacher"),
        (["objective.pair_task=sop"], "must be none in distillation"),
        (["model.max_position_embeddings=99", "phases.0.length=99"], "the teacher has only 64"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_job_that_cannot_work_is_refused_before_it_starts(new_run, teacher, overrides, message):
    run = new_run(distill={"teacher": str(teacher)})
    assert message in run.train(*overrides, code=2).stderr
    assert not run.dir.exists()


def test_a_teacher_needs_the_same_vocabulary_and_its_head(tmp_path, new_run, teacher, data):
    run = new_run(distill={"teacher": str(teacher)})
    (teacher / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    assert "vocabulary does not match" in run.train(code=2).stderr
    bare = save(tiny_model("bert", head="Model"), tmp_path / "bare", data)
    assert "masked-LM head" in run.train(f"distill.teacher={bare}", code=2).stderr


def test_eval_compares_in_one_table_and_the_card_tells_the_recipe(new_run, data, tmp_path):
    trained = new_run("trained", model=TINY_MODEL | {"hidden_size": 64})
    trained.train()
    run = new_run(model=DISTILBERT, distill={"teacher": str(trained.dir)})
    run.train()
    export = run.export()

    def table(*flags):
        printed = drover(
            "eval", "trained", export.name, "--data", data, *flags, cwd=tmp_path
        ).stdout
        return [line.split() for line in printed.split("\n\n")[0].splitlines()]

    header, first, second = table("--teacher", "trained")
    assert header[:6] == ["model", "parameters", "on", "disk", "latency", "tokens/s"]
    model = transformers.AutoModelForMaskedLM.from_pretrained(export)
    assert second[:2] == [export.name, f"{model.num_parameters():,}"]
    assert (header[-2], first[-2], second[-1]) == ("kl_loss", "0.0000", "-")
    scores = drover_json("eval", export, "--data", data)
    assert scores["bytes"] == (export / "model.safetensors").stat().st_size

    # A model with a pair head is scored even on a pair task that it never trained on. A model
    # without that head gets no score.
    header, first, second = table("--pair-task", "nsp")
    assert (header[-1], second[-1]) == ("pair_accuracy", "-")
    assert 0 < float(first[-1]) < 1

    card = (export / "README.md").read_text()
    assert f"| `kl_loss` | {run.metrics('eval')[-1]['kl_loss']:.4f} |" in card
    recipe = yaml.safe_load(card.split("```yaml")[1].split("```")[0])
    assert (recipe["distill"]["teacher"], recipe["distill"]["kl_weight"]) == ("trained", 5)
    assert str(tmp_path.parent) not in card
