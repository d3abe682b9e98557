"""Google's TensorFlow `skip-thoughts` package: its own graph, fed ready-made batches."""

from __future__ import annotations

from functools import partial
from typing import Any

import tensorflow as tf
from skip_thoughts.configuration import model_config, training_config
from skip_thoughts.skip_thoughts_model import SkipThoughtsModel
from workload import BATCH, EMBEDDING, HIDDEN, VOCABULARY, peer_parser, print_rate


def feed(ids: tf.Tensor, mask: tf.Tensor, sentences: list[list[int]]) -> dict[tf.Tensor, Any]:
    padded = tf.keras.preprocessing.sequence.pad_sequences(sentences, padding="post")
    return {ids: padded, mask: padded > 0}


def main() -> None:
    options = peer_parser("train").parse_args()
    work = options.workload
    model = SkipThoughtsModel(
        model_config(vocab_size=VOCABULARY, word_embedding_dim=EMBEDDING, encoder_dim=HIDDEN)
    )
    # The package's build(), with placeholders where its build_inputs() would make queues.
    slots = [[tf.placeholder(tf.int64, [None, None]) for _ in "im"] for _ in range(3)]
    model.decode_pre_ids, model.decode_pre_mask = slots[0]
    model.encode_ids, model.encode_mask = slots[1]
    model.decode_post_ids, model.decode_post_mask = slots[2]
    model.build_inputs = lambda: None
    model.build()
    settings = training_config()
    train = tf.contrib.slim.learning.create_train_op(
        model.total_loss,
        tf.train.AdamOptimizer(settings.learning_rate),
        clip_gradient_norm=settings.clip_gradient_norm,
    )
    session = tf.Session()
    session.run(tf.global_variables_initializer())

    def training_step(step: int) -> Any:
        values = {}
        for slot, rows, read in zip(
            slots, work.batch(step).T, [work.target, work.source, work.target]
        ):
            values.update(feed(*slot, [read(row) for row in rows]))
        return partial(session.run, train, values)

    print_rate(training_step, options.steps, BATCH)


if __name__ == "__main__":
    main()
