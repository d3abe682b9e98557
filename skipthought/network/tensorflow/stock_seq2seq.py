"""The seq2seq library of tf.contrib or of addons, under tf.contrib's names.

There a helper or a decoder takes its inputs when it is made. In addons a helper is called a
sampler, and dynamic_decode takes the inputs.
"""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from skipthought.network.tensorflow.importing import HAS_CONTRIB, Tensor, tensorflow, tf

if HAS_CONTRIB:
    seq2seq = tensorflow.contrib.seq2seq
else:
    from tensorflow_addons import seq2seq  # type: ignore[no-redef]

Embed = Callable[[Tensor], Tensor]
Layer = tf.keras.layers.Layer
tile_batch = seq2seq.tile_batch


class _Deferred(NamedTuple):
    """A sampler or a decoder of addons, with what dynamic_decode must start it with."""

    part: Any
    inputs: Tensor
    options: dict[str, Any]


def TrainingHelper(inputs: Tensor, lengths: Tensor) -> Any:
    if HAS_CONTRIB:
        return seq2seq.TrainingHelper(inputs, lengths)
    return _Deferred(seq2seq.TrainingSampler(), inputs, {"sequence_length": lengths})


def ScheduledEmbeddingTrainingHelper(
    inputs: Tensor, lengths: Tensor, embed: Embed, sample: Callable[..., Tensor]
) -> Any:
    """`sample` takes the place of the helper's own draws, which a resumed run could not repeat."""
    if HAS_CONTRIB:
        helper = seq2seq.ScheduledEmbeddingTrainingHelper(inputs, lengths, embed, 0.0)
        helper.sample = sample
        return helper
    sampler = seq2seq.ScheduledEmbeddingTrainingSampler(0.0, embed)
    sampler.sample = sample
    return _Deferred(sampler, inputs, {"sequence_length": lengths})


def GreedyEmbeddingHelper(embed: Embed, start: Tensor, end: int) -> Any:
    if HAS_CONTRIB:
        return seq2seq.GreedyEmbeddingHelper(embed, start, end)
    options = {"start_tokens": start, "end_token": end}
    return _Deferred(seq2seq.GreedyEmbeddingSampler(embed), None, options)


def BasicDecoder(cell: Any, helper: Any, state: Any) -> Any:
    if HAS_CONTRIB:
        return seq2seq.BasicDecoder(cell, helper, state)
    options = {**helper.options, "initial_state": state}
    return _Deferred(seq2seq.BasicDecoder(cell, helper.part), helper.inputs, options)


def BeamSearchDecoder(
    cell: Any, embed: Embed, start: Tensor, end: int, state: Any, width: int
) -> Any:
    """It gives each step's scores, ids and parents, [batch, time, beam], not yet traced back."""
    if HAS_CONTRIB:
        return _UntracedBeamSearchDecoder(cell, embed, start, end, state, width)
    options = {"start_tokens": start, "end_token": end, "initial_state": state}
    return _Deferred(_UntracedBeamSearchDecoder(cell, width, embed), None, options)


class _UntracedBeamSearchDecoder(seq2seq.BeamSearchDecoder):  # type: ignore[name-defined]
    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> Any:
        # The stock gather_tree is wrong in addons' graph mode, and drops the scores.
        return outputs, final_state


def dynamic_decode(decoder: Any, max_length: int | None = None) -> Any:
    """The outputs of every step."""
    if HAS_CONTRIB:
        return seq2seq.dynamic_decode(decoder, maximum_iterations=max_length)[0]
    start = {"decoder_init_input": decoder.inputs, "decoder_init_kwargs": decoder.options}
    return seq2seq.dynamic_decode(decoder.part, maximum_iterations=max_length, **start)[0]
