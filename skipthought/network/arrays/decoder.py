"""Decoders as one step function, and scoring by teacher forcing.

A step runs where the weights are. Its log-probabilities stay there, for the caller to pick from.
All else that goes in and comes out is on the CPU, with the searches.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence, Union

import numpy as np

from skipthought.base.devices import module_of, to_cpu
from skipthought.network.architecture import Direction
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.arrays.packing import Packed, pack_sentences
from skipthought.network.decoder import IMPOSSIBLE
from skipthought.network.network import Network
from skipthought.text.vocab import START

_CACHED_CELLS = 1 << 17


class Step(NamedTuple):
    log_probs: Any  # [rows, vocabulary]: of the next token
    state: np.ndarray  # [rows, size]
    attention: np.ndarray | None  # [rows, longest source + 1]


class ArrayDecoder:
    """One decoder, set to one batch of sources. Its state's parts stand side by side."""

    def __init__(
        self, network: Network, direction: Direction, sources: Sequence[Sequence[int]]
    ) -> None:
        self._weights = weights = network.decoders[direction]
        self._ops = ops = ArrayOps(module_of(weights.embedding))
        encoded = network.encode(ops, pack_sentences(sources))
        state, self._condition = weights.conditioning.begin(ops, encoded.thought)
        self.first_state = to_cpu(ops.xp.hstack(state))  # [sources, state parts * size]
        if weights.attention:
            states = ops.padded(ops.join_tokens(encoded.states))
            self._keys = states @ weights.attention.keys
            self._values = states @ weights.attention.values
            is_padding = np.arange(states.shape[1]) > [[len(source)] for source in sources]
            self._padding = ops.xp.asarray(np.where(is_padding, IMPOSSIBLE, 0), np.float32)

    def step(self, sources: np.ndarray, ids: np.ndarray, state: np.ndarray) -> Step:
        """Each row continues one of the sources, and reads one token."""
        weights = self._weights
        cell = weights.cell
        ops = self._ops
        xp = ops.xp
        sources, ids, state = map(xp.asarray, (sources, ids, state))
        inputs = weights.embedding[ids] @ cell.input + cell.input_bias
        if self._condition is not None:
            inputs += self._condition[sources]
        parts = ops.step(cell, inputs, ops.split(state, cell.state_parts))
        outputs = parts[0]
        attention = None
        if weights.attention:
            matches = xp.einsum("rsd,rd->rs", self._keys[sources], outputs)
            attention = xp.exp(_log_softmax(matches, self._padding[sources]))
            context = xp.einsum("rs,rsd->rd", attention, self._values[sources])
            outputs = weights.attention.output(ops, outputs, context)
            attention = to_cpu(attention)
        log_probs = _log_softmax(outputs @ weights.output.weights.T, weights.output.bias)
        return Step(log_probs, to_cpu(xp.hstack(parts)), attention)


class Ensemble:
    """The mean of several decoders' probabilities. Its state is theirs, side by side."""

    def __init__(self, members: Sequence[ArrayDecoder]) -> None:
        self._members = members
        self.first_state = np.hstack([member.first_state for member in members])
        self._ends = np.cumsum([member.first_state.shape[1] for member in members])[:-1]

    def step(self, sources: np.ndarray, ids: np.ndarray, state: np.ndarray) -> Step:
        states = np.split(state, self._ends, axis=1)
        steps = [member.step(sources, ids, part) for member, part in zip(self._members, states)]
        xp = module_of(steps[0].log_probs)
        log_probs = xp.stack([step.log_probs for step in steps])
        peak = log_probs.max(axis=0)
        attentions = [step.attention for step in steps if step.attention is not None]
        return Step(
            peak + xp.log(xp.exp(log_probs - peak).mean(axis=0)),
            np.hstack([step.state for step in steps]),
            np.mean(attentions, axis=0) if attentions else None,
        )


Stepper = Union[ArrayDecoder, Ensemble]


def teacher_forced(decoder: Stepper, targets: Sequence[Sequence[int]]) -> list[list[float]]:
    """The log-probability of each token of each source's target. A whole target ends in </s>."""
    scored: list[list[float]] = [[] for _ in targets]
    packed = Packed.of(targets)
    rows = np.argsort(-packed.lengths, kind="stable")
    state = decoder.first_state[rows]
    previous = np.full(len(rows), START)
    for places in packed.by_step(rows):
        labels = packed.words[places]
        live = len(places)
        log_probs, state, _ = decoder.step(rows[:live], previous[:live], state[:live])
        xp = module_of(log_probs)
        picked = log_probs[xp.asarray(np.arange(live)), xp.asarray(labels)]
        for row, value in zip(rows, to_cpu(picked).tolist()):
            scored[row].append(value)
        previous = labels
    return scored


def _log_softmax(logits: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Works in place on a few rows at a time, so that they stay in the cache."""
    xp = module_of(logits)
    bias = xp.broadcast_to(bias, logits.shape)
    rows = max(1, _CACHED_CELLS // logits.shape[1]) if xp is np else len(logits)
    for start in range(0, len(logits), rows):
        block = logits[start : start + rows]
        block += bias[start : start + rows]
        block -= block.max(axis=1, keepdims=True)
        block -= xp.log(xp.exp(block).sum(axis=1, keepdims=True))
    return logits
