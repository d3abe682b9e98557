"""The gradient of each cell's step, written by hand for the fast kernel."""

from __future__ import annotations

from typing import Callable, Dict, NamedTuple

from skipthought.network.cells import Gru, Lstm, State
from skipthought.network.tensorflow.compat import Tensor, tf


class StepGradient(NamedTuple):
    inputs: State  # [rows, size] for each gate
    recurrent: State  # the same, of the recurrent product
    state: State  # of the state before the step, apart from its way through that product
    biases: State  # of the cell's weights that follow `recurrent`


class Derivative(NamedTuple):
    gate_count: int  # how many values the cell's `step` returns as its gates
    of_step: Callable[[State, State, State], StepGradient]  # from (state before, gates, upstream)


def _gru(before: State, gates: State, upstream: State) -> StepGradient:
    reset, update, candidate, candidate_recurrent = gates
    (d_hidden,) = upstream
    d_kept = d_hidden * update
    d_candidate = _through_tanh(candidate, d_hidden - d_kept)
    d_reset = _through_sigmoid(reset, d_candidate * candidate_recurrent)
    d_update = _through_sigmoid(update, d_hidden * (before[0] - candidate))
    d_candidate_recurrent = d_candidate * reset
    return StepGradient(
        (d_reset, d_update, d_candidate),
        (d_reset, d_update, d_candidate_recurrent),
        (d_kept,),
        (tf.reduce_sum(d_candidate_recurrent, axis=0),),
    )


def _lstm(before: State, gates: State, upstream: State) -> StepGradient:
    input_gate, forget_gate, candidate, output_gate, tanh_memory = gates
    d_hidden, d_memory = upstream
    d_memory += _through_tanh(tanh_memory, d_hidden * output_gate)
    d_gates = (
        _through_sigmoid(input_gate, d_memory * candidate),
        _through_sigmoid(forget_gate, d_memory * before[1]),
        _through_tanh(candidate, d_memory * input_gate),
        _through_sigmoid(output_gate, d_hidden * tanh_memory),
    )
    return StepGradient(d_gates, d_gates, (tf.zeros_like(d_hidden), d_memory * forget_gate), ())


def _through_tanh(output: Tensor, upstream: Tensor) -> Tensor:
    return tf.raw_ops.TanhGrad(y=output, dy=upstream)


def _through_sigmoid(output: Tensor, upstream: Tensor) -> Tensor:
    return tf.raw_ops.SigmoidGrad(y=output, dy=upstream)


DERIVATIVES: Dict[type, Derivative] = {Gru: Derivative(4, _gru), Lstm: Derivative(5, _lstm)}
