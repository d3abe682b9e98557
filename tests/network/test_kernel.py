import numpy as np
import pytest

from skipthought import UserError
from skipthought.estimator.input_fn import train_input_fn
from tests import toy

if not toy.HAS_TENSORFLOW:
    pytest.skip("needs TensorFlow", allow_module_level=True)

from skipthought.estimator import losses
from skipthought.estimator.model_fn import Params, model_fn
from skipthought.network.tensorflow.compat import HAS_BFLOAT16, quiet, tf
from tests.estimator.test_estimator import first_batch, small_plan

TEXT = "a\nb c d e f g\nc a\n\nd d a\ne\nf f b a\ng c\n\nh i\nj k l"
STEADY = {"train.dropout": 0, "train.softmax": "full"}


def losses_and_gradients(folder, batch_size, shape, settings):
    small = {"data.max_length": 4, "train.batch_size": batch_size, "train.decay_steps": 1}
    plan = small_plan(folder, TEXT, {**small, **settings})
    bundle = toy.random_bundle(plan.corpus.vocabulary.words, **shape)
    plan.architecture = bundle.manifest.architecture
    with quiet(), tf.Graph().as_default(), tf.Session() as session:
        tf.train.get_or_create_global_step()
        features = first_batch(train_input_fn(plan, first_step=0))
        spec = model_fn(features, "train", Params(plan.architecture, plan, lambda: bundle.tensors))
        gradients = tf.gradients(spec.loss, tf.trainable_variables())
        wanted = [spec.loss, *map(tf.convert_to_tensor, gradients)]
        session.run(tf.global_variables_initializer())
        spec.scaffold.init_fn(session)
        return [session.run(wanted) for _ in range(9)]


@pytest.mark.parametrize(
    "batch_size, shape, settings",
    [
        (8, {}, {"train.softmax": "full"}),
        (8, {"bidirectional": True, "pooling": ["mean", "max"]}, {"train.sampled_words": 5}),
        (8, toy.STACKED_LSTM, {}),
        # Alone in its batch, a document's first sentence leaves one decoder with no tokens.
        (1, {"conditional": False}, {"train.dropout": 0, "objective.contrastive": 0}),
    ],
)
def test_the_fast_kernel_has_the_loss_and_gradients_of_dynamic_decode(
    tmp_path, monkeypatch, batch_size, shape, settings
):
    monkeypatch.setattr(losses, "_TOKEN_BLOCK", 16)
    fast, plain = (
        losses_and_gradients(tmp_path, batch_size, shape, {**settings, "train.kernel": name})
        for name in ("fast", "seq2seq")
    )
    for fast_step, plain_step in zip(fast, plain):
        for ours, expected in zip(fast_step, plain_step):
            np.testing.assert_allclose(ours, expected, atol=2e-6, rtol=1e-4)


def test_products_in_bfloat16_give_nearly_the_loss_and_gradients_of_float32(tmp_path):
    def first_step(precision):
        return losses_and_gradients(tmp_path, 8, {}, {"train.precision": precision, **STEADY})[0]

    if not HAS_BFLOAT16:
        with pytest.raises(UserError, match="cannot train in bfloat16"):
            first_step("bfloat16")
        return
    for rounded, exact in zip(first_step("bfloat16"), first_step("float32")):
        assert 0 < np.linalg.norm(rounded - exact) < 0.03 * np.linalg.norm(exact)


def test_scheduled_sampling_is_teacher_forcing_until_its_chance_rises(tmp_path):
    shape = {"decoder": "lstm", "attention": True}
    forced, scheduled = (
        losses_and_gradients(tmp_path, 8, shape, {"train.scheduled_sampling": chance, **STEADY})
        for chance in (0, 1)
    )
    np.testing.assert_allclose(scheduled[0][0], forced[0][0], rtol=1e-5)  # the chance starts at 0
    assert all(abs(ours[0] - plain[0]) > 1e-4 for ours, plain in zip(scheduled[1:], forced[1:]))
