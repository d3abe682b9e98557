"""A plug-in: a self-attention encoder, and a loss on the neighbours' words as a bag.

skipthought --plugin examples/plugin.py train --config demo --run-dir runs/plugin \
    --set model.encoder=attention --set attention.heads=2 --set objective.bag_of_words=0.5
"""

from pydantic import BaseModel, Field

import skipthought
from skipthought.plugins import Objective, glorot, take_linear, take_norm


@skipthought.register_encoder("attention")
class SelfAttention:
    """One layer of a transformer. It is written against the ops, so every back end runs it."""

    class Settings(BaseModel):
        heads: int = Field(default=4, ge=1)
        positions: int = Field(default=64, ge=1)

    def __init__(self, source, scope, input_size, size, bidirectional, settings):
        if size % settings.heads or not bidirectional:
            raise skipthought.UserError(
                "The encoder attention needs model.bidirectional=true, and a model.hidden_size "
                "that is a multiple of attention.heads."
            )
        self.heads = settings.heads
        self.input = take_linear(source, f"{scope}/input", input_size, size)
        self.positions = source.take(f"{scope}/positions", (settings.positions, size), glorot)
        self.attention_norm = take_norm(source, f"{scope}/attention_norm", size)
        self.queries_keys_values = take_linear(source, f"{scope}/attention", size, 3 * size)
        self.mix = take_linear(source, f"{scope}/mix", size, size)
        self.hidden_norm = take_norm(source, f"{scope}/hidden_norm", size)
        self.widen = take_linear(source, f"{scope}/widen", size, 2 * size)
        self.narrow = take_linear(source, f"{scope}/narrow", 2 * size, size)

    def __call__(self, ops, tokens):
        states = ops.add_positions(self.positions, ops.linear(self.input, tokens))
        joined = ops.linear(self.queries_keys_values, ops.layer_norm(self.attention_norm, states))
        states = ops.add_tokens([states, ops.linear(self.mix, ops.attend(joined, self.heads))])
        hidden = ops.linear(self.widen, ops.layer_norm(self.hidden_norm, states), "gelu")
        return ops.add_tokens([states, ops.linear(self.narrow, hidden)])


@skipthought.register_objective("bag_of_words")
class BagOfWords(Objective):
    """The cross-entropy of the next sentence's words, in any order."""

    class Settings(BaseModel):
        rank: int = Field(default=64, ge=1)  # of the map from the thought vector to the words

    def loss(self, batch):
        import tensorflow.compat.v1 as tf  # here, so that encoding needs no TensorFlow

        shape = batch.plan.architecture
        rank = self.settings.rank
        down = batch.source.take("bag_of_words/down", (shape.thought_size, rank), glorot)
        up = take_linear(batch.source, "bag_of_words/up", rank, shape.output_size)
        thought = batch.random.dropout(batch.encoded.thought)  # [batch, thought size]
        log_probs = tf.nn.log_softmax(thought @ down @ up.weights + up.bias)  # [batch, words]
        words = batch.features["next_labels"]  # [batch, time]
        return -tf.gather(log_probs, words, batch_dims=1), batch.features["next_mask"]

    def metrics(self, loss, batch):
        import tensorflow.compat.v1 as tf

        mean, update = loss.metric()
        return {"perplexity": (tf.exp(mean), update)}
