"""Each encoder against its textbook equations, written here one word at a time."""

import numpy as np
import pytest
from scipy.special import expit

from skipthought.model.member import Member
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.arrays.packing import pack_sentences
from skipthought.text.vocab import END
from tests import toy

TEXTS = ["the cat sat on a mat .", "cat", ""]


def textbook_gru(weights, scope, inputs):
    w_r, w_z, w_n = np.split(weights[f"{scope}/input"], 3, axis=1)
    b_r, b_z, b_n = np.split(weights[f"{scope}/input_bias"], 3)
    u_r, u_z, u_n = np.split(weights[f"{scope}/recurrent"], 3, axis=1)
    h = np.zeros(len(u_r))
    for x in inputs:
        r = expit(x @ w_r + b_r + h @ u_r)
        z = expit(x @ w_z + b_z + h @ u_z)
        n = np.tanh(x @ w_n + b_n + r * (h @ u_n + weights[f"{scope}/recurrent_bias"]))
        h = (1 - z) * n + z * h
        yield h


def textbook_lstm(weights, scope, inputs):
    w, b, u = (weights[f"{scope}/{name}"] for name in ("input", "input_bias", "recurrent"))
    h = c = np.zeros(len(u))
    for x in inputs:
        i, f, g, o = np.split(x @ w + b + h @ u, 4)
        c = expit(f) * c + expit(i) * np.tanh(g)
        h = expit(o) * np.tanh(c)
        yield h


def textbook_layer(encoder, weights, scope, inputs):
    """The states [tokens, size], and the state after reading the whole sentence."""
    if encoder == "cnn":
        columns = []
        for width in (3, 4, 5):
            kernel, bias = (weights[f"{scope}/width{width}/{name}"] for name in ("kernel", "bias"))
            padded = np.pad(inputs, [(width - 1, 0), (0, 0)])
            windows = [padded[start : start + width] for start in range(len(inputs))]
            columns.append(np.tanh(np.einsum("twi,wio->to", windows, kernel) + bias))
        return np.hstack(columns), np.hstack(columns)[-1]
    cell = {"gru": textbook_gru, "lstm": textbook_lstm}[encoder]
    forward = list(cell(weights, f"{scope}/forward", inputs))
    backward = list(cell(weights, f"{scope}/backward", inputs[::-1]))
    return np.hstack([forward, backward[::-1]]), np.hstack([forward[-1], backward[-1]])


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("encoder", ["gru", "lstm", "cnn"])
def test_thought_vectors_follow_the_textbook_equations(encoder, layers):
    shape = {"bidirectional": True, "pooling": toy.EVERY_POOLING}
    bundle = toy.random_bundle(encoder=encoder, layers=layers, **shape)
    expected = []
    for text in TEXTS:
        states = bundle.tensors["embedding"][[*bundle.lexicon.vocabulary.ids(text.split()), END]]
        for scope in ["encoder", "encoder/layer2", "encoder/layer3"][:layers]:
            states, last = textbook_layer(encoder, bundle.tensors, scope, states)
        expected.append(np.concatenate([states.max(axis=0), last, states.mean(axis=0)]))
    thoughts = Member(bundle).network.encode(
        ArrayOps(), pack_sentences(bundle.lexicon.sentence_ids(TEXTS))
    )
    np.testing.assert_allclose(thoughts.thought, expected, atol=1e-5)


def test_a_cnn_pools_by_the_maximum_unless_told_otherwise():
    cnn = {"data.corpus": "-", "model.encoder": "cnn"}
    assert toy.config_of(cnn).model.pooling == ["max"]
    assert toy.config_of({**cnn, "model.pooling": "mean"}).model.pooling == ["mean"]
