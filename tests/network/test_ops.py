"""The ops of a transformer on every back end, against equations written one head at a time."""

from functools import partial

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from skipthought import ExportError, UserError
from skipthought.base.devices import to_cpu
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.arrays.packing import Packed
from skipthought.network.cells import Lstm
from skipthought.network.ops import Table
from skipthought.network.weights import declared_weights, stored_source, take_linear, take_norm
from tests import strict_cupy, toy

SENTENCES = [[3, 1], [2, 4, 4, 5, 6, 1], [1], [6, 2, 1]]
IDS = np.array([row + [0] * (6 - len(row)) for row in SENTENCES], np.int32)
LENGTHS = np.array(list(map(len, SENTENCES)), np.int32)
HEADS = 2
POOLINGS = ["first", "last", "mean", "max"]


def take_block(source):
    return (
        source.take("words", (7, 5)),
        source.take("positions", (4, 6)),
        take_linear(source, "in", 5, 6),
        take_linear(source, "joined", 6, 18),
        take_norm(source, "norm", 6),
        take_linear(source, "wide", 6, 9),
        take_linear(source, "out", 9, 6),
    )


RANDOM = np.random.RandomState(0)
WEIGHTS = {
    name: RANDOM.randn(*spec.shape).astype("f4")
    for name, spec in declared_weights(take_block).items()
}


def block(ops, source, sentences, heads=HEADS, activation="gelu"):
    words, positions, first, joined, layer_norm, wide, out = take_block(source)
    x = ops.add_positions(
        positions, ops.linear(first, ops.look_up(Table(words), sentences), "tanh")
    )
    x = ops.layer_norm(layer_norm, ops.add_tokens([x, ops.attend(ops.linear(joined, x), heads)]))
    x = ops.add_tokens([x, ops.linear(out, ops.linear(wide, x, activation), "relu")])
    return ops.pool([(x, kind) for kind in POOLINGS])


def textbook(weights):
    def linear(name, x):
        return x @ weights[f"{name}/weights"] + weights[f"{name}/bias"]

    vectors = []
    for ids in SENTENCES:
        positions = weights["positions"][[min(at, 3) for at in range(len(ids))]]
        x = np.tanh(linear("in", weights["words"][ids].astype(float))) + positions
        q, k, v = (np.split(part, HEADS, 1) for part in np.split(linear("joined", x), 3, 1))
        x += np.hstack([softmax(q[h] @ k[h].T / 3**0.5, axis=1) @ v[h] for h in range(HEADS)])
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        x = x * weights["norm/weights"] + weights["norm/bias"]
        wide = linear("wide", x)
        x += linear("out", wide * norm.cdf(wide)).clip(min=0)
        vectors.append(np.hstack([x[0], x[-1], x.mean(0), x.max(0)]))
    return np.array(vectors)


def on_arrays(model, ops=None):
    ops = ops or ArrayOps()
    return to_cpu(model(ops, stored_source(WEIGHTS, ops.xp.asarray), Packed.of(SENTENCES)))


def on_compiled(model):
    from skipthought.network.arrays.compiled import CompiledOps

    return on_arrays(model, CompiledOps({}, 3, False))


def on_onnx(model):
    from skipthought.network.onnx import Graph, OnnxOps, OnnxTokens, compile_graph

    op = Graph()
    sentences = OnnxTokens(op("Identity", IDS.T), op("Identity", LENGTHS))
    result = model(OnnxOps(op), stored_source(WEIGHTS), sentences)
    return compile_graph(op, {}, result, ["sentences", "size"])()


def on_tensorflow(model, with_gradients=False, is_fast=False):
    if not toy.HAS_TENSORFLOW:
        pytest.skip("needs TensorFlow")
    from skipthought.estimator.decoders import unroll
    from skipthought.network.tensorflow import kernel
    from skipthought.network.tensorflow.compat import quiet, tf
    from skipthought.network.tensorflow.ops import GraphOps, Sentences
    from skipthought.network.tensorflow.precision import FLOAT32

    with quiet(), tf.Graph().as_default(), tf.Session() as session:
        source = stored_source(WEIGHTS, tf.constant)
        ops = GraphOps(partial(kernel.unroll, matmul=FLOAT32) if is_fast else unroll)
        result = model(ops, source, Sentences(tf.constant(IDS), tf.constant(LENGTHS)))
        if with_gradients:
            gradients = tf.gradients(tf.reduce_sum(result), list(source.taken.values()))
            result = dict(zip(source.taken, map(tf.convert_to_tensor, gradients)))
        return session.run(result)


@pytest.mark.parametrize("run", [on_arrays, on_compiled, on_onnx, on_tensorflow])
def test_a_transformers_block_follows_the_textbook_equations(run):
    np.testing.assert_allclose(run(block), textbook(WEIGHTS), atol=5e-5)
    with pytest.raises(UserError, match="activation cannot be 'elu'"):
        run(partial(block, activation="elu"))
    with pytest.raises(UserError, match="multiple of 4"):
        run(partial(block, heads=4))


def test_a_gpu_attends_in_blocks_of_sentences(monkeypatch):
    monkeypatch.setattr("skipthought.network.arrays.ops._MOST_SCORES", 150)
    vectors = on_arrays(block, ArrayOps(strict_cupy.install(monkeypatch)))
    np.testing.assert_allclose(vectors, textbook(WEIGHTS), atol=5e-5)


def test_each_weights_gradient_is_the_slope_of_the_textbook_equations():
    for name, gradient in on_tensorflow(block, with_gradients=True).items():
        step = 1e-6 * np.random.RandomState(1).randn(*gradient.shape)
        up, down = (textbook({**WEIGHTS, name: WEIGHTS[name] + s}).sum() for s in (step, -step))
        assert (gradient * step).sum() == pytest.approx((up - down) / 2, rel=1e-2), name


class Elman(Lstm):
    """It has the fields of an LSTM, and other equations."""

    state_parts = 1

    def step(self, math, inputs, recurrent, state):
        return (math.tanh(inputs + recurrent),), ()


def elman(ops, source, sentences):
    words, _, first, *_ = take_block(source)
    cell = Elman(first.weights, first.bias, source.take("out/weights", (9, 6))[:6])
    return ops.pool([(ops.recur(cell, ops.look_up(Table(words), sentences)), "last")])


def test_a_third_kind_of_cell_runs_by_its_own_equations_or_is_refused():
    expected = np.zeros((len(SENTENCES), 6))
    for state, ids in zip(expected, SENTENCES):
        for word in WEIGHTS["words"][ids]:
            given = word @ WEIGHTS["in/weights"] + WEIGHTS["in/bias"]
            state[:] = np.tanh(given + state @ WEIGHTS["out/weights"][:6])
    for run in (on_arrays, on_compiled, on_tensorflow):
        np.testing.assert_allclose(run(elman), expected, atol=5e-5)
    with pytest.raises(ExportError, match="the cell Elman"):
        on_onnx(elman)
    with pytest.raises(UserError, match="the cell Elman"):
        on_tensorflow(elman, is_fast=True)
