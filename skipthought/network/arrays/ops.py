"""The ops on NumPy or CuPy arrays.

Vectors of tokens are computed only when they are pooled, for one batch of similar sentences at a
time, so that they stay in the cache. What depends on the word alone is computed once for each word.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Iterator, NamedTuple, Sequence

import numpy as np

from skipthought.base.devices import ArrayModule, module_of, to_cpu
from skipthought.base.threads import in_parallel
from skipthought.network.arrays.packing import Packed, SentenceBatch, bag_sums, longest_first
from skipthought.network.arrays.transformer import DenseOps
from skipthought.network.cells import Cell, State
from skipthought.network.ops import (
    NORM_EPSILON,
    SHORTEST,
    Activation,
    Pooling,
    Table,
    TokenActivation,
    check_option,
    head_size,
)
from skipthought.network.weights import Affine
from skipthought.text.bags import Bag

# On a CPU a batch should stay in the cache. On a GPU each step has a fixed cost to spread.
_CPU_BATCH_ROWS = 512
_CPU_BATCH_TOKENS = 1 << 14
_GPU_BATCH_ROWS = 8192
_GPU_BATCH_TOKENS = 1 << 18
_MOST_SCORES = 1 << 23  # of attention at once. They grow with the square of a sentence's length


class ArrayTokens(NamedTuple):
    sentences: Packed
    size: int
    at: Callable[[SentenceBatch, int], Any]  # [rows that reach the position, size]
    by_word: Any = None  # [distinct words, size], if a token's vector depends on its word alone
    # Yields each position with its vectors, in any order, and keeps none of them.
    walk: Callable[[SentenceBatch], Iterator[tuple[int, Any]]] | None = None
    # Gives every pooling at once, if that is quicker than walking. The mean is still a sum.
    pools: Callable[[SentenceBatch], dict[Pooling, Any]] | None = None
    # Gives [rows, longest, size] at once, with any finite values after a sentence's end.
    whole: Callable[[SentenceBatch], Any] | None = None


class ArrayOps:
    frees_python = False  # whether its work leaves the interpreter to other threads for long

    def __init__(
        self, xp: ArrayModule = np, batch_size: int | None = None, is_quantized: bool = False
    ) -> None:
        """Quantized, a teacher multiplies in eight bits."""
        self.xp = xp
        self.is_quantized = is_quantized
        self._batch_rows = batch_size or (_CPU_BATCH_ROWS if xp is np else _GPU_BATCH_ROWS)
        self._batch_tokens = _CPU_BATCH_TOKENS if xp is np else _GPU_BATCH_TOKENS

    def look_up(self, table: Table, sentences: Packed) -> ArrayTokens:
        return _by_word(sentences, table_rows(table, sentences.words))

    def add_positions(self, table: Any, inputs: ArrayTokens) -> ArrayTokens:
        def whole(batch: SentenceBatch) -> Any:
            positions = np.minimum(batch.steps, len(table) - 1)
            return self._whole(inputs, batch) + table[self.xp.asarray(positions)]

        return _by_batch(inputs.sentences, inputs.size, whole)

    def linear(
        self, layer: Affine, inputs: ArrayTokens, activation: TokenActivation | None = None
    ) -> ArrayTokens:
        apply = partial(DenseOps().linear, layer, activation=activation)
        return self._for_each_token(apply, inputs, len(layer.bias))

    def layer_norm(
        self, norm: Affine, inputs: ArrayTokens, epsilon: float = NORM_EPSILON
    ) -> ArrayTokens:
        apply = partial(DenseOps().layer_norm, norm, epsilon=epsilon)
        return self._for_each_token(apply, inputs, inputs.size)

    def attend(self, joined: ArrayTokens, heads: int, scale: float | None = None) -> ArrayTokens:
        def whole(batch: SentenceBatch) -> Any:
            values = self._whole(joined, batch)
            is_real = np.arange(len(batch.steps)) < batch.lengths[:, None, None, None]
            mask = self.xp.asarray(np.where(is_real, 0, -np.inf), np.float32)
            rows = max(1, _MOST_SCORES // (heads * len(batch.steps) ** 2))
            blocks = (slice(start, start + rows) for start in range(0, len(values), rows))
            read = [DenseOps(mask[block]).attend(values[block], heads, scale) for block in blocks]
            return self.xp.concatenate(read)

        return _by_batch(joined.sentences, heads * head_size(joined.size, heads), _once(whole))

    def add_tokens(self, parts: Sequence[ArrayTokens]) -> ArrayTokens:
        def whole(batch: SentenceBatch) -> Any:
            return DenseOps().add_tokens([self._whole(part, batch) for part in parts])

        # Two paths meet here. If it were not kept, each residual would double the work before it.
        return _by_batch(parts[0].sentences, parts[0].size, _once(whole))

    def recur(self, cell: Cell, inputs: ArrayTokens, backward: bool = False) -> ArrayTokens:
        size = len(cell.recurrent)
        products = _products(inputs, cell.input, cell.input_bias)

        def walk(batch: SentenceBatch) -> Iterator[tuple[int, Any]]:
            state = None
            for position in reversed(batch.steps) if backward else batch.steps:
                gates = products.at(batch, position)
                if state is None:  # a state of zeros needs no product
                    state = (self.xp.zeros((len(gates), size), np.float32),) * cell.state_parts
                    state, _ = cell.step(self, gates, self.xp.zeros_like(gates), state)
                else:
                    before = [self._resize_state(part, len(gates)) for part in state]
                    state = self.step(cell, gates, before)
                yield position, state[0]

        return by_walking(inputs.sentences, size, walk)

    def convolve(self, kernel: Any, bias: Any, inputs: ArrayTokens) -> ArrayTokens:
        newest, *older = (_products(inputs, kernel[tap]) for tap in reversed(range(len(kernel))))

        def walk(batch: SentenceBatch) -> Iterator[tuple[int, Any]]:
            for position in batch.steps:
                total = newest.at(batch, position) + bias
                for back, products in enumerate(older[:position], 1):
                    total += products.at(batch, position - back)[: len(total)]
                yield position, self.tanh(total)

        return by_walking(inputs.sentences, len(bias), walk)

    def join_tokens(self, parts: Sequence[ArrayTokens]) -> ArrayTokens:
        def at(batch: SentenceBatch, position: int) -> Any:
            return self.xp.hstack([part.at(batch, position) for part in parts])

        return ArrayTokens(parts[0].sentences, sum(part.size for part in parts), at)

    def pool(self, parts: Sequence[tuple[ArrayTokens, Pooling]]) -> Any:
        xp = self.xp
        sentences = parts[0][0].sentences
        size = sum(tokens.size for tokens, _ in parts)
        pooled = xp.empty((len(sentences.lengths), size), np.float32)

        distinct = {tokens.at: tokens for tokens, _ in parts}
        kinds = {at: {kind for each, kind in parts if each.at is at} for at in distinct}

        def pool_batch(rows: np.ndarray) -> None:
            batch = SentenceBatch(sentences, rows, xp)
            lengths = xp.asarray(batch.lengths[:, None], np.float32)
            pools = {
                at: tokens.pools(batch) if tokens.pools else self._pools(batch, tokens, kinds[at])
                for at, tokens in distinct.items()
            }
            blocks = [
                pools[tokens.at][kind] / lengths if kind == "mean" else pools[tokens.at][kind]
                for tokens, kind in parts
            ]
            pooled[xp.asarray(rows)] = xp.hstack(blocks)

        batches = longest_first(sentences.lengths, self._batch_rows, self._batch_tokens)
        in_parallel(pool_batch, batches, threads=xp is np)
        return pooled

    def average(self, vectors: Any, sentences: Packed) -> Any:
        sizes = sentences.per_text
        if sizes is None or (sizes == 1).all():
            return vectors
        words = sentences.lengths - 1
        bag = Bag(np.arange(len(words)), words, sizes)
        owners = bag.owners()
        shares = words / np.bincount(owners, words)[owners]
        return self.weighted_sums(Table(vectors), bag, shares)

    def sum_bag(
        self, table: Table, weights: Any, bag: Bag, saturation: float, unit: bool = False
    ) -> Any:
        return self.weighted_sums(table, bag, bag.shares(to_cpu(weights), saturation, unit))

    def weighted_sums(self, table: Table, bag: Bag, shares: np.ndarray) -> Any:
        """[texts, size]. `shares` has a weight for each of the bag's entries."""
        rows = table.own
        if table.extra is not None:
            distinct, ids = np.unique(bag.ids, return_inverse=True)
            rows = table_rows(table, distinct)
            bag = bag._replace(ids=ids)
        return self._bag_sums(rows, bag, shares.astype(np.float32))

    def project(self, vectors: Any, origin: Any, matrix: Any) -> Any:
        return (vectors - origin) @ matrix

    def normalize(self, vectors: Any, shortest: float = SHORTEST) -> Any:
        lengths = self.xp.sqrt(self.xp.einsum("ij,ij->i", vectors, vectors))[:, None]
        return vectors / self.xp.maximum(lengths, np.float32(shortest))

    def join(self, blocks: Sequence[Any], scales: Sequence[float]) -> Any:
        if list(scales) == [1]:
            return blocks[0]
        joined = self.xp.concatenate(blocks, axis=1)
        sizes = [block.shape[1] for block in blocks]
        joined *= self.xp.asarray(np.repeat(scales, sizes), np.float32)
        return joined

    def add(self, parts: Sequence[Any], scales: Sequence[float]) -> Any:
        first, *others = (part * scale for part, scale in zip(parts, scales))
        return sum(others, first)

    def activate(self, function: Activation, values: Any) -> Any:
        check_option("An activation", function, Activation)
        if function == "softmax":
            powers = self.xp.exp(values - values.max(axis=1, keepdims=True))
            return powers / powers.sum(axis=1, keepdims=True)
        if function == "sigmoid":
            return self.sigmoid(values)
        if function == "step":
            return (values > 0).astype(np.float32)
        if function in ("max", "mean"):
            return getattr(values, function)(axis=1, keepdims=True)
        # The others run only on the CPU.
        if function == "log_softmax":
            return values - np.logaddexp.reduce(values, axis=1, keepdims=True)
        if function == "log_sigmoid":
            return -np.logaddexp(0, -values)
        return np.eye(values.shape[1], dtype=np.float32)[values.argmax(axis=1)]

    # The cells' `Math`.

    def sigmoid(self, values: Any) -> Any:
        return self._scaled_sigmoid(values, 1)

    def tanh(self, values: Any) -> Any:
        squashed = self._scaled_sigmoid(values, 2)  # faster than NumPy's own tanh
        squashed -= 1
        return squashed

    def split(self, values: Any, parts: int) -> list[Any]:
        size = values.shape[1] // parts
        return [values[:, part * size : (part + 1) * size] for part in range(parts)]

    # What the decoders need as well.

    def step(self, cell: Cell, inputs: Any, state: Sequence[Any]) -> State:
        return cell.step(self, inputs, state[0] @ cell.recurrent, tuple(state))[0]

    def padded(self, tokens: ArrayTokens) -> Any:
        """[sentences, longest, size], with any finite values after a sentence's end."""
        lengths = tokens.sentences.lengths
        (rows,) = longest_first(lengths, len(lengths))
        values = self._whole(tokens, SentenceBatch(tokens.sentences, rows, self.xp))
        return values[self.xp.asarray(np.argsort(rows))]

    def _whole(self, tokens: ArrayTokens, batch: SentenceBatch) -> Any:
        if tokens.whole:
            return tokens.whole(batch)
        values = self.xp.zeros((len(batch.lengths), len(batch.steps), tokens.size), np.float32)
        for position in batch.steps:
            live = tokens.at(batch, position)
            values[: len(live), position] = live
        return values

    def _for_each_token(
        self, apply: Callable[[Any], Any], inputs: ArrayTokens, size: int
    ) -> ArrayTokens:
        if inputs.by_word is not None:
            return _by_word(inputs.sentences, apply(inputs.by_word))
        return _by_batch(inputs.sentences, size, lambda batch: apply(self._whole(inputs, batch)))

    def _bag_sums(self, rows: Any, bag: Bag, shares: np.ndarray) -> Any:
        return bag_sums(rows, bag, shares)

    def _pools(
        self, batch: SentenceBatch, tokens: ArrayTokens, kinds: set[Pooling]
    ) -> dict[Pooling, Any]:
        shape = (len(batch.words[0]), tokens.size)
        pools = {k: self.xp.full(shape, -np.inf if k == "max" else 0, np.float32) for k in kinds}
        going_on = [*map(len, batch.words[1:]), 0]  # after each position
        in_order = ((position, tokens.at(batch, position)) for position in batch.steps)
        for position, values in tokens.walk(batch) if tokens.walk else in_order:
            live = len(values)
            if "first" in pools and position == 0:
                pools["first"] = values
            if "last" in pools:
                pools["last"][going_on[position] : live] = values[going_on[position] :]
            if "mean" in pools:
                pools["mean"][:live] += values
            if "max" in pools:
                self.xp.maximum(pools["max"][:live], values, out=pools["max"][:live])
        return pools

    def _resize_state(self, state: Any, rows: int) -> Any:
        """Reading forward, rows drop out as they end. Reading backward, they join at zero."""
        if rows <= len(state):
            return state[:rows]
        joining = self.xp.zeros((rows - len(state), state.shape[1]), np.float32)
        return self.xp.concatenate([state, joining])

    def _scaled_sigmoid(self, values: Any, scale: int) -> Any:
        """scale * sigmoid(scale * values), with one new array."""
        values = values * -scale
        with np.errstate(over="ignore"):  # infinity gives the right result, 0
            self.xp.exp(values, out=values)
        values += 1
        return self.xp.divide(scale, values, out=values)


def table_rows(table: Table, ids: np.ndarray) -> np.ndarray:
    """`ids` are on the CPU. Only the rows asked for are read from a memory-mapped table."""
    trained, extra, mapping = table
    xp = module_of(trained)
    is_extra = ids >= len(trained)
    rows = trained[xp.asarray(np.where(is_extra, 0, ids))]
    if is_extra.any():
        found = extra[xp.asarray(ids[is_extra] - len(trained))]
        mapped = found if mapping is None else found @ mapping[:-1] + mapping[-1]
        rows[xp.asarray(np.flatnonzero(is_extra))] = mapped
    return rows


def _by_word(sentences: Packed, rows: Any) -> ArrayTokens:
    return ArrayTokens(sentences, rows.shape[1], lambda batch, at: rows[batch.words[at]], rows)


def by_walking(
    sentences: Packed, size: int, walk: Callable[[SentenceBatch], Iterator[tuple[int, Any]]]
) -> ArrayTokens:
    """A further layer reads the positions in its own order, so for it they are all kept."""
    by_position = _once(lambda batch: dict(walk(batch)))
    return ArrayTokens(sentences, size, lambda batch, at: by_position(batch)[at], walk=walk)


def _by_batch(sentences: Packed, size: int, whole: Callable[[SentenceBatch], Any]) -> ArrayTokens:
    kept = _once(whole)

    def at(batch: SentenceBatch, position: int) -> Any:
        return kept(batch)[: len(batch.words[position]), position]

    return ArrayTokens(sentences, size, at, whole=whole)


def _once(compute: Callable[[SentenceBatch], Any]) -> Callable[[SentenceBatch], Any]:
    """Keeps the result for as long as its batch lives."""

    def kept(batch: SentenceBatch) -> Any:
        if compute not in batch.computed:
            batch.computed[compute] = compute(batch)
        return batch.computed[compute]

    return kept


def _products(inputs: ArrayTokens, matrix: Any, bias: Any = None) -> ArrayTokens:
    def product(values: Any) -> Any:
        values = values @ matrix
        if bias is not None:
            values += bias
        return values

    if inputs.by_word is not None:
        return _by_word(inputs.sentences, product(inputs.by_word))
    return ArrayTokens(inputs.sentences, matrix.shape[1], lambda *place: product(inputs.at(*place)))
