import itertools
import runpy

import numpy as np
import pytest
from scipy.special import log_softmax

from skipthought.text.vocab import END, START
from tests import toy

if not toy.HAS_TENSORFLOW:
    pytest.skip("needs TensorFlow", allow_module_level=True)

from skipthought import seq2seq
from skipthought.network.tensorflow.compat import quiet, tf


@pytest.mark.parametrize("by, axis", [("scalar", None), ("batch", 1), ("time", 0)])
def test_the_sequence_loss_is_the_mean_cross_entropy_of_real_tokens(by, axis):
    random = np.random.RandomState(0)
    logits = random.randn(3, 4, 5).astype("f4")
    targets = random.randint(0, 5, (3, 4))
    mask = np.arange(4) < [[3], [0], [1]]
    losses = -np.take_along_axis(log_softmax(logits, axis=2), targets[..., None], 2)[..., 0]
    expected = np.ma.filled(np.ma.array(losses, mask=~mask).mean(axis), 0)
    with quiet(), tf.Graph().as_default(), tf.Session() as session:
        loss = seq2seq.sequence_loss(logits, np.where(mask, targets, -1), mask.astype("f4"), by)
        np.testing.assert_allclose(session.run(loss), expected, rtol=1e-5)


def test_decoding_finds_the_likeliest_word_and_the_likeliest_sentences():
    """Every sentence of up to three tokens is also scored by teacher forcing."""
    np.random.seed(3)
    every = np.array(list(itertools.product(range(5), repeat=3)), np.int32)
    with quiet(), tf.Graph().as_default(), tf.Session() as session:
        embedding, output, thought = (
            tf.constant(2 * np.random.randn(*shape), tf.float32)
            for shape in [(5, 3), (4, 5), (1, 2)]
        )
        cell = seq2seq.ConditionalCell(3, 4, 2, name="decoder")
        parts = cell, cell.initial_state(thought), embedding, lambda rows: rows @ output
        greedy = seq2seq.greedy_decode(*parts, max_length=3)
        beam = seq2seq.beam_decode(*parts, beam_size=25, max_length=3)
        inputs = tf.gather(embedding, np.insert(every[:, :2], 0, START, axis=1))
        first = cell.initial_state(tf.tile(thought, [len(every), 1]))
        states = seq2seq.teacher_forced(cell, inputs, tf.fill([len(every)], 3), first)
        session.run(tf.global_variables_initializer())
        greedy, beam, logits = session.run([greedy, beam, tf.tensordot(states, output, 1)])
    totals = {}
    by_argmax = None
    for ids, steps in zip(every.tolist(), log_softmax(logits, axis=2)):
        length = ids.index(END) + 1 if END in ids else 3
        totals[(*ids[:length], *[0] * (3 - length))] = steps[range(length), ids[:length]].sum()
        if ids == steps.argmax(axis=1).tolist():
            by_argmax = ids[:length]
    assert greedy[0][0].tolist() == by_argmax
    best = sorted(totals, key=totals.get, reverse=True)[:25]
    assert list(map(tuple, beam[0][0].tolist())) == best
    np.testing.assert_allclose(beam[1][0].sum(axis=1), [totals[ids] for ids in best], atol=1e-4)


def test_the_example_estimator_learns_decodes_and_is_evaluated(tmp_path):
    """In the toy language, only the source can tell a decoder the first word."""
    (tmp_path / "texts").mkdir()
    for number, first in enumerate(toy.random_sentences(300, seed=0)):
        sentences = (f"{toy.shifted(first, by)}." for by in range(4))
        (tmp_path / "texts" / f"{number}.txt").write_text("\n\n".join(sentences))
    texts = {text for text in toy.random_sentences(200, seed=1) if text[0] in "ab"}
    tasks = tmp_path / "first.csv"
    tasks.write_text("text,label\n" + "".join(f"{text}.,{text[0]}\n" for text in sorted(texts)))
    main = runpy.run_path(str(toy.ROOT / "examples" / "own_estimator.py"))["main"]
    np.random.seed(0)
    with quiet():
        results = main(str(tmp_path / "texts"), str(tmp_path), "250", str(tasks), "c.")
    guessing = np.log(len(toy.LETTERS))
    assert max(results["next_first_word"], results["previous_first_word"]) < guessing / 4
    assert results["greedy"] == results["beam"][0] == "d . </s>"
    assert results["scores"]["first"]["accuracy"] > 90
    vectors = seq2seq.initial_embedding(tmp_path / "prepared")
    assert len(vectors) == len(seq2seq.vocabulary(tmp_path / "prepared"))
    assert np.abs(vectors).max() > 0.1  # which random first values never reach
