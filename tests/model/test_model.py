import numpy as np
import pytest

from skipthought import Model, UserError
from tests import toy

POOLINGS = ["last", "mean", "max"]


@pytest.mark.parametrize("encoder", ["gru", "lstm", "cnn"])
def test_a_sentence_has_the_same_vector_alone_and_among_many(encoder):
    model = Model(toy.random_bundle(encoder=encoder, bidirectional=True, pooling=POOLINGS))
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


def test_a_model_of_format_1_reads_only_the_start_of_a_very_long_line(capsys):
    long, cut = Model(toy.random_bundle(format_1=True)).encode(
        ["cat" + " " * 100_000 + "mat", "cat"]
    )
    np.testing.assert_array_equal(long, cut)
    assert "1 sentence cut" in capsys.readouterr().err


def test_split_gives_the_sentences_as_the_text_spells_them():
    text = "“Wait…” he said — twice. It was\nlate!\n\nDr. Ray’s ﬁrst. 天黑了。走吧"
    assert Model(toy.random_bundle()).split(text) == [
        "“Wait…” he said — twice.",
        "It was late!",
        "Dr. Ray’s ﬁrst.",
        "天黑了。",
        "走吧",
    ]
