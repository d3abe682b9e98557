"""A skip-thought model of your own, as an Estimator built from `skipthought.seq2seq`.

python examples/own_estimator.py CORPUS WORK_FOLDER [STEPS] [TASKS] [SENTENCE]

It starts from word2vec, and scores its vectors on any TASKS. It also writes what may follow the
SENTENCE, greedily and by beam search.
"""

import sys
from pathlib import Path
from pprint import pprint

import skipthought
from skipthought import seq2seq  # before TensorFlow, so that it starts quietly

# isort: split
import tensorflow.compat.v1 as tf

EMBEDDING = 32
HIDDEN = 64


def model_fn(features: dict, mode: str, params: dict) -> seq2seq.EstimatorSpec:
    tf.set_random_seed(1)
    embedding = tf.get_variable("embedding", initializer=params["embedding"], use_resource=True)
    output = tf.get_variable("output", [HIDDEN, len(params["embedding"])], use_resource=True)
    encoder = seq2seq.ConditionalCell(EMBEDDING, HIDDEN, name="encoder")
    decoders = {
        side: seq2seq.ConditionalCell(EMBEDDING, HIDDEN, HIDDEN, kind="lstm", name=side)
        for side in ("previous", "next")
    }

    source = tf.gather(embedding, features["source"])
    lengths = features["source_length"]
    states = seq2seq.teacher_forced(encoder, source, lengths, encoder.zero_state(tf.size(lengths)))
    thought = tf.gather_nd(states, tf.stack([tf.range(tf.size(lengths)), lengths - 1], axis=1))

    if mode == seq2seq.ModeKeys.PREDICT:
        predictions = {"thought": thought}
        if params.get("decodes"):
            decoder = decoders["next"]
            parts = decoder, decoder.initial_state(thought), embedding, lambda rows: rows @ output
            predictions["greedy"], _ = seq2seq.greedy_decode(*parts)
            predictions["beam"], _ = seq2seq.beam_decode(*parts, beam_size=3)
        return seq2seq.EstimatorSpec(mode, predictions=predictions)

    loss = 0.0
    metrics = {}
    for side, decoder in decoders.items():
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


def main(corpus: str, work: str, steps: str = "300", tasks: str = "", sample: str = "Why?") -> dict:
    run = Path(work, "prepared")
    settings = {"data.corpus": corpus, "embedding.init": "word2vec", "embedding.size": EMBEDDING}
    skipthought.prepare(settings, run)
    words = seq2seq.vocabulary(run)
    params = {"embedding": seq2seq.initial_embedding(run)}
    folder = str(Path(work, "checkpoints"))
    estimator = seq2seq.Estimator(model_fn, folder, params=params)
    estimator.train(lambda: seq2seq.pair_dataset(run, batch_size=32), max_steps=int(steps))
    results = estimator.evaluate(lambda: seq2seq.pair_dataset(run, dev=True))

    def sentence(ids: list) -> str:
        return " ".join(words[each] for each in ids if each)  # 0 is padding

    writer = seq2seq.Estimator(model_fn, folder, params={**params, "decodes": True})
    (following,) = writer.predict(lambda: seq2seq.source_dataset(run, [sample]))
    results["greedy"] = sentence(following["greedy"])
    results["beam"] = [sentence(ids) for ids in following["beam"]]

    def encode(texts: list) -> list:
        predictions = estimator.predict(lambda: seq2seq.source_dataset(run, texts))
        return [each["thought"] for each in predictions]

    if tasks:
        results["scores"] = skipthought.evaluate(encode, tasks)["model"]
    return results


if __name__ == "__main__":
    tf.logging.set_verbosity(tf.logging.ERROR)  # it warns of each use of the Estimator
    pprint(main(*sys.argv[1:]))
