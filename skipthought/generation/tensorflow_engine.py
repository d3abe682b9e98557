"""The Estimator's predict mode, from a bundle alone."""

from __future__ import annotations

import itertools
import tempfile
from typing import Sequence

import numpy as np

from skipthought.estimator.decoders import Decoding
from skipthought.estimator.input_fn import predict_input_fn
from skipthought.estimator.model_fn import Params, make_estimator
from skipthought.model.member import Member
from skipthought.network.tensorflow.compat import quiet

_MAX_LOGITS = 1 << 25


def predict(
    member: Member, sources: Sequence[Sequence[int]], decoding: Decoding
) -> list[dict[str, np.ndarray]]:
    shape = member.manifest.shape
    # The graph gets rows, after the vocabulary's, for only those expanded words that are met.
    words = np.unique([*range(shape.vocab_size), *itertools.chain.from_iterable(sources)])
    _, tensors = member.with_whole_tables(words)
    sources = [np.searchsorted(words, source).tolist() for source in sources]

    # Greedy decoding keeps every step's logits; beam search keeps several copies of one step's.
    copies = 4 * decoding.beam_size if decoding.beam_size else decoding.max_length
    batch_size = int(np.clip(_MAX_LOGITS // (copies * shape.output_size), 1, 128))
    params = Params(shape, decoding=decoding, tensors=tensors)
    with quiet(), tempfile.TemporaryDirectory() as no_checkpoints:
        estimator = make_estimator(params, no_checkpoints)
        return list(estimator.predict(lambda: predict_input_fn(sources, batch_size)))
