"""A skip-thought model of your own, as an Estimator built from `skipthought.seq2seq`.

python examples/own_estimator.py CORPUS WORK_FOLDER [STEPS]
"""

import sys
from pathlib import Path

import skipthought
from skipthought import seq2seq  # before TensorFlow, so that it starts quietly

# isort: split
import tensorflow.compat.v1 as tf

EMBEDDING = 32
HIDDEN = 64


def model_fn(features: dict, mode: str, params: dict) -> seq2seq.EstimatorSpec:
    embedding = tf.get_variable("embedding", [params["words"], EMBEDDING], use_resource=True)
    output = tf.get_variable("output", [HIDDEN, params["words"]], use_resource=True)

    encoder = seq2seq.ConditionalCell(EMBEDDING, HIDDEN, name="encoder")
    source = tf.gather(embedding, features["source"])
    lengths = features["source_length"]
    states = seq2seq.teacher_forced(encoder, source, lengths, encoder.zero_state(tf.size(lengths)))
    thought = tf.gather_nd(states, tf.stack([tf.range(tf.size(lengths)), lengths - 1], axis=1))

    loss = 0.0
    metrics = {}
    for side in ("previous", "next"):
        decoder = seq2seq.ConditionalCell(EMBEDDING, HIDDEN, HIDDEN, kind="lstm", name=side)
        inputs = tf.gather(embedding, features[f"{side}_inputs"])
        mask = features[f"{side}_mask"]
        steps = tf.fill(tf.shape(lengths), tf.shape(mask)[1])
        states = seq2seq.teacher_forced(decoder, inputs, steps, decoder.initial_state(thought))
        scored = tf.tensordot(states, output, 1), features[f"{side}_labels"], mask
        loss += seq2seq.sequence_loss(*scored) / 2
        metrics[f"{side}_first_word"] = tf.metrics.mean(seq2seq.sequence_loss(*scored, "time")[0])

    if mode == seq2seq.ModeKeys.EVAL:
        return seq2seq.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)
    step = tf.train.AdamOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return seq2seq.EstimatorSpec(mode, loss=loss, train_op=step)


def main(corpus: str, work: str, steps: str = "300") -> dict:
    run = Path(work, "prepared")
    skipthought.prepare({"data.corpus": corpus, "embedding.init": "random"}, run)
    params = {"words": len(seq2seq.vocabulary(run))}
    estimator = seq2seq.Estimator(model_fn, str(Path(work, "checkpoints")), params=params)
    estimator.train(lambda: seq2seq.pair_dataset(run, batch_size=32), max_steps=int(steps))
    return estimator.evaluate(lambda: seq2seq.pair_dataset(run, dev=True))


if __name__ == "__main__":
    tf.logging.set_verbosity(tf.logging.ERROR)  # it warns of each use of the Estimator
    print(main(*sys.argv[1:]))
