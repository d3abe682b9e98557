"""Runs a pretrained encoder: by ONNX Runtime on a CPU, and by CuPy on a GPU."""

from __future__ import annotations

import itertools
import threading
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, Callable, Iterator, Sequence

import numpy as np

from skipthought.backends.arrays.attention import ArrayAttention
from skipthought.files.reading import in_chunks
from skipthought.modeling.transformer import Transformer, relative_buckets
from skipthought.system.devices import module_of, to_cpu
from skipthought.system.errors import UserError
from skipthought.system.threads import in_parallel
from skipthought.text.subwords import id_reader

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 512, 1 << 15
_CHARACTERS_A_TOKEN = 100  # more than any token has, so the rest of a text need not be tokenised
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")


def require_teacher_extra(purpose: str) -> None:
    if not all(map(find_spec, ("onnx", "onnxruntime", "tokenizers"))):
        raise UserError(f"{purpose} needs the extra skipthought[teacher]. Install it.")


class Teacher:
    def __init__(self, transformer: Transformer, tokenizer: str, is_rough: bool = False) -> None:
        """`tokenizer` is a tokenizer.json. A rough teacher is faster, and will do to learn from."""
        self.shape, self.tokenizer = transformer.shape, tokenizer
        self._transformer, self._is_rough = transformer, is_rough
        self._xp = module_of(transformer.words)
        self._states: Callable[[Any, Any], Any] | None = None
        self._lock = threading.Lock()
        self._memory: dict[tuple[str, str], np.ndarray] | None = None

    def roughly(self) -> Teacher:
        return Teacher(self._transformer, self.tokenizer, is_rough=True)

    def vectors(self, texts: Sequence[str], prompt_name: str | None = None) -> np.ndarray:
        """[texts, size], on the CPU and not normalised. A blank text gets zeros."""
        prompt, memory = self._prompt(prompt_name), {} if self._memory is None else self._memory
        new = [text for text in dict.fromkeys(texts) if text.strip()]
        new = [text for text in new if (prompt, text) not in memory]
        skipped = len(self.ids([prompt])[0]) - 1 if prompt and not self.shape.pools_prompt else 0
        found = self.vectors_of_ids(self.ids([prompt + text for text in new]), skipped)
        memory.update(zip(((prompt, text) for text in new), found))
        blank = np.zeros(self.shape.size, np.float32)
        return np.reshape(
            [memory.get((prompt, t), blank) for t in texts] or blank[:0], (-1, len(blank))
        )

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """For a while, a text that comes again is not encoded again."""
        self._memory = {}
        try:
            yield
        finally:
            self._memory = None

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """With the special tokens, and cut to the teacher's limit."""
        require_teacher_extra(f"The pretrained encoder {self.shape.name}")
        limit, read = self.shape.max_tokens, id_reader(self.tokenizer)
        cut = (text.strip()[: limit * _CHARACTERS_A_TOKEN] for text in texts)
        rows = map(read, map(str.lower, cut) if self.shape.lowercase else cut)
        return [row if len(row) <= limit else row[: limit - 1] + row[-1:] for row in rows]

    def vectors_of_ids(self, rows: Sequence[Sequence[int]], skipped: int = 0) -> np.ndarray:
        """The first `skipped` tokens of each row are read, but not pooled."""
        vectors = np.empty((len(rows), self.shape.size), np.float32)
        budget = _CPU_BATCH_TOKENS if self._xp is np else _GPU_BATCH_TOKENS
        order = sorted(range(len(rows)), key=lambda row: -len(rows[row]))
        batches = [
            batch
            for length, alike in itertools.groupby(order, lambda row: len(rows[row]))
            for batch in in_chunks(alike, max(1, budget // length))
        ]

        def encode(batch: list[int]) -> None:
            vectors[batch] = to_cpu(self._encoded(np.array([rows[row] for row in batch]), skipped))

        in_parallel(encode, batches, threads=self._xp is np)
        return vectors

    def _encoded(self, ids: np.ndarray, skipped: int) -> Any:
        xp, weights, tokens = self._xp, self._transformer, ids.shape[1]
        bias = None
        if weights.relative is not None:
            bias = weights.relative[:, xp.asarray(relative_buckets(tokens))].copy()
        states = self._compiled()(weights.words[xp.asarray(ids)] + weights.positions[:tokens], bias)
        skipped = min(skipped, tokens - 1)
        pooled = xp.hstack([_pooled(states, kind, skipped) for kind in self.shape.pooling])
        for layer, shape in zip(weights.dense, self.shape.dense):
            pooled = pooled @ layer.weights + layer.bias
            pooled = xp.tanh(pooled) if shape.tanh else pooled
        return pooled

    def _compiled(self) -> Callable[[Any, Any], Any]:
        with self._lock:
            if self._states is None and self._xp is np:
                from skipthought.backends.onnx.attention import compiled

                self._states = compiled(self._transformer, self._is_rough)
            elif self._states is None:
                self._states = partial(self._transformer.states, ArrayAttention(self._xp))
            return self._states

    def _prompt(self, name: str | None) -> str:
        prompts = self.shape.prompts
        names = _DOCUMENT_PROMPTS if name == "document" else [name or ""]
        return next((prompts[each] for each in names if prompts.get(each)), prompts.get("", ""))


def _pooled(states: Any, kind: str, skipped: int) -> Any:
    xp, states = module_of(states), states[:, skipped:]
    if kind in ("cls", "lasttoken"):
        return states[:, 0 if kind == "cls" else -1]
    if kind == "max":
        return states.max(axis=1)
    count = states.shape[1]
    weights = skipped + np.arange(1, count + 1) if kind == "weightedmean" else np.ones(count)
    total = count**0.5 if kind == "mean_sqrt_len_tokens" else weights.sum()
    return xp.asarray(weights / total, np.float32) @ states
