"""The small models and the training recipes that `tools/bench quality` compares."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

LAYERS = 4
LENGTHS = [8, 16, 32, 48]
TOKENS_PER_STEP = 2048
PRESETS = {"unshared": "bert-base", "shared": "albert-base", "modernbert": "modernbert-base"}


@dataclass(frozen=True)
class Recipe:
    """How a model is trained. The defaults are the demo's first weights and lengths, with LAMB."""

    optimizer: str = "lamb"
    rate: float = 0.0035
    in_transformers: bool = False
    warmup_steps: int = 100
    beta2: float = 0.999
    weight_decay: float = 0.01
    stable_rate: bool = False  # Warm-up, stable, decay instead of a linear decay.
    # A run has six equal parts. These give a value for each.
    lengths: tuple[int, ...] = (8, 8, 16, 32, 48, 48)
    mask_probabilities: tuple[float, ...] = (0.15,) * 6
    layers: tuple[int, ...] = (LAYERS,) * 6
    batch_shares: tuple[float, ...] = (1,) * 6  # Of TOKENS_PER_STEP. A part's tokens stay the same.
    averaged: int = 1  # How many checkpoints, 2% of the run apart, make the final model.


LAMB = Recipe()
ADAMW = Recipe(optimizer="adamw", rate=0.001)
FAST = Recipe(
    optimizer="muon",
    rate=0.0021,
    warmup_steps=30,
    beta2=0.98,
    weight_decay=0.1,
    stable_rate=True,
    lengths=(8, 16, 32, 48, 48, 48),
    mask_probabilities=(0.4,) * 6,
    layers=(2, 2, 2, 2, LAYERS, LAYERS),
)
RECIPES = {"lamb": LAMB, "adamw": ADAMW, "fast": FAST}


def ablations(fast: Recipe, adamw_rate: float) -> dict[str, Recipe]:
    """Returns `fast` without each of its ingredients, and with each rejected candidate."""
    return {
        "AdamW instead of Muon": replace(
            fast, optimizer="adamw", rate=adamw_rate, warmup_steps=ADAMW.warmup_steps
        ),
        "15% masks instead of 40%": replace(fast, mask_probabilities=LAMB.mask_probabilities),
        "Four layers from the start": replace(fast, layers=LAMB.layers),
        "A linear decay instead of `wsd`": replace(fast, stable_rate=False),
        "The baseline's lengths": replace(fast, lengths=LAMB.lengths),
        "Masks falling from 40% to 15%": replace(
            fast, mask_probabilities=(0.4, 0.4, 0.4, 0.3, 0.2, 0.15)
        ),
        "Batches growing from a half": replace(fast, batch_shares=(0.5, 0.5, 1, 1, 1, 1)),
        "The mean of three checkpoints": replace(fast, averaged=3),
    }


def make_job(recipe: Recipe, model: str, data: Path, steps: int, seed: int) -> dict[str, Any]:
    """Returns a job of about `steps` times TOKENS_PER_STEP tokens, for one thread."""
    parts = zip(
        recipe.lengths, recipe.mask_probabilities, recipe.layers, recipe.batch_shares, strict=True
    )
    phases = [
        {
            "steps": round(steps / len(recipe.lengths) / share),
            "length": length,
            "global_batch": round(share * TOKENS_PER_STEP / length),
            "mask_probability": masked,
            "num_hidden_layers": layers,
        }
        for length, masked, layers, share in parts
    ]
    decay = {"style": "wsd", "decay_steps": round(0.4 * steps)}
    return {
        "model": {
            "preset": PRESETS[model],
            "embedding_size": 128,
            "hidden_size": 128,
            "num_hidden_layers": LAYERS,
            "num_attention_heads": 4,
            "max_position_embeddings": max(LENGTHS),
            "hidden_dropout_prob": 0,
            "attention_probs_dropout_prob": 0,
            "initializer": "fan_in",
            "output_bias": "unigram",
        },
        "data": {"path": str(data)},
        "objective": {"pair_task": "none", "masking": "token", "mask_probability": 0.15},
        "optimizer": {
            "name": recipe.optimizer,
            "beta2": recipe.beta2,
            "weight_decay": recipe.weight_decay,
        },
        "schedule": {"learning_rate": recipe.rate, "warmup_steps": recipe.warmup_steps}
        | (decay if recipe.stable_rate else {"style": "continuous"}),
        "phases": phases,
        "evaluation": {"examples": 0},
        "checkpoint": {"every_steps": max(1, steps // 50) if recipe.averaged > 1 else 0},
        "recovery": {"spike_steps": 0},
        "micro_batch": TOKENS_PER_STEP,
        "device": "cpu",
        "threads": 1,
        "seed": seed,
    }
