"""The same model in idiomatic PyTorch: packed sequences, real tokens only, and fused Adam."""

from __future__ import annotations

import itertools
import json
import math
import time
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence
from workload import BATCH, EMBEDDING, HIDDEN, START, VOCABULARY, Workload, peer_parser, print_rate


class Neighbours(NamedTuple):
    centres: Tensor  # the batch's rows that have this neighbour, longest neighbour first
    inputs: PackedSequence
    labels: Tensor


Batch = tuple[PackedSequence, list[Neighbours]]


def packed(sentences: list[list[int]], ordered: bool) -> PackedSequence:
    return pack_sequence(list(map(torch.tensor, sentences)), enforce_sorted=ordered)


def make_batch(work: Workload, rows: np.ndarray) -> Batch:
    sides = []
    for column in (0, 2):
        targets = list(map(work.target, rows[:, column]))
        order = sorted(
            filter(targets.__getitem__, range(len(rows))), key=lambda i: -len(targets[i])
        )
        inputs = packed([[START, *targets[i][:-1]] for i in order], ordered=True)
        labels = packed([targets[i] for i in order], ordered=True).data
        sides.append(Neighbours(torch.tensor(order), inputs, labels))
    return packed(list(map(work.source, rows[:, 1])), ordered=False), sides


class Peer(nn.Module):
    def __init__(self, embedding: np.ndarray, softmax: str) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(torch.from_numpy(embedding), freeze=False)
        self.reader = nn.GRU(EMBEDDING, HIDDEN)
        self.writers = nn.ModuleList([nn.GRU(EMBEDDING + HIDDEN, HIDDEN) for _ in range(2)])
        if softmax == "adaptive":
            self.head = nn.AdaptiveLogSoftmaxWithLoss(
                HIDDEN, VOCABULARY, [1000, 5000], head_bias=True
            )
            # Under autocast it fails, unless its logits are made floats again.
            for layer in (self.head.head, *self.head.tail):
                layer.register_forward_hook(lambda _, inputs, logits: logits.float())
        else:
            self.head = nn.Linear(HIDDEN, VOCABULARY)

    def thoughts(self, sources: PackedSequence) -> Tensor:
        _, last = self.reader(sources._replace(data=self.words(sources.data)))
        return last[0]

    def forward(self, batch: Batch) -> Tensor:
        """The loss of each token."""
        sources, sides = batch
        thoughts = self.thoughts(sources)
        outputs = []
        for writer, side in zip(self.writers, sides):
            own = thoughts[side.centres]
            repeated = torch.cat([own[:live] for live in side.inputs.batch_sizes.tolist()])
            joined = torch.cat([self.words(side.inputs.data), repeated], dim=1)
            outputs.append(writer(side.inputs._replace(data=joined), own[None])[0].data)
        states = torch.cat(outputs)
        labels = torch.cat([side.labels for side in sides])
        if isinstance(self.head, nn.Linear):
            return nn.functional.cross_entropy(self.head(states), labels, reduction="none")
        return -self.head(states.float(), labels).output


def main() -> None:
    parser = peer_parser("train", "learn")
    parser.add_argument("--softmax", choices=["full", "adaptive"], default="adaptive")
    parser.add_argument("--learning-rate", type=float, default=0.001)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--bfloat16", action="store_true", help="by autocast")
    options = parser.parse_args()
    work = options.workload
    torch.manual_seed(1)
    model = Peer(work.embedding, options.softmax)
    adam = torch.optim.Adam(model.parameters(), options.learning_rate, fused=True)

    def update(batch: Batch) -> None:
        adam.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=options.bfloat16):
            loss = model(batch).mean()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        adam.step()

    if options.job == "train":
        print_rate(
            lambda step: partial(update, make_batch(work, work.batch(step))), options.steps, BATCH
        )
    else:
        start = time.perf_counter()
        for step in itertools.count():
            done = (time.perf_counter() - start) / (60 * options.minutes)
            if done >= 1:
                break
            # A warm-up, then a cosine that ends as the time does.
            share = min(1, (step + 1) / 10) * (1 + math.cos(math.pi * done)) / 2
            adam.param_groups[0]["lr"] = options.learning_rate * share
            update(make_batch(work, work.batch(step)))
        with torch.inference_mode():
            parts = np.array_split(work.dev, math.ceil(len(work.dev) / BATCH))
            losses = torch.cat([model(make_batch(work, rows)) for rows in parts])
        print(json.dumps({"steps": step, "dev_perplexity": losses.mean().exp().item()}))


if __name__ == "__main__":
    main()
