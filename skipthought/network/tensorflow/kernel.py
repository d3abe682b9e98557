"""A faster way than dynamic_decode to run a cell over its inputs, for training.

It sorts the rows longest first and packs their tokens, so that each step runs only the rows that
are still going. Each cell's gradient is written by hand, and that of the recurrent weights is one
large product after the loop.
"""

from __future__ import annotations

from typing import Any, Callable, Dict, NamedTuple, Sequence

from skipthought.base.errors import UserError
from skipthought.network.cells import Cell, Gru, Lstm, State
from skipthought.network.tensorflow.compat import Tensor, serial_loop, step_array, tf
from skipthought.network.tensorflow.ops import MATH, token_positions
from skipthought.network.tensorflow.precision import Matmul, shortfall

_ROW_STEP = 4  # a step runs a multiple of this many rows, so that its product has few shapes


class _Packing(NamedTuple):
    """A step's last few rows may be padding. Nothing reads their outputs."""

    order: Tensor  # [batch]: the sentences, longest first
    live: Tensor  # [steps]: how many of them each step runs
    starts: Tensor  # [steps]: where each step's tokens start
    sentences: Tensor  # [packed tokens]: the sentence of each
    rows: Tensor  # [packed tokens]: the row of each in the input products
    places: Tensor  # [real tokens], sentence after sentence: the place of each among the packed


class _Trace(NamedTuple):
    """What the gradient needs of each step, as arrays."""

    factors: Any  # the state as the recurrent product took it
    before: list[Any]  # the state
    gates: list[Any]


class _StepGradient(NamedTuple):
    inputs: State  # [rows, size] for each gate
    recurrent: State  # the same, of the recurrent product
    state: State  # of the state before the step, apart from its way through that product
    biases: State  # of the cell's weights that follow `recurrent`


class _Derivative(NamedTuple):
    gate_count: int  # how many values the cell's `step` returns as its gates
    of_step: Callable[[State, State, State], _StepGradient]  # from (state before, gates, upstream)


def unroll(
    cell: Cell,
    products: Tensor,
    rows: Tensor,
    lengths: Tensor,
    state: State,
    condition: Tensor,
    matmul: Matmul,
) -> Tensor:
    if type(cell) not in _DERIVATIVES:
        raise UserError(
            f"The fast kernel has no gradient for the cell {type(cell).__name__}. Set "
            "train.kernel=seq2seq."
        )
    packing = _pack(rows, lengths)
    batch = tf.size(lengths)
    conditions = [] if condition is None else [condition]
    weights = [tf.identity(weight) for weight in (cell.recurrent, *cell.biases)]

    @tf.custom_gradient
    def run(products: Tensor, *others: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
        read = type(cell)(None, None, *others[-len(weights) :])
        in_order = [tf.gather(each, packing.order) for each in others[: -len(weights)]]
        packed, trace = _forward(packing, read, products, in_order, matmul)

        def gradient(upstream: Tensor) -> list[Tensor]:
            upstream = tf.convert_to_tensor(upstream)
            upstream = tf.unsorted_segment_sum(upstream, packing.places, tf.size(packing.rows))
            d = _backward(packing, read, trace, upstream, matmul)
            ranks = tf.invert_permutation(packing.order)

            def inputs_by(owners: Tensor, count: Tensor) -> Tensor:
                sums = [tf.unsorted_segment_sum(gate, owners, count) for gate in d.inputs]
                return tf.concat(sums, axis=1)

            return [
                inputs_by(packing.rows, tf.shape(products)[0]),
                *(tf.gather(_pad_rows(part, batch), ranks) for part in d.state),
                *(inputs_by(packing.sentences, batch) for _ in conditions),
                *d.recurrent,
                *d.biases,
            ]

        return tf.gather(packed, packing.places), gradient

    return run(products, *state, *conditions, *weights)


def _pack(rows: Tensor, lengths: Tensor) -> _Packing:
    batch = tf.size(lengths)
    longest_first, order = tf.nn.top_k(lengths, batch)
    is_real = tf.range(tf.maximum(longest_first[0], 1))[:, None] < longest_first  # [steps, batch]
    live = tf.reduce_sum(tf.cast(is_real, tf.int32), axis=1)
    live = tf.clip_by_value(live + shortfall(live, _ROW_STEP), 1, batch)
    starts = tf.cumsum(live, exclusive=True)
    steps, ranks = token_positions(live)
    sentences = tf.gather(order, ranks)
    owners, positions = token_positions(lengths)
    return _Packing(
        order,
        live,
        starts,
        sentences,
        tf.gather_nd(rows, tf.stack([sentences, steps], axis=1)),
        tf.gather(starts, positions) + tf.gather(tf.invert_permutation(order), owners),
    )


def _forward(
    packing: _Packing, cell: Cell, products: Tensor, start: Sequence[Tensor], matmul: Matmul
) -> tuple[Tensor, _Trace]:
    """The packed outputs. `start` is the first state, and then the condition if there is one."""
    size = int(cell.recurrent.shape[0])
    steps = tf.size(packing.live)
    recurrent = matmul.rounded(cell.recurrent)
    conditions = start[cell.state_parts :]

    def step(time: Tensor, state: State, outputs: Any, trace: _Trace) -> tuple[Any, ...]:
        first = packing.starts[time]
        live = packing.live[time]
        before = tuple(part[:live] for part in state)
        inputs = tf.gather(products, packing.rows[first : first + live])
        for condition in conditions:
            inputs += condition[:live]
        factor = matmul.rounded(before[0])
        after, gates = cell.step(MATH, inputs, tf.cast(factor @ recurrent, tf.float32), before)
        values = _Trace(factor, list(before), list(gates))
        trace = tf.nest.map_structure(lambda array, value: array.write(time, value), trace, values)
        return time + 1, list(after), outputs.write(time, after[0]), trace

    trace = _Trace(
        step_array(steps + 1, size, matmul.dtype),
        [step_array(steps, size) for _ in range(cell.state_parts)],
        [step_array(steps, size) for _ in range(_DERIVATIVES[type(cell)].gate_count)],
    )
    first = (0, list(start[: cell.state_parts]), step_array(steps, size), trace)
    _, _, outputs, trace = serial_loop(steps, step, first)
    return outputs.concat(), trace


def _backward(
    packing: _Packing, cell: Cell, trace: _Trace, upstream: Tensor, matmul: Matmul
) -> _StepGradient:
    """The gradients of all steps together: of the first state, and of the recurrent weights."""
    size, width = map(int, cell.recurrent.shape)
    steps = tf.size(packing.live)
    # Once, because a product that transposes is far slower.
    transposed = tf.transpose(matmul.rounded(cell.recurrent))

    def step(
        done: Tensor, d_inputs: list[Any], d_factors: Any, d_state: list[Tensor], d_biases: Any
    ) -> tuple[Any, ...]:
        time = steps - 1 - done
        first = packing.starts[time]
        live = packing.live[time]
        before = tuple(array.read(time) for array in trace.before)
        gates = tuple(array.read(time) for array in trace.gates)
        d_after = [_pad_rows(part, live) for part in d_state]
        d_after[0] += upstream[first : first + live]
        d = _DERIVATIVES[type(cell)].of_step(before, gates, tuple(d_after))
        d_factor = tf.concat([matmul.rounded(gate) for gate in d.recurrent], axis=1)
        return (
            done + 1,
            [array.write(time, gate) for array, gate in zip(d_inputs, d.inputs)],
            d_factors.write(time, d_factor),
            [d.state[0] + tf.cast(d_factor @ transposed, tf.float32), *d.state[1:]],
            [total + more for total, more in zip(d_biases, d.biases)],
        )

    def joined(array: Any, columns: int) -> Tensor:
        """With the padding that `matmul` would otherwise make a copy to add."""
        padding = tf.zeros([shortfall(tf.size(packing.rows)), columns], matmul.dtype)
        return array.write(steps, padding).concat()

    first = (
        0,
        [step_array(steps, size) for _ in range(width // size)],
        step_array(steps + 1, width, matmul.dtype),
        [upstream[: packing.starts[0]]] * cell.state_parts,  # no rows yet
        [tf.zeros_like(bias) for bias in cell.biases],
    )
    _, d_inputs, d_factors, d_state, d_biases = serial_loop(steps, step, first)
    d_recurrent = matmul(joined(trace.factors, size), joined(d_factors, width), transpose_a=True)
    d_inputs = tuple(array.concat() for array in d_inputs)
    return _StepGradient(d_inputs, (d_recurrent,), tuple(d_state), tuple(d_biases))


def _pad_rows(values: Tensor, rows: Tensor) -> Tensor:
    return tf.pad(values, [[0, rows - tf.shape(values)[0]], [0, 0]])


def _gru_gradient(before: State, gates: State, upstream: State) -> _StepGradient:
    reset, update, candidate, candidate_recurrent = gates
    (d_hidden,) = upstream
    d_kept = d_hidden * update
    d_candidate = _through_tanh(candidate, d_hidden - d_kept)
    d_reset = _through_sigmoid(reset, d_candidate * candidate_recurrent)
    d_update = _through_sigmoid(update, d_hidden * (before[0] - candidate))
    d_candidate_recurrent = d_candidate * reset
    return _StepGradient(
        (d_reset, d_update, d_candidate),
        (d_reset, d_update, d_candidate_recurrent),
        (d_kept,),
        (tf.reduce_sum(d_candidate_recurrent, axis=0),),
    )


def _lstm_gradient(before: State, gates: State, upstream: State) -> _StepGradient:
    input_gate, forget_gate, candidate, output_gate, tanh_memory = gates
    d_hidden, d_memory = upstream
    d_memory += _through_tanh(tanh_memory, d_hidden * output_gate)
    d_gates = (
        _through_sigmoid(input_gate, d_memory * candidate),
        _through_sigmoid(forget_gate, d_memory * before[1]),
        _through_tanh(candidate, d_memory * input_gate),
        _through_sigmoid(output_gate, d_hidden * tanh_memory),
    )
    return _StepGradient(d_gates, d_gates, (tf.zeros_like(d_hidden), d_memory * forget_gate), ())


def _through_tanh(output: Tensor, upstream: Tensor) -> Tensor:
    return tf.raw_ops.TanhGrad(y=output, dy=upstream)


def _through_sigmoid(output: Tensor, upstream: Tensor) -> Tensor:
    return tf.raw_ops.SigmoidGrad(y=output, dy=upstream)


_DERIVATIVES: Dict[type, _Derivative] = {
    Gru: _Derivative(4, _gru_gradient),
    Lstm: _Derivative(5, _lstm_gradient),
}
