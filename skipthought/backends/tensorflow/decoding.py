"""Greedy and beam decoding in the graph, by GreedyEmbeddingHelper and BeamSearchDecoder."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

import numpy as np

from skipthought.backends.tensorflow.cells import CellLayer
from skipthought.backends.tensorflow.compat import Tensor, beam_decoded, greedy_decoded, seq2seq, tf
from skipthought.backends.tensorflow.decoder import GraphDecoder
from skipthought.backends.tensorflow.ops import GraphOps
from skipthought.backends.tensorflow.softmax import logits
from skipthought.modeling.architecture import Direction
from skipthought.modeling.decoder import IMPOSSIBLE
from skipthought.modeling.network import Encoded, Network
from skipthought.text.vocab import END, START


class Decoding(NamedTuple):
    directions: Sequence[Direction]
    max_length: int
    beam_size: int | None = None  # greedy without one


def decode(network: Network, source: Encoded, decoding: Decoding) -> dict[str, Tensor]:
    """Each direction's ids and their log-probabilities: [batch, hypotheses, time], best first."""
    predictions, start = {}, tf.fill([tf.shape(source.thought)[0]], START)
    for direction in decoding.directions:
        decoder = GraphDecoder(GraphOps(), network.decoders[direction], source)
        ids, log_probs = _search(decoder, start, decoding)
        predictions.update({f"{direction}_ids": ids, f"{direction}_log_probs": log_probs})
    return predictions


def _search(decoder: GraphDecoder, start: Tensor, decoding: Decoding) -> tuple[Tensor, Tensor]:
    output, max_length, width = decoder.weights.output, decoding.max_length, decoding.beam_size
    cell = CellLayer(
        decoder.weights.cell,
        project=lambda states: logits(output, decoder.step_outputs(states)),
        outputs=int(output.bias.shape[0]),
    )
    state = cell.state_from(*decoder.start)
    if width is None:
        steps = greedy_decoded(cell, decoder.embed, start, END, state, max_length)
        log_probs = tf.reduce_max(tf.nn.log_softmax(steps.rnn_output), axis=2)
        return steps.sample_id[:, None], log_probs[:, None]
    state = seq2seq.tile_batch(state, width)
    steps = beam_decoded(cell, decoder.embed, start, END, state, max_length, width)
    ids, totals = _trace_back(steps.predicted_ids, steps.scores, steps.parent_ids)
    return ids, totals - tf.pad(totals, [[0, 0], [0, 0], [1, 0]])[:, :, :-1]


def _trace_back(ids: Tensor, totals: Tensor, parents: Tensor) -> tuple[Tensor, Tensor]:
    """Follow each final beam through its parents: [batch, time, beam] to [batch, beam, time]."""

    def earlier(later: tuple[Tensor, ...], step: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(tf.gather(values, later[2], batch_dims=1) for values in step)

    steps = tuple(tf.transpose(values, [1, 0, 2]) for values in (ids, totals, parents))
    own_beam = tf.zeros_like(parents[:, 0]) + tf.range(tf.shape(parents)[2])
    ids, totals, _ = tf.scan(earlier, steps, (ids[:, 0], totals[:, 0], own_beam), reverse=True)
    return tf.transpose(ids, [1, 2, 0]), tf.transpose(totals, [1, 2, 0])


def read_hypotheses(
    prediction: Mapping[str, np.ndarray], direction: Direction
) -> list[tuple[list[int], list[float]]]:
    """One input's hypotheses, each up to and with its </s> if it has one."""
    hypotheses = []
    for ids, log_probs in zip(prediction[f"{direction}_ids"], prediction[f"{direction}_log_probs"]):
        length = ids.tolist().index(END) + 1 if END in ids else len(ids)
        # A beam wider than the choices is filled with impossible ones.
        if (log_probs[:length] > IMPOSSIBLE / 2).all():
            hypotheses.append((ids[:length].tolist(), log_probs[:length].tolist()))
    return hypotheses
