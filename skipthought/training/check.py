"""The checks that end training: do the decoders use the vector, and did training improve it?"""

from __future__ import annotations

import math

import numpy as np

from skipthought.bundle import Bundle
from skipthought.config.schema import Config
from skipthought.console import log
from skipthought.corpus.batches import dev_sample, stretch_length
from skipthought.corpus.store import Corpus
from skipthought.evaluation.api import evaluate
from skipthought.evaluation.comparison import as_text
from skipthought.inference.decoder import Decoder
from skipthought.inference.encoder import thought_vectors
from skipthought.model import Model
from skipthought.text.vocab import END


def log_checks(model: Model, corpus: Corpus, config: Config) -> None:
    (bundle,) = model._members
    if bundle.architecture.decoders:
        log.info(
            f"Dev perplexity: {bundle.provenance['dev_perplexity']:.1f} with each sentence's own "
            f"vector, {_perplexity_with_other_thoughts(bundle, corpus, config):.1f} with another's"
        )
    log.info(as_text(evaluate(model)))


def _perplexity_with_other_thoughts(bundle: Bundle, corpus: Corpus, config: Config) -> float:
    """The dev perplexity when each sentence's neighbours are decoded from another's vector."""
    max_length = config.data.max_length
    rows, documents = corpus.dev.locate(dev_sample(len(corpus.dev), stretch_length(config)))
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
