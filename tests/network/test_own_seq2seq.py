"""Our seq2seq against the real library's, on the same weights."""

import numpy as np
import pytest

from tests import toy

if not toy.HAS_TENSORFLOW:
    pytest.skip("needs TensorFlow", allow_module_level=True)

from skipthought.estimator import decoders
from skipthought.network.network import Network
from skipthought.network.tensorflow import compat, own_seq2seq
from skipthought.network.tensorflow.compat import quiet, tf
from skipthought.network.tensorflow.ops import GraphOps, Sentences, fill_variables, variables
from skipthought.text.vocab import END

if compat.seq2seq is own_seq2seq:
    pytest.skip("needs TensorFlow 1.15, or addons", allow_module_level=True)

IDS = np.array([[4, 5, 6, 7, 2], [8, 2, 0, 0, 0], [9, 9, 2, 0, 0]], np.int32)
LENGTHS = np.array([5, 2, 3], np.int32)


def forced(decoder):
    outputs = decoder.forced_outputs(tf.constant(IDS), tf.constant(IDS > 0))
    return [outputs, *tf.gradients(tf.reduce_sum(outputs**3), list(decoder.weights.cell))]


def scheduled(decoder):
    arguments = tf.constant(IDS), tf.constant(IDS > 0), 0.5, lambda time: tf.stack([time, 7])
    outputs = decoder.scheduled_outputs(*arguments)
    return [outputs, *tf.gradients(tf.reduce_sum(outputs**3), list(decoder.weights.cell))]


def greedy(decoder):
    return decoder.predictor().greedy(8)


def beam(decoder):
    return decoder.predictor().beam(8, 4)


@pytest.mark.parametrize("decode", [forced, scheduled, greedy, beam])
@pytest.mark.parametrize("shape, end_bias", [({}, 0), ({"decoder": "lstm", "attention": True}, 3)])
def test_every_helper_and_decoder_gives_what_the_librarys_does(
    decode, shape, end_bias, monkeypatch
):
    """A bias for the end token makes the rows finish, at different steps."""
    bundle = toy.random_bundle(**shape)
    bundle.tensors["output/bias"][END] += end_bias
    results = []
    with quiet(), tf.Graph().as_default(), tf.Session() as session:
        source = variables()
        network = Network(bundle.manifest.shape, source)
        ops = GraphOps(decoders.unroll)
        for library in (compat.seq2seq, own_seq2seq):
            monkeypatch.setattr(decoders, "seq2seq", library)
            encoded = network.encode(ops, Sentences(tf.constant(IDS), tf.constant(LENGTHS)))
            results.append(decode(decoders.GraphDecoder(ops, network.decoders["next"], encoded)))
        fill_variables(session, source, bundle.tensors)
        expected, ours = session.run(results)
    for found, wanted in zip(ours, expected):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5)
