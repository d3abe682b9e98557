import itertools
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax
from sklearn.preprocessing import normalize

from skipthought.estimator.input_fn import train_input_fn
from skipthought.training.trainer import prepared_plan
from tests import toy

if not toy.HAS_TENSORFLOW:
    pytest.skip("needs TensorFlow", allow_module_level=True)

import skipthought
from skipthought import Model
from skipthought.estimator import losses, optimizer
from skipthought.estimator.decoders import Decoding
from skipthought.estimator.objectives import TEMPERATURE, Contrastive
from skipthought.generation.generator import predict
from skipthought.model.member import Member
from skipthought.model.storage.run import LATEST_METHOD, Run
from skipthought.network.decoder import OutputLayer
from skipthought.network.tensorflow.compat import quiet, tf


@pytest.fixture
def session():
    with quiet(), tf.Graph().as_default(), tf.Session() as session:
        yield session


def output_layer(bundle):
    return OutputLayer(*map(tf.constant, Member(bundle).network.decoders["next"].output))


def small_plan(tmp_path, text, settings):
    (tmp_path / "in.txt").write_text(text)
    file = str(tmp_path / "in.txt")
    data = {"data.corpus": file, "data.dev": file, "data.format": "sentences"}
    settings = {**data, "embedding.init": "random", "embedding.size": 5, **settings}
    skipthought.prepare(settings, tmp_path / "run")
    return prepared_plan(Run(tmp_path / "run"), toy.config_of(settings))


def first_batch(dataset):
    return tf.data.make_one_shot_iterator(dataset).get_next()


@pytest.mark.parametrize(
    "asked, last, expected", [(1000, 900, [400]), (1000, 1100, [400, 800]), (400, 900, [400, 800])]
)
def test_an_evaluation_just_before_the_end_is_left_out_unless_asked_for(
    tmp_path, asked, last, expected
):
    settings = {"train.checkpoint_every": asked, "train.max_steps": last, "train.max_epochs": None}
    plan = small_plan(tmp_path, "a\nb\nc", settings)
    assert [step for step in range(1, last) if plan.is_checkpoint(step)] == expected


def test_pairs_have_their_tokens_and_never_cross_documents(session, tmp_path):
    plan = small_plan(tmp_path, "a\nb b b b\nc c c\n\nalone\n\nd d\ne", {"data.max_length": 3})
    corpus = plan.corpus
    batch = session.run(first_batch(train_input_fn(plan, first_step=7)))

    def spelt(name, row):
        return " ".join(corpus.vocabulary.tokens[index] for index in batch[name][row] if index)

    names = ["previous_inputs", "previous_labels", "next_inputs", "next_labels"]
    assert {spelt("source", row): [spelt(name, row) for name in names] for row in range(6)} == {
        "a </s>": ["", "", "<s> b b", "b b b"],  # cut, so it has no end
        "b b b </s>": ["<s> a", "a </s>", "<s> c c c", "c c c </s>"],
        "c c c </s>": ["<s> b b", "b b b", "", ""],
        "alone </s>": ["<s> alone", "alone </s>"] * 2,  # it has no neighbours
        "d d </s>": ["", "", "<s> e", "e </s>"],
        "e </s>": ["<s> d d", "d d </s>", "", ""],
    }
    for direction in ("previous", "next"):
        np.testing.assert_array_equal(batch[f"{direction}_mask"], batch[f"{direction}_labels"] > 0)
    np.testing.assert_array_equal(batch["source_length"], (batch["source"] > 0).sum(axis=1))


@settings(max_examples=8)
@given(st.lists(st.integers(1, 9), max_size=6), st.integers(4, 9), st.integers(0, 99))
def test_an_epoch_pairs_each_sentence_with_its_own_neighbours(tmp_path_factory, sizes, batch, seed):
    documents = [[f"d{i}s{j}" for j in range(size)] for i, size in enumerate([*sizes, 2])]
    text = "\n\n".join(map("\n".join, documents))
    plan = small_plan(
        tmp_path_factory.mktemp("pairs"), text, {"train.batch_size": batch, "seed": seed}
    )
    corpus = plan.corpus
    with quiet(), tf.Graph().as_default(), tf.Session() as session:
        features = first_batch(train_input_fn(plan, first_step=0))
        names = ["previous_labels", "source", "next_labels"]
        firsts = tf.stack([features[name][:, 0] for name in names], axis=1)
        rows = np.concatenate([session.run(firsts) for _ in range(len(corpus.train) // 4 + 1)])
    padded = [["<pad>", *each, "<pad>"] if each[1:] else each * 3 for each in documents]
    expected = [each[i : i + 3] for each in padded for i in range(len(each) - 2)]
    assert sorted(map(corpus.vocabulary.spell, rows[: len(expected)])) == sorted(expected)


def test_the_three_aggregates_match_numpy(session):
    mask = np.arange(5) < np.array([[3], [0], [4], [1]])  # an empty row and an empty column
    values = np.where(mask, np.random.RandomState(0).rand(4, 5), np.nan).astype(np.float32)
    loss = losses.MaskedLoss(tf.constant(values), tf.constant(mask))
    results = session.run([loss.scalar(), loss.by_batch(), loss.by_time()])
    masked = np.ma.array(values, mask=~mask)
    expected = [masked.mean(), masked.mean(axis=1).filled(0), masked.mean(axis=0).filled(0)]
    for result, wanted in zip(results, expected):
        np.testing.assert_allclose(result, wanted, rtol=1e-6)


def test_sampling_every_word_is_the_full_softmax(session):
    bundle = toy.random_bundle()
    layer = output_layer(bundle)
    states = np.random.RandomState(0).randn(6, 7).astype(np.float32)
    labels = np.arange(2, 8)
    probabilities = losses.sampling_probabilities(np.arange(16), 512)
    arguments = layer, tf.constant(states), tf.constant(labels, tf.int32)
    logits = states @ bundle.tensors["output/weights"].T + bundle.tensors["output/bias"]
    for loss in [
        losses.full_softmax(*arguments),
        losses.sampled_softmax(
            partial(losses.rows_of, layer), *arguments[1:], probabilities, [1, 2]
        ),
    ]:
        expected = -log_softmax(logits, axis=1)[np.arange(6), labels]
        np.testing.assert_allclose(session.run(loss), expected, rtol=1e-5)


def test_the_sampled_softmax_is_at_rest_when_the_model_is_right(session):
    """With labels drawn from the model itself, the expected gradient is zero."""
    bundle = toy.random_bundle()
    layer = output_layer(bundle)
    shares = np.exp(log_softmax(bundle.tensors["output/bias"][2:]))
    probabilities = losses.sampling_probabilities(np.arange(16) ** 2, 5)
    assert probabilities.sum() == pytest.approx(5)
    seed = tf.placeholder(tf.int64, [2])
    loss = losses.sampled_softmax(
        partial(losses.rows_of, layer), tf.zeros([14, 7]), tf.range(2, 16), probabilities, seed
    )
    gradient = tf.convert_to_tensor(tf.gradients(loss * shares, layer.bias)[0])
    mean = np.mean([session.run(gradient, {seed: [1, step]}) for step in range(2000)], axis=0)
    assert np.abs(mean).max() < 0.01


def test_the_contrastive_loss_picks_neighbours_of_the_same_document(session):
    thoughts = np.random.RandomState(0).randn(5, 4).astype(np.float32)
    rows = np.array([7, 8, 9, 30, 31])
    documents = np.array([0, 0, 9, 9, 9])
    batch = SimpleNamespace(
        encoded=SimpleNamespace(thought=tf.constant(thoughts)),
        features={"row": tf.constant(rows), "document": tf.constant(documents)},
    )
    loss = Contrastive.loss(None, batch)
    unit = normalize(thoughts - thoughts.mean(axis=0))
    logits = unit @ unit.T / TEMPERATURE
    np.fill_diagonal(logits, -np.inf)
    expected = -log_softmax(logits, axis=1)[[0, 1, 3, 4], [1, 0, 4, 3]].mean()
    assert session.run(loss.scalar()) == pytest.approx(expected, rel=1e-5)


def test_the_learning_rate_warms_up_holds_and_falls_to_a_floor(session):
    shares = session.run(optimizer.rate_share(tf.range(400), tf.constant(300.0), LATEST_METHOD))
    expected = {0: 0.1, 4: 0.5, 9: 1, 150: 1, 225: 0.5, 285: 0.1, 300: 0.05, 399: 0.05}
    assert shares[list(expected)] == pytest.approx(list(expected.values()), abs=1e-6)


@pytest.mark.parametrize(
    "limits, expected",
    [({"train.max_steps": 7}, 7), ({"train.max_epochs": 20}, 20), ({"train.decay_steps": 9}, 9)],
)
def test_the_decay_ends_with_the_run_unless_it_is_set(tmp_path, limits, expected):
    plan = small_plan(tmp_path, "a\nb\nc", {"train.max_epochs": 50, **limits})  # a step an epoch
    assert plan.config.train.decay_steps == expected


def test_the_sampled_softmax_scores_a_label_against_the_drawn_words_alone(session):
    bundle = toy.random_bundle()
    states = np.random.RandomState(0).randn(2, 7).astype(np.float32)
    probabilities = np.full(16, 1e-9)
    probabilities[[2, 5, 6]] = 1
    rows = partial(losses.rows_of, output_layer(bundle))
    loss = losses.sampled_softmax(
        rows, tf.constant(states), tf.constant([5, 9]), probabilities, [1, 2]
    )
    logits = states @ bundle.tensors["output/weights"].T + bundle.tensors["output/bias"]
    logits -= np.log(probabilities)
    expected = [-log_softmax(logits[0, [5, 2, 6]])[0], -log_softmax(logits[1, [9, 2, 5, 6]])[0]]
    np.testing.assert_allclose(session.run(loss), expected, atol=1e-5)


def test_the_softmax_in_blocks_refuses_tokens_of_unequal_weight(session):
    states = tf.ones([2, 7])
    layer = output_layer(toy.random_bundle())
    loss = losses.full_softmax_in_blocks(layer, states, tf.constant([4, 5]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="unequal weight"):
        session.run(tf.gradients(loss * [1.0, 2.0], states))


def test_a_weight_learns_at_its_own_share_of_the_rate(session):
    """Adam's first step is the rate itself."""
    weights = {name: tf.get_variable(name, initializer=[0.0], use_resource=True) for name in "abc"}
    tf.train.get_or_create_global_step()
    loss = tf.reduce_sum(weights["a"] + weights["b"] + tf.gather(weights["c"], [0]))
    step = optimizer.train_op(loss, tf.constant(0.1), 9.0, {"b": 0.5, "c": 3})
    session.run(tf.global_variables_initializer())
    session.run(step)
    assert np.ravel(session.run(list(weights.values()))) == pytest.approx([-0.1, -0.05, -0.3], 1e-4)


def test_repeated_rows_are_summed_then_clipped_and_other_rows_stay(session):
    table = tf.get_variable("table", initializer=tf.zeros([3, 1]), use_resource=True)
    rows = tf.placeholder(tf.int32, [None])
    tf.train.get_or_create_global_step()
    step = optimizer.train_op(tf.reduce_sum(tf.gather(table, rows)), tf.constant(0.1), 1.0, {})
    session.run(tf.global_variables_initializer())
    session.run(step, {rows: [0, 0, 0, 1, 1, 1, 1]})  # a gradient of (3, 4), so of norm 5
    (first_moment,) = (v for v in tf.global_variables() if v.op.name == "table/Adam")
    np.testing.assert_allclose(session.run(first_moment)[:, 0], [0.06, 0.08, 0], rtol=1e-5)
    session.run(step, {rows: [1]})
    assert session.run(table)[[0, 2], 0] == pytest.approx([-0.1, 0], abs=1e-6)


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"bidirectional": True, "pooling": ["max", "last", "mean"], "conditional": False},
        {"bidirectional": True, "attention": True, "target_words": ["x", "y", "cat"]},
        {**toy.STACKED_LSTM, "attention": True, "target_words": ["x", "y", "cat"]},
        toy.STACKED_CNN,
    ],
)
def test_numpy_and_the_graph_agree_on_vectors_and_scores(shape):
    bundle = toy.random_bundle(**shape)
    model = Model(bundle)
    texts = ["the cat sat on a mat .", "", "zebra , cat"]
    ids = [bundle.lexicon.vocabulary.ids(text.split()) for text in texts]
    thoughts = [
        prediction["thought"] for prediction in predict(Member(bundle), ids, Decoding([], 1))
    ]
    thoughts[1] = 0 * thoughts[1]  # to `encode`, a blank text has no sentence at all
    np.testing.assert_allclose(model.encode(texts, thought_only=True), thoughts, atol=1e-5)
    if "target_words" in shape:
        texts.remove("")  # a blank line is not translated
    greedy = {"direction": bundle.manifest.architecture.decoders[0]}
    for options in [greedy, {"method": "beam", "n_best": 4}]:
        by_graph = model.generate(texts, engine="tensorflow", max_length=6, **options)
        if options is greedy:
            by_numpy = model.generate(texts, max_length=6, **options)
            assert [best.tokens for (best,) in by_graph] == [best.tokens for (best,) in by_numpy]
        for text, hypotheses in zip(texts, by_graph):
            for found in hypotheses:
                (score,) = model.score(text, found.text, direction=options.get("direction", "next"))
                assert len(found.tokens) + found.finished == len(found.token_log_probs) <= 6
                expected = score.token_log_probs[: len(found.token_log_probs)]
                np.testing.assert_allclose(found.token_log_probs, expected, atol=1e-4)


def test_a_wide_beam_returns_every_sequence_in_brute_force_order():
    model = Model(toy.random_bundle(["a", "b"]))
    (found,) = model.generate("a b", engine="tensorflow", method="beam", n_best=60, max_length=3)
    texts = [
        " ".join(words) for size in range(4) for words in itertools.product("ab⁇", repeat=size)
    ]
    scores = model.score(["a b"] * len(texts), texts)
    ranked = sorted(zip((sum(score.token_log_probs[:3]) for score in scores), texts), reverse=True)
    assert [hypothesis.text for hypothesis in found] == [text for _, text in ranked]
    assert all(hypothesis.finished == (len(hypothesis.tokens) < 3) for hypothesis in found)
