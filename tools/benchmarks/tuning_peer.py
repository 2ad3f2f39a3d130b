"""Fine-tunes with Transformers or sentence-transformers, as the peer of `drover finetune`.

It takes Settings as JSON, and writes the model and results.json to the output folder. With
`trial`, it only times a few steps, and prints the fastest precision and attention as JSON.
"""

import abc
import json
import math
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
import transformers

from benchmarks.hardware import THREADS
from benchmarks.labelled_files import read_conll, read_glue, read_go_emotions
from benchmarks.tuning_settings import BATCH, LENGTH, WARM_UP, Settings

IGNORED = -100  # Transformers' losses skip the tokens with this label.
TRIAL_STEPS = 6


class Learner(abc.ABC):
    """A model together with one task's training and dev examples."""

    model: Any
    train_count: int

    @abc.abstractmethod
    def loss(self, rows: list[int]) -> Any:
        """Returns the mean loss of those training examples."""

    @abc.abstractmethod
    def score(self) -> dict[str, float]:
        """Returns the scores on the dev set, under the names that Drover gives them."""

    def use_attention(self, name: str) -> None:
        self.model.set_attn_implementation(name)

    def save(self, out: Path) -> None:
        self.model.save_pretrained(str(out))


class HeadLearner(Learner):
    """A Transformers model with a task's head. Each batch is padded to its longest example."""

    def __init__(self, name: str) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    def encode(self, texts: list[Any], **options: bool) -> Any:
        return self.tokenizer(texts, truncation=True, max_length=LENGTH, **options)

    def batch(self, encoded: Any, rows: list[int]) -> dict[str, torch.Tensor]:
        ids = pad([encoded["input_ids"][row] for row in rows], self.tokenizer.pad_token_id)
        mask = pad([encoded["attention_mask"][row] for row in rows], 0)
        return {"input_ids": ids, "attention_mask": mask}

    def logits(self, encoded: Any) -> list[torch.Tensor]:
        """Returns each example's logits, computed in batches of similar length."""
        lengths = [len(ids) for ids in encoded["input_ids"]]
        found: dict[int, torch.Tensor] = {}
        for rows in in_batches(sorted(range(len(lengths)), key=lengths.__getitem__)):
            found.update(zip(rows, self.model(**self.batch(encoded, rows)).logits, strict=True))
        return [found[row] for row in range(len(lengths))]

    def save(self, out: Path) -> None:
        super().save(out)
        self.tokenizer.save_pretrained(out)


class Tokens(HeadLearner):
    """Tags words. A word's label is on its first token."""

    def __init__(self, name: str, train: Path, dev: Path) -> None:
        super().__init__(name)
        words, tags = read_conll(train)
        self.dev_words, self.dev_tags = read_conll(dev)
        self.names = sorted({tag for sentence in tags for tag in sentence})
        self.train, self.train_count = self.encode(words, is_split_into_words=True), len(words)
        self.labels = [[IGNORED] * len(ids) for ids in self.train["input_ids"]]
        for row, labels in enumerate(self.labels):
            for word, token in first_tokens(self.train, row).items():
                labels[token] = self.names.index(tags[row][word])
        self.model = transformers.AutoModelForTokenClassification.from_pretrained(
            name, id2label=dict(enumerate(self.names))
        )

    def loss(self, rows: list[int]) -> Any:
        labels = pad([self.labels[row] for row in rows], IGNORED)
        return self.model(**self.batch(self.train, rows), labels=labels).loss

    def score(self) -> dict[str, float]:
        from seqeval import metrics

        dev = self.encode(self.dev_words, is_split_into_words=True)
        # A word without a token, such as a lone zero-width space, stays outside every entity.
        predicted = [["O"] * len(words) for words in self.dev_words]
        for row, logits in enumerate(self.logits(dev)):
            best = logits.argmax(1).tolist()
            for word, token in first_tokens(dev, row).items():
                predicted[row][word] = self.names[best[token]]
        return {
            name: float(getattr(metrics, f"{name}_score")(self.dev_tags, predicted))
            for name in ["precision", "recall", "f1"]
        }


class MultiLabel(HeadLearner):
    """Gives a text every label whose probability is over 0.5."""

    def __init__(self, name: str, train: Path, dev: Path) -> None:
        super().__init__(name)
        texts, labels = read_go_emotions(train)
        self.dev_texts, dev_labels = read_go_emotions(dev)
        classes = range(1 + max(map(max, labels)))
        self.labels, self.dev_labels = (
            torch.tensor([[float(label in given) for label in classes] for given in rows])
            for rows in [labels, dev_labels]
        )
        self.train, self.train_count = self.encode(texts), len(texts)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            name,
            num_labels=len(classes),
            problem_type="multi_label_classification",
        )

    def loss(self, rows: list[int]) -> Any:
        return self.model(**self.batch(self.train, rows), labels=self.labels[rows]).loss

    def score(self) -> dict[str, float]:
        from sklearn.metrics import f1_score

        predicted = torch.stack(self.logits(self.encode(self.dev_texts))) > 0
        return {
            f"{mean}_f1": float(f1_score(self.dev_labels, predicted, average=mean))
            for mean in ["micro", "macro"]
        }


class Embed(Learner):
    """Trains a sentence-transformers model so that cosines rank pairs as their scores do."""

    def __init__(self, name: str, train: Path, dev: Path) -> None:
        # Each task imports its own packages, so that its time includes no other task's imports.
        from sentence_transformers import SentenceTransformer
        from sentence_transformers.sentence_transformer.losses import CoSENTLoss

        self.train, self.dev = read_glue(train), read_glue(dev)
        self.train_count = len(self.train)
        self.model = SentenceTransformer(name, device="cpu")
        self.cosent = CoSENTLoss(self.model, scale=20)

    def loss(self, rows: list[int]) -> Any:
        pairs = [self.train[row] for row in rows]
        features = [
            self.model.preprocess([pair[column] for pair in pairs])
            for column in ["sentence1", "sentence2"]
        ]
        return self.cosent(features, torch.tensor([float(pair["score"]) for pair in pairs]))

    def score(self) -> dict[str, float]:
        from scipy.stats import spearmanr

        first, second = (
            self.model.encode([pair[column] for pair in self.dev], convert_to_tensor=True)
            for column in ["sentence1", "sentence2"]
        )
        cosines = torch.cosine_similarity(first.float(), second.float())
        scores = [float(pair["score"]) for pair in self.dev]
        return {"spearman": float(spearmanr(cosines, scores).statistic)}

    def use_attention(self, name: str) -> None:
        self.model.transformers_model.set_attn_implementation(name)

    def save(self, out: Path) -> None:
        self.model.save(str(out), create_model_card=False)


def pad(rows: list[list[int]], value: int) -> torch.Tensor:
    longest = max(map(len, rows))
    return torch.tensor([row + [value] * (longest - len(row)) for row in rows])


def in_batches(rows: list[int]) -> Iterator[list[int]]:
    return (rows[first : first + BATCH] for first in range(0, len(rows), BATCH))


def first_tokens(encoded: Any, row: int) -> dict[int, int]:
    """Maps the index of each word that has tokens to the position of its first token."""
    tokens = reversed(list(enumerate(encoded.word_ids(row))))
    return {word: token for token, word in tokens if word is not None}


def autocast(precision: str) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16")


def make_optimizer(model: torch.nn.Module, rate: float) -> torch.optim.AdamW:
    """Returns fused AdamW, without weight decay on biases and norms."""
    weights = list(model.parameters())
    groups = [
        {"params": [weight for weight in weights if weight.dim() > 1], "weight_decay": 0.01},
        {"params": [weight for weight in weights if weight.dim() == 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, rate, betas=(0.9, 0.999), eps=1e-6, fused=True)


def take_step(learner: Learner, optimizer: Any, rows: list[int], precision: str) -> None:
    with autocast(precision):
        loss = learner.loss(rows)
    loss.backward()
    torch.nn.utils.clip_grad_norm_(learner.model.parameters(), 1.0, foreach=True)
    optimizer.step()
    optimizer.zero_grad()


def choose_fastest(learner: Learner, rate: float) -> dict[str, str]:
    """Returns the faster precision, and then the faster attention in that precision.

    With dropout, SDPA has no fused kernel on a CPU, so eager attention can be the faster one.
    """
    optimizer = make_optimizer(learner.model, rate)
    batches = list(in_batches(torch.randperm(learner.train_count).tolist()))[:TRIAL_STEPS]

    @cache
    def seconds(precision: str, attention: str) -> float:
        learner.use_attention(attention)
        # The first of each batch's times includes making the kernels for its shape.
        steps = [partial(take_step, learner, optimizer, rows, precision) for rows in batches]
        return sum(min(timeit.repeat(step, repeat=2, number=1)) for step in steps)

    precision = min(["fp32", "bf16"], key=lambda choice: seconds(choice, "sdpa"))
    attention = min(["sdpa", "eager"], key=lambda choice: seconds(precision, choice))
    return {"precision": precision, "attention": attention}


def train(learner: Learner, settings: Settings) -> None:
    steps = settings.epochs * math.ceil(learner.train_count / BATCH)
    optimizer = make_optimizer(learner.model, settings.rate)
    warm_up_steps = math.ceil(WARM_UP * steps)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, warm_up_steps, steps)
    for _ in range(settings.epochs):
        for rows in in_batches(torch.randperm(learner.train_count).tolist()):
            take_step(learner, optimizer, rows, settings.precision)
            schedule.step()


def main(settings: Settings) -> None:
    torch.manual_seed(settings.seed)
    torch.set_num_threads(THREADS)
    learners: dict[str, Callable[[str, Path, Path], Learner]] = {
        "tokens": Tokens,
        "multilabel": MultiLabel,
        "embed": Embed,
    }
    learner = learners[settings.task](settings.model, Path(settings.train), Path(settings.dev))
    learner.model.train()
    if settings.trial:
        print(json.dumps(choose_fastest(learner, settings.rate)))
        return
    learner.use_attention(settings.attention)
    train(learner, settings)
    learner.use_attention("sdpa")
    learner.model.eval()
    with torch.no_grad(), autocast(settings.precision):
        scores = learner.score()
    learner.save(Path(settings.out))
    Path(settings.out, "results.json").write_text(json.dumps(scores))


if __name__ == "__main__":
    main(Settings(**json.loads(sys.argv[1])))
