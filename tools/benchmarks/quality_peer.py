"""Pretrains with Transformers and AdamW, on the very examples of a Drover job.

Its arguments are the job as JSON, a folder with the first weights, which it replaces, and the
output of print_examples. It prints the seconds and tokens of its steps, without compilation.
"""

import json
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy
import torch
import transformers

from benchmarks.hardware import PRECISION


def make_optimizer(model: torch.nn.Module, job: dict[str, Any]) -> torch.optim.AdamW:
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in model.parameters() if weight.dim() > 1]},
        {"params": [w for w in model.parameters() if w.dim() == 1], "weight_decay": 0},
    ]
    return torch.optim.AdamW(
        groups,
        lr=job["schedule"]["learning_rate"],
        betas=(0.9, job["optimizer"]["beta2"]),
        eps=1e-6,
        weight_decay=job["optimizer"]["weight_decay"],
        fused=True,
    )


def main(job: dict[str, Any], folder: Path, examples: Path) -> None:
    torch.set_num_threads(job["threads"])
    # With heads and sequences this small, SDPA's CPU kernel is slower than plain products.
    model: Any = transformers.AutoModelForMaskedLM.from_pretrained(
        folder, attn_implementation="eager"
    )
    model.sparse_prediction = True  # ModernBERT then computes logits only at the masked tokens.
    forward: Any = torch.compile(model.train(), dynamic=False)
    optimizer = make_optimizer(model, job)
    schedule = transformers.get_linear_schedule_with_warmup(
        optimizer, job["schedule"]["warmup_steps"], sum(phase["steps"] for phase in job["phases"])
    )

    def step(ids: torch.Tensor, labels: torch.Tensor) -> float:
        inputs = {"input_ids": ids.clamp_min(0), "attention_mask": (ids >= 0).long()}
        start = time.perf_counter()
        with torch.autocast("cpu", torch.bfloat16, enabled=PRECISION == "bf16"):
            loss = forward(**inputs, labels=labels).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        return time.perf_counter() - start

    seconds, tokens = 0.0, 0
    with examples.open("rb") as file:
        for phase in job["phases"]:
            shape = (phase["global_batch"], 2, phase["length"])
            times = []
            for _ in range(phase["steps"]):
                values = numpy.fromfile(file, numpy.int32, numpy.prod(shape)).reshape(shape)
                ids, labels = torch.from_numpy(values).long().transpose(0, 1).contiguous()
                times.append(step(ids, labels))
                tokens += int((ids >= 0).sum())
            seconds += median(times) + sum(times[1:])  # A new length's first step compiles.
    model.save_pretrained(folder)
    print(json.dumps({"seconds": seconds, "tokens": tokens}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]))
