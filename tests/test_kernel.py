import numpy as np
import pytest

from tests import toy

if not toy.HAS_TENSORFLOW:
    pytest.skip("needs TensorFlow", allow_module_level=True)

from skipthought.config.parsing import build_config
from skipthought.graph import inputs, kernel, modes
from skipthought.graph.compat import quiet, tf
from tests.test_graph import first_batch, small_corpus

TEXT = "a\nb c d e f g\nc a\n\nd d a\ne\nf f b a\ng c\n\nh i\nj k l"


def losses_and_gradients(corpus, bundle, batch_size, settings):
    small = {"data.max_length": 4, "train.batch_size": batch_size, "train.decay_steps": 1}
    config = build_config({"data.corpus": "-", **small, **settings})
    with quiet(), tf.Graph().as_default(), tf.Session() as session:
        tf.train.get_or_create_global_step()
        features = first_batch(inputs.training_input(corpus, config, first_step=0))
        spec = modes.train_spec(
            features, bundle.architecture, config, corpus.counts, lambda: bundle.weights
        )
        gradients = tf.gradients(spec.loss, tf.trainable_variables())
        wanted = [spec.loss, *map(tf.convert_to_tensor, gradients)]
        spec.scaffold.init_fn(session)
        return [session.run(wanted) for _ in range(9)]


@pytest.mark.parametrize(
    "batch_size, shape, settings",
    [
        (8, {}, {"train.softmax": "full"}),
        (8, {"bidirectional": True, "pooling": ["mean", "max"]}, {"train.sampled_words": 5}),
        # Alone in its batch, a document's first sentence leaves one decoder with no tokens.
        (1, {"conditional": False}, {"train.dropout": 0, "objective.contrastive": 0}),
    ],
)
def test_the_fast_kernel_has_the_loss_and_gradients_of_dynamic_decode(
    tmp_path, monkeypatch, batch_size, shape, settings
):
    monkeypatch.setattr(kernel, "_SOFTMAX_BLOCK", 16)
    corpus = small_corpus(tmp_path, TEXT)
    bundle = toy.random_bundle(corpus.vocabulary.words, **shape)
    fast, plain = (
        losses_and_gradients(corpus, bundle, batch_size, {**settings, "train.kernel": name})
        for name in ("fast", "seq2seq")
    )
    for fast_step, plain_step in zip(fast, plain):
        for ours, expected in zip(fast_step, plain_step):
            np.testing.assert_allclose(ours, expected, atol=2e-6, rtol=1e-4)
