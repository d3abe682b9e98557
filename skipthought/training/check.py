"""The check that ends training: do the decoders use the thought vector at all?"""

from __future__ import annotations

import math

import numpy as np

from skipthought.bundle import Bundle
from skipthought.corpus.batches import dev_sample
from skipthought.corpus.store import Corpus
from skipthought.inference.decoder import Decoder
from skipthought.inference.encoder import thought_vectors
from skipthought.text.vocab import END


def perplexity_with_other_thoughts(bundle: Bundle, corpus: Corpus, max_length: int) -> float:
    """The dev perplexity when each sentence's neighbours are decoded from another's vector."""
    rows, documents = corpus.dev.locate(dev_sample(len(corpus.dev)))
    others = corpus.sentences.each(np.roll(rows, len(rows) // 2), max_length)
    thoughts = thought_vectors(
        bundle.architecture, bundle.weights, [ids.tolist() for ids in others]
    )
    first, end = corpus.dev.spans[documents].T
    log_probs: list[float] = []
    for direction in bundle.architecture.decoders:
        neighbours = rows + (1 if direction == "next" else -1)
        present = (neighbours >= first) & (neighbours < end)
        targets = [
            [*ids, END] if len(ids) <= max_length else ids[:max_length].tolist()
            for ids in corpus.sentences.each(neighbours[present], max_length + 1)
        ]
        decoder = Decoder(bundle.architecture, bundle.weights, direction)
        for scored in decoder.log_probs(thoughts[present], targets):
            log_probs += scored
    return math.exp(-np.mean(log_probs))
