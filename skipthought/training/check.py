"""The checks that end training: do the decoders use the vector, and did training improve it?"""

from __future__ import annotations

import itertools
import math

import numpy as np

from skipthought.bundle.contents import Bundle
from skipthought.config.schema import Config
from skipthought.console import log
from skipthought.corpus.batches import dev_sample, stretch_length
from skipthought.corpus.store import Corpus
from skipthought.evaluation.api import evaluate
from skipthought.evaluation.comparison import as_text
from skipthought.generation.decoders import target_log_probs
from skipthought.model import Model
from skipthought.text.vocab import END


def log_checks(model: Model, corpus: Corpus, config: Config) -> None:
    (bundle,) = model._members
    if bundle.architecture.decoders:
        log.info(
            f"Dev perplexity: {bundle.provenance['dev_perplexity']:.1f} with each sentence's own "
            f"vector, {_perplexity_with_other_thoughts(bundle, corpus, config):.1f} with another's"
        )
    if not corpus.targets:
        log.info(as_text(evaluate(model)))


def _perplexity_with_other_thoughts(bundle: Bundle, corpus: Corpus, config: Config) -> float:
    """The dev perplexity when each sentence's neighbours are decoded from another's vector."""
    max_length = config.data.max_length
    rows, documents = corpus.dev.locate(dev_sample(len(corpus.dev), stretch_length(config)))
    others = corpus.sentences.each(np.roll(rows, len(rows) // 2), max_length)
    first, end = corpus.dev.spans[documents].T
    log_probs: list[float] = []
    for direction in bundle.architecture.decoders:
        wanted = rows if corpus.targets else rows + (1 if direction == "next" else -1)
        present = (wanted >= first) & (wanted < end)
        sources = [ids.tolist() for ids in itertools.compress(others, present)]
        targets = [
            [*ids, END] if len(ids) <= max_length else ids[:max_length].tolist()
            for ids in corpus.decoded.sentences.each(wanted[present], max_length + 1)
        ]
        for scored in target_log_probs([bundle], direction, [sources], targets):
            log_probs += scored
    return math.exp(-np.mean(log_probs))
