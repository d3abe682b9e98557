"""Faster forms of `cells.unroll` and `losses.full_softmax`. Any gradient is written by hand."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from skipthought.architecture import Gru
from skipthought.graph.cells import State
from skipthought.graph.compat import Tensor, tf
from skipthought.graph.network import Network

_SOFTMAX_BLOCK = 512  # tokens
_VOCABULARY_BLOCK = 256
_TINY = 1e-37


class _Packing(NamedTuple):
    order: Tensor  # [batch]: the rows, longest first
    live: Tensor  # [steps]: how many of them each step runs
    starts: Tensor  # [steps]: where its tokens start
    rows: Tensor  # [tokens]: the row of each packed token
    words: Tensor  # [tokens]: its word
    places: Tensor  # [tokens]: its place when tokens go sentence after sentence


class _Trace(NamedTuple):
    """What the backward pass needs of each step: [live rows, size] each."""

    before: Any
    reset: Any
    update: Any
    candidate: Any
    candidate_own: Any


def unroll(gru: Gru, products: Tensor, words: Tensor, lengths: Tensor, state: State) -> Tensor:
    """Sorts the rows longest first and packs their tokens, so each step runs only live rows.

    The recurrent weights' gradient is one large product after the loop, not one in every step.
    """
    packing = _pack(words, lengths)

    @tf.custom_gradient
    def run(
        products: Tensor, hidden: Tensor, condition: Tensor, recurrent: Tensor, bias: Tensor
    ) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
        packed, trace = _forward(packing, products, hidden, condition, recurrent, bias)

        def gradient(upstream: Tensor) -> list[Tensor]:
            upstream = tf.gather(tf.convert_to_tensor(upstream), packing.places)
            d_own, d_candidate, d_hidden = _backward(packing, trace, upstream, recurrent)
            batch, size = tf.size(lengths), int(recurrent.shape[0])
            d_hidden = tf.pad(d_hidden, [[0, batch - packing.live[0]], [0, 0]])

            def summed_by(groups: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
                """The inputs' gradient is `d_own` but for the candidate, whose is the bias's."""
                own = tf.unsorted_segment_sum(d_own, groups, count)
                candidate = tf.unsorted_segment_sum(d_candidate, groups, count)
                return tf.concat([own[:, : 2 * size], candidate], axis=1), own[:, 2 * size :]

            d_products, d_bias = summed_by(packing.words, tf.shape(products)[0])
            return [
                d_products,
                tf.gather(d_hidden, tf.invert_permutation(packing.order)),
                summed_by(packing.rows, batch)[0],
                tf.matmul(trace.before.concat(), d_own, transpose_a=True),
                tf.reduce_sum(d_bias, axis=0),
            ]

        return tf.gather(packed, tf.invert_permutation(packing.places)), gradient

    return run(products, *state, tf.identity(gru.recurrent), tf.identity(gru.recurrent_bias))


def full_softmax(network: Network, states: Tensor, labels: Tensor) -> Tensor:
    """Takes a block of tokens at a time, with its gradient, so all the logits never exist at once.

    The gradient is right when every token's loss has the same weight, as in the scalar loss.
    """

    @tf.custom_gradient
    def run(
        states: Tensor, weights: Tensor, bias: Tensor
    ) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
        blocks = (tf.size(labels) - 1) // _SOFTMAX_BLOCK + 1
        columns = tf.transpose(weights)

        def block(index: Tensor, losses: Any, d_states: Any, *sums: Tensor) -> tuple[Any, ...]:
            tokens = slice(index * _SOFTMAX_BLOCK, (index + 1) * _SOFTMAX_BLOCK)
            chances = tf.nn.softmax(tf.nn.bias_add(tf.matmul(states[tokens], columns), bias))
            own = tf.gather(chances, labels[tokens, None], batch_dims=1)
            return (
                index + 1,
                losses.write(index, -tf.log(own + _TINY)),
                d_states.write(index, tf.matmul(chances, weights)),
                sums[0] + tf.matmul(tf.transpose(states[tokens]), chances),
                sums[1] + tf.reduce_sum(chances, axis=0),
            )

        arrays = _per_step(blocks, 1), _per_step(blocks, int(weights.shape[1]))
        first = (0, *arrays, tf.zeros_like(columns), tf.zeros_like(bias))
        _, losses, d_states, d_columns, d_bias = _loop(blocks, block, first)

        def gradient(upstream: Tensor) -> list[Tensor]:
            # So far these are of the normaliser. The labels' own logits are taken off here.
            rows = labels[:, None]
            gradients = [
                d_states.concat() - tf.gather(weights, labels),
                tf.tensor_scatter_nd_sub(tf.transpose(d_columns), rows, states),
                tf.tensor_scatter_nd_sub(d_bias, rows, tf.ones_like(upstream)),
            ]
            return [upstream[0] * each for each in gradients]

        return losses.concat()[:, 0], gradient

    return run(states, *_output_layer(network))


def evaluated_softmax(network: Network, states: Tensor, labels: Tensor) -> Tensor:
    """With no gradient, a block of the vocabulary at a time, so its logits stay in the cache."""
    weights, bias = _output_layer(network)
    columns = tf.transpose(states)

    def block(index: Tensor, peak: Tensor, total: Tensor) -> tuple[Tensor, ...]:
        words = slice(index * _VOCABULARY_BLOCK, (index + 1) * _VOCABULARY_BLOCK)
        logits = tf.matmul(weights[words], columns) + bias[words, None]  # [words, tokens]
        higher = tf.maximum(peak, tf.reduce_max(logits, axis=0))
        total = total * tf.exp(peak - higher) + tf.reduce_sum(tf.exp(logits - higher), axis=0)
        return index + 1, higher, total

    # Not `label_logits`: a variable that rows are gathered from is copied whenever it is read.
    own = tf.reduce_sum(states * tf.gather(weights, labels), axis=1) + tf.gather(bias, labels)
    blocks = (tf.size(bias) - 1) // _VOCABULARY_BLOCK + 1
    _, peak, total = _loop(blocks, block, (0, own, tf.zeros_like(own)))
    return peak + tf.log(total) - own


def _output_layer(network: Network) -> list[Tensor]:
    return [tf.identity(network.variables[f"output/{name}"]) for name in ("weights", "bias")]


def _pack(words: Tensor, lengths: Tensor) -> _Packing:
    longest_first, order = tf.nn.top_k(lengths, tf.size(lengths))
    is_live = tf.range(tf.maximum(longest_first[0], 1))[:, None] < longest_first  # [steps, batch]
    live = tf.reduce_sum(tf.cast(is_live, tf.int32), axis=1)
    steps, ranks = tf.unstack(tf.cast(tf.where(is_live), tf.int32), axis=1)
    rows = tf.gather(order, ranks)
    return _Packing(
        order,
        live,
        tf.cumsum(live, exclusive=True),
        rows,
        tf.gather_nd(words, tf.stack([rows, steps], axis=1)),
        tf.gather(tf.cumsum(lengths, exclusive=True), rows) + steps,
    )


def _forward(
    packing: _Packing,
    products: Tensor,
    hidden: Tensor,
    condition: Tensor,
    recurrent: Tensor,
    bias: Tensor,
) -> tuple[Tensor, _Trace]:
    size, steps = int(recurrent.shape[0]), tf.size(packing.live)
    condition = tf.gather(condition, packing.order)

    def step(time: Tensor, hidden: Tensor, outputs: Any, trace: _Trace) -> tuple[Any, ...]:
        start, live = packing.starts[time], packing.live[time]
        before = hidden[:live]
        inputs = tf.gather(products, packing.words[start : start + live]) + condition[:live]
        reset_in, update_in, candidate_in = tf.split(inputs, 3, axis=1)
        reset_own, update_own, candidate_own = tf.split(tf.matmul(before, recurrent), 3, axis=1)
        reset, update = tf.sigmoid(reset_in + reset_own), tf.sigmoid(update_in + update_own)
        candidate_own = tf.nn.bias_add(candidate_own, bias)
        candidate = tf.tanh(candidate_in + reset * candidate_own)
        hidden = candidate + update * (before - candidate)
        values = _Trace(before, reset, update, candidate, candidate_own)
        trace = _Trace(*(array.write(time, value) for array, value in zip(trace, values)))
        return time + 1, hidden, outputs.write(time, hidden), trace

    trace = _Trace(*(_per_step(steps, size) for _ in _Trace._fields))
    first = (0, tf.gather(hidden, packing.order), _per_step(steps, size), trace)
    _, _, outputs, trace = _loop(steps, step, first)
    return outputs.concat(), trace


def _backward(
    packing: _Packing, trace: _Trace, upstream: Tensor, recurrent: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Gradients of the recurrent product, of the candidate's input, and of the first state."""
    size, steps = int(recurrent.shape[0]), tf.size(packing.live)
    transposed = tf.transpose(recurrent)  # once: a product that transposes is far slower

    def step(done: Tensor, d_hidden: Tensor, d_owns: Any, d_candidates: Any) -> tuple[Any, ...]:
        time = steps - 1 - done
        start, live = packing.starts[time], packing.live[time]
        before, reset, update, candidate, candidate_own = (array.read(time) for array in trace)
        d_hidden = tf.pad(d_hidden, [[0, live - tf.shape(d_hidden)[0]], [0, 0]])
        d_hidden += upstream[start : start + live]
        d_kept = d_hidden * update
        d_candidate = tf.raw_ops.TanhGrad(y=candidate, dy=d_hidden - d_kept)
        d_reset = tf.raw_ops.SigmoidGrad(y=reset, dy=d_candidate * candidate_own)
        d_update = tf.raw_ops.SigmoidGrad(y=update, dy=d_hidden * (before - candidate))
        d_own = tf.concat([d_reset, d_update, d_candidate * reset], axis=1)
        d_hidden = d_kept + tf.matmul(d_own, transposed)
        return done + 1, d_hidden, d_owns.write(time, d_own), d_candidates.write(time, d_candidate)

    no_rows = upstream[: packing.starts[0]]
    first = (0, no_rows, _per_step(steps, 3 * size), _per_step(steps, size))
    _, d_hidden, d_owns, d_candidates = _loop(steps, step, first)
    return d_owns.concat(), d_candidates.concat(), d_hidden


def _per_step(steps: Tensor, width: int) -> Any:
    return tf.TensorArray(
        tf.float32, steps, element_shape=[None, width], infer_shape=False, clear_after_read=False
    )


def _loop(steps: Tensor, step: Callable[..., tuple[Any, ...]], first: tuple[Any, ...]) -> Any:
    # One step at a time: steps that overlap hold their memory together.
    return tf.while_loop(
        lambda done, *_: done < steps, step, first, parallel_iterations=1, back_prop=False
    )
