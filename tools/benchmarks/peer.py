"""The other side of the comparison: Transformers on PyTorch. Prints each step's seconds."""

import json
import sys
import time
from typing import Any

import torch
import transformers


class Lamb:
    """Drover's default LAMB, in PyTorch's multi-tensor operations."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.weights: list[torch.Tensor] = list(model.parameters())
        self.first = [torch.zeros_like(weight) for weight in self.weights]
        self.second = [torch.zeros_like(weight) for weight in self.weights]
        self.updates = 0

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self.updates += 1
        torch.nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=True)
        gradients = [weight.grad for weight in self.weights if weight.grad is not None]
        torch._foreach_lerp_(self.first, gradients, 0.1)
        torch._foreach_mul_(self.second, 0.999)
        torch._foreach_addcmul_(self.second, gradients, gradients, 0.001)
        for weight, first, second, scratch in zip(
            self.weights, self.first, self.second, gradients, strict=True
        ):
            torch.div(second, 1 - 0.999**self.updates, out=scratch).sqrt_().add_(1e-6)
            direction = torch.div(first, scratch, out=scratch).div_(1 - 0.9**self.updates)
            ratio = 1.0
            if weight.dim() > 1:
                direction.add_(weight, alpha=0.01)
                ratio = float(weight.norm() / direction.norm())
            weight.sub_(direction, alpha=rate * ratio)
            weight.grad = None


def random_batch(config: Any, batch: int, length: int) -> dict[str, torch.Tensor]:
    """Full-length sequences need no attention mask, which leaves SDPA on its fastest path."""
    ids = torch.randint(5, config.vocab_size, (batch, length))
    targets = torch.rand(batch, length).topk(round(0.15 * length)).indices
    pair_label = "sentence_order_label" if config.model_type == "albert" else "next_sentence_label"
    return {
        "input_ids": ids,
        "token_type_ids": (torch.arange(length) >= length // 2).long().repeat(batch, 1),
        "labels": torch.full_like(ids, -100).scatter_(1, targets, ids.gather(1, targets)),
        pair_label: torch.randint(2, (batch,)),
    }


def main(settings: dict[str, Any]) -> None:
    torch.manual_seed(1)
    torch.set_num_threads(settings["threads"])
    config = transformers.AutoConfig.from_pretrained(settings["config"])
    config.classifier_dropout_prob = 0.0  # Drover has no dropout before the pair classifier.
    model_class: Any = transformers.AutoModelForPreTraining
    model = model_class.from_config(config, attn_implementation="sdpa").train()
    forward = torch.compile(model) if settings["compiled"] else model
    optimizer = Lamb(model)

    seconds = []
    for _ in range(settings["steps"]):
        inputs = random_batch(config, settings["batch"], settings["length"])
        start = time.perf_counter()
        with torch.autocast("cpu", torch.bfloat16, enabled=settings["bf16"]):
            loss = forward(**inputs).loss
        loss.backward()
        optimizer.step(1e-4)
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
