"""Compares the losses and gradients of fine-tuning with those of Transformers."""

import pytest
import transformers
from finetuning import FAMILIES, HEADS, examples_of, logits_of, one_step, with_head
from invented_tasks import write_task
from reference import assert_gradients_match, gradients_by_our_names
from saved_models import save
from torch.nn import functional


@pytest.mark.parametrize("task", HEADS)
@pytest.mark.parametrize("family", FAMILIES)
def test_each_heads_loss_and_gradients_match_transformers(tmp_path, data, family, task):
    model = with_head(family, task)
    source = save(model, tmp_path / "source", data)
    run = one_step(tmp_path, source, family, *write_task(tmp_path, task, train=6, dev=2))
    examples = examples_of(task, 6, 1, transformers.AutoTokenizer.from_pretrained(source), model)
    loss = sum(model(**inputs, **targets).loss for inputs, targets in examples) / 6
    loss.backward()
    assert run.column("loss") == [pytest.approx(loss.item(), rel=1e-5)]
    assert_gradients_match(run, gradients_by_our_names(model))


@pytest.mark.parametrize("task", HEADS)
def test_distilling_a_task_matches_the_loss_in_pytorch(tmp_path, data, task):
    student, teacher = with_head("distilbert", task), with_head("bert", task, width=24)
    source = save(student, tmp_path / "student", data)
    distill = [f"distill.teacher={save(teacher, tmp_path / 'teacher', data)}"]
    distill += ["distill.temperature=3", "distill.kl_weight=0.7", "distill.task_weight=0.2"]
    run = one_step(tmp_path, source, "distilbert", *write_task(tmp_path, task, 6, 2), *distill)

    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    ours, theirs = (examples_of(task, 6, 1, tokenizer, model) for model in [student, teacher])
    loss = 0
    for (inputs, targets), (teachers_inputs, _) in zip(ours, theirs, strict=True):
        output = student(**inputs, **targets)
        student_output, teacher_output = (
            logits_of(output),
            logits_of(teacher(**teachers_inputs)).detach(),
        )
        soft = [(x / 3).log_softmax(1) for x in [student_output, teacher_output]]
        gap = 9 * functional.kl_div(*soft, reduction="batchmean", log_target=True)
        gap = functional.mse_loss(student_output, teacher_output) if task == "stsb" else gap
        loss += (0.2 * output.loss + 0.7 * gap) / 6
    loss.backward()
    assert run.column("loss") == [pytest.approx(loss.item(), rel=1e-5)]
    assert_gradients_match(run, gradients_by_our_names(student))
