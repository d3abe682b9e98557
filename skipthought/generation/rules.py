"""Rules that turn the next token's log-probabilities into scores.

No rule raises a score, so a hypothesis's total can only fall. The searches stop by that.
"""

from __future__ import annotations

import math
from typing import Callable, Iterable, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from skipthought.base.errors import UserError
from skipthought.generation.options import AllowedTokens, Options
from skipthought.model.lexicon import Lexicon
from skipthought.text.vocab import END, SPECIAL_TOKENS, UNKNOWN, UNKNOWN_TOKEN

Ids = Tuple[int, ...]
AllowedIds = Callable[[int, Ids], Optional[Sequence[int]]]


class Rules(NamedTuple):
    options: Options
    is_banned: np.ndarray | None = None  # [vocabulary]
    prefix: Ids = ()
    phrases: Sequence[Ids] = ()
    allowed: AllowedIds | None = None

    def scores(
        self, source: int, ids: Ids, log_probs: np.ndarray, tokens: np.ndarray
    ) -> np.ndarray:
        """Of each of the sorted `tokens`, as the one after `ids`. A forbidden one has -inf."""
        options = self.options
        places = tokens.searchsorted
        if len(ids) < len(self.prefix):  # the user's own words outrank every other rule
            return _allow_only(log_probs, places([self.prefix[len(ids)]]))
        allowed = self.allowed(source, ids) if self.allowed else None
        scores = log_probs if allowed is None else _allow_only(log_probs, allowed)
        ngram_size = options.no_repeat_ngram
        forbidden = _repeating_tokens(ids, ngram_size) if ngram_size else []
        if self.is_banned is not None:
            scores = np.where(self.is_banned[tokens], np.float32(-np.inf), scores)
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


def _allow_only(log_probs: np.ndarray, allowed: Iterable[int]) -> np.ndarray:
    scores = np.full_like(log_probs, -np.inf)
    scores[list(allowed)] = log_probs[list(allowed)]
    return scores


def _repeating_tokens(ids: Ids, size: int) -> list[int]:
    """The tokens that would end a second copy of an n-gram."""
    begun = ids[len(ids) - size + 1 :]
    return [ids[end] for end in range(size - 1, len(ids)) if ids[end - size + 1 : end] == begun]


def rules_for(lexicon: Lexicon, options: Options) -> Rules:
    prefix = tuple(lexicon.decoder_ids(lexicon.tokenizer.tokenize(options.prefix)))
    phrases = list(dict.fromkeys(_phrase_ids(lexicon, text) for text in options.phrases))
    is_unknown = None
    if options.no_unknown:
        is_unknown = np.array([token == UNKNOWN_TOKEN for token in lexicon.decoder_tokens])
    allowed = options.allowed_tokens and _callback_on_ids(lexicon, options.allowed_tokens)
    rules = Rules(options, is_unknown, prefix, phrases, allowed)
    needed = len(prefix) + sum(map(len, rules.unmet_phrases(prefix)))
    if needed > options.max_length:
        raise UserError(
            f"The prefix and phrases take {needed:,} tokens, and max_length is "
            f"{options.max_length}. Raise it."
        )
    return rules


def _phrase_ids(lexicon: Lexicon, text: str) -> Ids:
    tokens = lexicon.tokenizer.tokenize(text)
    ids = tuple(lexicon.decoder_ids(tokens))
    if not ids:
        raise UserError("One of the phrases is blank.")
    for token, index in zip(tokens, ids):
        if not lexicon.decoder_vocabulary.can_spell(index):
            raise UserError(
                f"The phrase {text!r} cannot appear: the decoder does not know the word {token!r}."
            )
    return ids


def _callback_on_ids(lexicon: Lexicon, callback: AllowedTokens) -> AllowedIds:
    vocabulary = lexicon.decoder_vocabulary

    def allowed(source: int, so_far: Ids) -> list[int] | None:
        named = callback(source, vocabulary.spell(so_far, UNKNOWN_TOKEN))
        if named is None:
            return None
        tokens = [named] if isinstance(named, str) else list(named)
        words = list(filter(vocabulary.can_spell, lexicon.decoder_ids(tokens)))
        return words + [token for token in (END, UNKNOWN) if SPECIAL_TOKENS[token] in tokens]

    return allowed
