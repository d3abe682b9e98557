"""The Estimator's predict mode, from a bundle alone."""

from __future__ import annotations

import itertools
import tempfile
from typing import Any, Sequence

import numpy as np

from skipthought.backends.tensorflow.compat import quiet
from skipthought.backends.tensorflow.decoding import Decoding
from skipthought.backends.tensorflow.estimators import make_estimator, predict_spec
from skipthought.backends.tensorflow.pairs import Features, source_batches
from skipthought.storage.bundle import Bundle

_MAX_LOGITS = 1 << 25


def predict(
    bundle: Bundle, sources: Sequence[Sequence[int]], decoding: Decoding
) -> list[dict[str, np.ndarray]]:
    shape = bundle.manifest.shape
    # The graph gets rows, after the vocabulary's, for only those expanded words that are met.
    words = np.unique([*range(shape.vocab_size), *itertools.chain.from_iterable(sources)])
    _, tensors = bundle.with_whole_tables(words)
    sources = [np.searchsorted(words, source).tolist() for source in sources]

    def model_fn(features: Features) -> Any:
        return predict_spec(features, shape, decoding, tensors)

    # Greedy decoding keeps every step's logits; beam search keeps several copies of one step's.
    copies = 4 * decoding.beam_size if decoding.beam_size else decoding.max_length
    batch_size = int(np.clip(_MAX_LOGITS // (copies * shape.output_size), 1, 128))
    with quiet(), tempfile.TemporaryDirectory() as no_checkpoints:
        estimator = make_estimator(model_fn, no_checkpoints)
        return list(estimator.predict(lambda: source_batches(sources, batch_size)))
