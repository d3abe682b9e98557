"""The output layer, tied to the embedding while it trains (after Press and Wolf 2017).

A word's output weights are its own plus a linear map of its embedding. One step of the map then
moves every word, where the sampled softmax reaches only a few. A bundle stores the sum.
"""

from __future__ import annotations

import numpy as np

from skipthought.estimator.losses import rows_of
from skipthought.estimator.plan import Plan
from skipthought.network.decoder import OutputLayer
from skipthought.network.network import Network
from skipthought.network.tensorflow.compat import Tensor, tf

_EMBEDDING_LENGTH = 1.25  # as the map sees it, so that it learns at one pace from any word vectors


class TiedOutput:
    def __init__(self, network: Network, plan: Plan) -> None:
        decoder = network.decoders["next"]  # which shares these with any other
        self._own = decoder.output
        self._embedding = decoder.embedding
        self._map = _map(plan) if plan.method > 1 else None

    def whole(self) -> OutputLayer:
        # A gradient for every row of the embedding would make its whole update dense.
        return self._with_map(self._own, tf.stop_gradient(self._embedding))

    def rows(self, words: Tensor) -> OutputLayer:
        return self._with_map(rows_of(self._own, words), tf.gather(self._embedding, words))

    def _with_map(self, own: OutputLayer, embedded: Tensor) -> OutputLayer:
        if self._map is None:
            return own
        return own._replace(weights=own.weights + embedded @ self._map)


def _map(plan: Plan) -> Tensor:
    """[embedding size, decoder size]. It starts at zero."""
    shape = plan.architecture.embedding_size, plan.architecture.decoder_size
    length = np.sqrt(plan.decoder_embedding.var(axis=0).sum())
    scale = tf.constant_initializer(_EMBEDDING_LENGTH / max(length, 1e-6))
    with tf.variable_scope("output/tie", use_resource=True):
        matrix = tf.get_variable("map", shape, initializer=tf.zeros_initializer())
        return matrix * tf.get_variable("scale", [], initializer=scale, trainable=False)
