"""Rules that turn the next token's log-probabilities into scores.

No rule raises a score, so a hypothesis's total can only fall. The searches stop by that.
"""

from __future__ import annotations

import math
from typing import Callable, Iterable, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from skipthought.generation.options import Options
from skipthought.text.vocab import END, UNKNOWN

Ids = Tuple[int, ...]
AllowedIds = Callable[[int, Ids], Optional[Sequence[int]]]


class Rules(NamedTuple):
    options: Options
    prefix: Ids = ()
    phrases: Sequence[Ids] = ()
    allowed: AllowedIds | None = None

    def scores(
        self, source: int, ids: Ids, log_probs: np.ndarray, tokens: np.ndarray
    ) -> np.ndarray:
        """Of each of the sorted `tokens`, as the one after `ids`. A forbidden one has -inf."""
        options, places = self.options, tokens.searchsorted
        if len(ids) < len(self.prefix):  # the user's own words outrank every other rule
            return _only(log_probs, places([self.prefix[len(ids)]]))
        allowed = self.allowed(source, ids) if self.allowed else None
        scores = log_probs if allowed is None else _only(log_probs, allowed)
        forbidden = _repeating(ids, options.no_repeat_ngram) if options.no_repeat_ngram else []
        if options.no_unknown:
            forbidden.append(UNKNOWN)
        if len(ids) < options.min_length or self.unmet_phrases(ids):
            forbidden.append(END)
        if forbidden or options.repetition_penalty > 1:
            scores = scores.copy()
            scores[places(list(set(ids)))] -= math.log(options.repetition_penalty)
            scores[places(forbidden)] = -np.inf
        return scores

    def unmet_phrases(self, ids: Ids) -> list[Ids]:
        return [
            phrase
            for phrase in self.phrases
            if not any(ids[start : start + len(phrase)] == phrase for start in range(len(ids)))
        ]


def _only(log_probs: np.ndarray, allowed: Iterable[int]) -> np.ndarray:
    scores = np.full_like(log_probs, -np.inf)
    scores[list(allowed)] = log_probs[list(allowed)]
    return scores


def _repeating(ids: Ids, size: int) -> list[int]:
    """The tokens that would end a second copy of an n-gram."""
    begun = ids[len(ids) - size + 1 :]
    return [ids[end] for end in range(size - 1, len(ids)) if ids[end - size + 1 : end] == begun]
