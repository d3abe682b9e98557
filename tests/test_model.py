import numpy as np
import pytest
from scipy.special import expit

from skipthought import Model, UserError
from skipthought.text.vocab import END
from tests import toy

POOLINGS = ["last", "mean", "max"]


def textbook_gru(weights, scope, ids):
    """The reset-after equations, one word at a time."""
    w_r, w_z, w_n = np.split(weights[f"{scope}/input"], 3, axis=1)
    b_r, b_z, b_n = np.split(weights[f"{scope}/input_bias"], 3)
    u_r, u_z, u_n = np.split(weights[f"{scope}/recurrent"], 3, axis=1)
    states = [np.zeros(len(u_r))]
    for x in weights["embedding"][ids]:
        h = states[-1]
        r, z = expit(x @ w_r + b_r + h @ u_r), expit(x @ w_z + b_z + h @ u_z)
        n = np.tanh(x @ w_n + b_n + r * (h @ u_n + weights[f"{scope}/recurrent_bias"]))
        states.append((1 - z) * n + z * h)
    return np.array(states[1:])


def test_vectors_follow_the_gru_equations():
    bundle = toy.random_bundle(bidirectional=True, pooling=POOLINGS)
    ids = [*bundle.vocabulary.ids(["the", "cat", "sat"]), END]
    forward = textbook_gru(bundle.weights, "encoder/forward", ids)
    states = np.hstack([forward, textbook_gru(bundle.weights, "encoder/backward", ids[::-1])])
    expected = np.concatenate([states[-1], states.mean(axis=0), states.max(axis=0)])
    np.testing.assert_allclose(
        Model(bundle).encode("The cat sat", thought_only=True), expected, atol=1e-5
    )


def test_a_sentence_has_the_same_vector_alone_and_among_many():
    model = Model(toy.random_bundle(bidirectional=True, pooling=POOLINGS))
    random = np.random.RandomState(0)
    texts = [" ".join(random.choice(toy.WORDS, random.randint(0, 40))) for _ in range(700)]
    alone = [model.encode(text) for text in texts[::20]]
    np.testing.assert_allclose(model.encode(iter(texts))[::20], alone, atol=1e-5)


@pytest.mark.parametrize("texts", [[], ["cat"], ["", "  ", "zebra quokka", "cat " * 5000]])
def test_any_line_gets_one_finite_vector(texts):
    model = Model(toy.random_bundle(pooling=POOLINGS))
    vectors = model.encode(texts)
    assert vectors.shape == (len(texts), model.dimension) and vectors.dtype == np.float32
    assert np.isfinite(vectors).all()


def test_a_missing_value_among_the_sentences_is_named():
    with pytest.raises(UserError, match="Item 1 is nan"):
        Model(toy.random_bundle()).encode(["cat", float("nan")])


def test_the_first_tokens_probabilities_sum_to_one():
    targets = [*toy.WORDS, "zebra", ""]  # every word, the unknown one, and the end
    scores = Model(toy.random_bundle()).score(["the cat"] * len(targets), targets)
    assert sum(np.exp(score.token_log_probs[0]) for score in scores) == pytest.approx(1, abs=1e-5)


def test_scoring_needs_a_target_for_each_source():
    with pytest.raises(UserError, match="2 sources and 1 target"):
        Model(toy.random_bundle()).score(["a", "b"], ["c"])


def test_only_the_start_of_a_very_long_line_is_read(capsys):
    long, cut = Model(toy.random_bundle()).encode(["cat" + " " * 100_000 + "mat", "cat"])
    np.testing.assert_array_equal(long, cut)
    assert "1 sentence cut" in capsys.readouterr().err
