"""A faster way than dynamic_decode to run a cell over its inputs, for training.

It sorts the rows longest first and packs their tokens, so that each step runs only the rows that
are still going. The recurrent weights' gradient is one large product after the loop.
"""

from __future__ import annotations

from typing import Any, Callable, NamedTuple, Sequence

from skipthought.backends.tensorflow.cells import MATH
from skipthought.backends.tensorflow.compat import Tensor, serial_loop, step_array, tf
from skipthought.backends.tensorflow.gradients import DERIVATIVES, StepGradient
from skipthought.backends.tensorflow.precision import Matmul
from skipthought.modeling.cells import Cell, State


class _Packing(NamedTuple):
    order: Tensor  # [batch]: the sentences, longest first
    live: Tensor  # [steps]: how many of them each step runs
    starts: Tensor  # [steps]: where each step's tokens start
    sentences: Tensor  # [tokens]: the sentence of each packed token
    rows: Tensor  # [tokens]: its row of the input products
    places: Tensor  # [tokens]: its place when tokens go sentence after sentence


def unroll(
    cell: Cell,
    products: Tensor,
    rows: Tensor,
    lengths: Tensor,
    state: State,
    condition: Tensor,
    matmul: Matmul,
) -> Tensor:
    packing = _pack(rows, lengths)
    batch = tf.size(lengths)
    conditions = [] if condition is None else [condition]
    weights = [tf.identity(weight) for weight in cell[2:]]  # the recurrent ones

    @tf.custom_gradient
    def run(products: Tensor, *others: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
        read = type(cell)(None, None, *others[-len(weights) :])
        in_order = [tf.gather(each, packing.order) for each in others[: -len(weights)]]
        packed, trace = _forward(packing, read, products, in_order)

        def gradient(upstream: Tensor) -> list[Tensor]:
            upstream = tf.gather(tf.convert_to_tensor(upstream), packing.places)
            d = _backward(packing, read, trace, upstream)
            ranks = tf.invert_permutation(packing.order)
            return [
                tf.unsorted_segment_sum(d.inputs, packing.rows, tf.shape(products)[0]),
                *(tf.gather(_pad_rows(part, batch), ranks) for part in d.state),
                *(tf.unsorted_segment_sum(d.inputs, packing.sentences, batch) for _ in conditions),
                matmul(trace[0].concat(), d.recurrent, transpose_a=True),
                *d.biases,
            ]

        return tf.gather(packed, tf.invert_permutation(packing.places)), gradient

    return run(products, *state, *conditions, *weights)


def _pack(rows: Tensor, lengths: Tensor) -> _Packing:
    longest_first, order = tf.nn.top_k(lengths, tf.size(lengths))
    is_live = tf.range(tf.maximum(longest_first[0], 1))[:, None] < longest_first  # [steps, batch]
    live = tf.reduce_sum(tf.cast(is_live, tf.int32), axis=1)
    steps, ranks = tf.unstack(tf.cast(tf.where(is_live), tf.int32), axis=1)
    sentences = tf.gather(order, ranks)
    return _Packing(
        order,
        live,
        tf.cumsum(live, exclusive=True),
        sentences,
        tf.gather_nd(rows, tf.stack([sentences, steps], axis=1)),
        tf.gather(tf.cumsum(lengths, exclusive=True), sentences) + steps,
    )


def _forward(
    packing: _Packing, cell: Cell, products: Tensor, start: Sequence[Tensor]
) -> tuple[Tensor, list[Any]]:
    """The packed outputs, and a trace of each step: the state before it, and then its gates.

    `start` is the first state, and then the condition if there is one.
    """
    size = int(cell.recurrent.shape[0])
    steps = tf.size(packing.live)
    first_state = list(start[: cell.state_parts])
    conditions = start[cell.state_parts :]

    def step(time: Tensor, state: State, outputs: Any, trace: list[Any]) -> tuple[Any, ...]:
        first = packing.starts[time]
        live = packing.live[time]
        before = tuple(part[:live] for part in state)
        inputs = tf.gather(products, packing.rows[first : first + live])
        for condition in conditions:
            inputs += condition[:live]
        after, gates = cell.step(MATH, inputs, tf.matmul(before[0], cell.recurrent), before)
        trace = [array.write(time, value) for array, value in zip(trace, (*before, *gates))]
        return time + 1, list(after), outputs.write(time, after[0]), trace

    traced = cell.state_parts + DERIVATIVES[type(cell)].gate_count
    outputs, *trace = (step_array(steps, size) for _ in range(1 + traced))
    _, _, outputs, trace = serial_loop(steps, step, (0, first_state, outputs, trace))
    return outputs.concat(), trace


def _backward(packing: _Packing, cell: Cell, trace: list[Any], upstream: Tensor) -> StepGradient:
    """The gradients of all steps together. That of the state is the first state's."""
    parts = cell.state_parts
    gates = int(cell.recurrent.shape[1])
    steps = tf.size(packing.live)
    transposed = tf.transpose(cell.recurrent)  # once: a product that transposes is far slower

    def step(
        done: Tensor, d_inputs: Any, d_recurrent: Any, carried: list[Tensor]
    ) -> tuple[Any, ...]:
        time = steps - 1 - done
        first = packing.starts[time]
        live = packing.live[time]
        traced = tuple(array.read(time) for array in trace)
        d_after = [_pad_rows(part, live) for part in carried[:parts]]
        d_after[0] += upstream[first : first + live]
        d = DERIVATIVES[type(cell)].of_step(traced[:parts], traced[parts:], tuple(d_after))
        d_biases = [total + more for total, more in zip(carried[parts:], d.biases)]
        carried = [d.state[0] + tf.matmul(d.recurrent, transposed), *d.state[1:], *d_biases]
        d_inputs = d_inputs.write(time, d.inputs)
        d_recurrent = d_recurrent.write(time, d.recurrent)
        return done + 1, d_inputs, d_recurrent, carried

    no_rows = upstream[: packing.starts[0]]
    carried = [no_rows] * parts + [tf.zeros_like(bias) for bias in cell[3:]]
    first = (0, step_array(steps, gates), step_array(steps, gates), carried)
    _, d_inputs, d_recurrent, carried = serial_loop(steps, step, first)
    return StepGradient(
        d_inputs.concat(), d_recurrent.concat(), tuple(carried[:parts]), tuple(carried[parts:])
    )


def _pad_rows(values: Tensor, rows: Tensor) -> Tensor:
    return tf.pad(values, [[0, rows - tf.shape(values)[0]], [0, 0]])
