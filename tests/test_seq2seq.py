import runpy

import numpy as np
import pytest
from scipy.special import log_softmax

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


def test_the_example_estimator_learns_from_the_thought_vector(tmp_path):
    """In the toy language, only the source can tell a decoder the first word."""
    (tmp_path / "texts").mkdir()
    for number, first in enumerate(toy.random_sentences(300, seed=0)):
        sentences = (f"{toy.shifted(first, by)}." for by in range(4))
        (tmp_path / "texts" / f"{number}.txt").write_text("\n\n".join(sentences))
    example = runpy.run_path(str(toy.ROOT / "examples" / "own_estimator.py"))
    with quiet():
        metrics = example["main"](str(tmp_path / "texts"), str(tmp_path), "150")
    guessing = np.log(len(toy.LETTERS))
    assert max(metrics["next_first_word"], metrics["previous_first_word"]) < guessing / 4
