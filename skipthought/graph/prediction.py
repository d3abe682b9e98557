"""The Estimator's predict mode, from a bundle alone."""

from __future__ import annotations

import tempfile
from typing import Any, Sequence

import numpy as np

from skipthought.bundle.contents import Bundle
from skipthought.graph import inputs, modes
from skipthought.graph.compat import quiet
from skipthought.graph.decoding import Decoding
from skipthought.graph.network import Network
from skipthought.inference.packing import Packed
from skipthought.inference.words import word_rows

_MAX_LOGITS = 1 << 25


def predict(
    bundle: Bundle, sources: Sequence[Sequence[int]], decoding: Decoding
) -> list[dict[str, np.ndarray]]:
    # The graph gets rows, after the vocabulary's, for only those expanded words that are met.
    words = np.union1d(np.arange(bundle.architecture.vocab_size), Packed(sources).words)
    weights = {**bundle.weights, "embedding": word_rows(bundle.weights, "embedding", words)}
    sources = [np.searchsorted(words, source).tolist() for source in sources]

    def model_fn(features: inputs.Features) -> Any:
        network = Network(bundle.architecture, embedding_rows=len(words))
        return modes.predict_spec(features, network, decoding, lambda: weights)

    # Greedy decoding keeps every step's logits; beam search keeps several copies of one step's.
    copies = 4 * decoding.beam_size if decoding.beam_size else decoding.max_length
    batch_size = int(np.clip(_MAX_LOGITS // (copies * bundle.architecture.output_size), 1, 128))
    with quiet(), tempfile.TemporaryDirectory() as no_checkpoints:
        estimator = modes.make_estimator(model_fn, no_checkpoints)
        return list(estimator.predict(lambda: inputs.source_input(sources, batch_size)))
