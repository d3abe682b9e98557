"""Writes a prepared run's sentences and batches for the peers, and counts their arithmetic."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import numpy as np
from peers.workload import BATCH, EMBEDDING, HIDDEN, MAX_LENGTH, VOCABULARY

from skipthought.config.schema import TrainConfig
from skipthought.corpus.batches import dev_sample, training_batch
from skipthought.corpus.store import Corpus, Split
from skipthought.model.storage.run import Run
from skipthought.training.settings import saved_config
from skipthought.training.trainer import prepared_plan

STEPS = 3000


def with_neighbours(split: Split, numbers: np.ndarray) -> np.ndarray:
    centres, documents = split.locate(numbers)
    rows = centres[:, None] + [-1, 0, 1]
    spans = split.spans[documents]
    return np.where((rows >= spans[:, :1]) & (rows < spans[:, 1:]), rows, -1)


def flops_per_sentence(corpus: Corpus, rows: np.ndarray, output_words: int) -> float:
    """The matrix products that this project does for a batch, forward and backward."""
    total = 0
    for column, sentences in enumerate(rows.T):
        sentences = sentences[sentences >= 0]
        ids = corpus.sentences.read(sentences, MAX_LENGTH)
        tokens = len(ids) + len(sentences)
        total += 3 * HIDDEN * (tokens * HIDDEN + len(np.unique(ids)) * EMBEDDING)
        if column != 1:
            total += HIDDEN * (tokens * output_words + len(sentences) * 4 * HIDDEN)
    return 6 * total / len(rows)


def main(run: Path, work: Path) -> None:
    plan = prepared_plan(Run(run), saved_config(Run(run)))
    corpus = plan.corpus
    embeddings = plan.embeddings
    batches = [training_batch(len(corpus.train), BATCH, 1, step) for step in range(STEPS)]
    train = with_neighbours(corpus.train, np.concatenate(batches))
    np.savez(
        work / "workload.npz",
        tokens=corpus.sentences.tokens.astype(np.uint16),
        offsets=corpus.sentences.offsets,
        train=train,
        dev=with_neighbours(corpus.dev, dev_sample(len(corpus.dev))),
        embedding=embeddings["embedding"],
    )
    outputs = {"sampled": TrainConfig().sampled_words, "full": VOCABULARY}
    flops = {
        name: np.mean(
            [flops_per_sentence(corpus, batch, words) for batch in np.split(train, STEPS)[:20]]
        )
        for name, words in outputs.items()
    }
    print(json.dumps(flops))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
