"""The options of `generate`, and the rules by which they turn log-probabilities into scores.

No rule raises a score, so a hypothesis's total can only fall. The searches stop by that.
"""

from __future__ import annotations

import math
from typing import Any, Callable, Iterable, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError
from typing_extensions import Annotated, Literal

from skipthought.base.errors import UserError
from skipthought.base.schemas import Section, as_list
from skipthought.config.parsing import explain
from skipthought.model.lexicon import Lexicon
from skipthought.text.vocab import END, MAX_TOKENS, SPECIAL_TOKENS, UNKNOWN, UNKNOWN_TOKEN

# A source's index and the tokens so far, to the tokens that may follow; or None for any.
AllowedTokens = Callable[[int, List[str]], Optional[Iterable[str]]]

_ONLY_FOR = {
    "beam_size": ["beam"],
    "phrases": ["beam"],
    "n_best": ["beam", "best-first"],
    "length_penalty": ["beam", "best-first"],
    "max_expansions": ["best-first"],
    **{name: ["sample"] for name in ("samples", "temperature", "top_k", "top_p", "seed")},
}
_IN_TENSORFLOW = {"engine", "method", "direction", "beam_size", "n_best", "max_length", "raw"}
Ids = Tuple[int, ...]
AllowedIds = Callable[[int, Ids], Optional[Sequence[int]]]


class Options(Section):
    method: Literal["greedy", "beam", "best-first", "sample"] = "greedy"
    direction: Literal["next", "previous"] = "next"
    engine: Literal["numpy", "tensorflow"] = "numpy"
    story: Optional[int] = Field(default=None, ge=1, le=1000)
    raw: bool = False

    n_best: int = Field(default=1, ge=1, le=1000)
    beam_size: int = Field(default=5, ge=1, le=1000)
    length_penalty: float = Field(default=0, ge=-10, le=10)
    max_expansions: int = Field(default=500, ge=1, le=10_000)
    samples: int = Field(default=1, ge=1, le=10_000)
    temperature: float = Field(default=1, gt=0)
    top_k: Optional[int] = Field(default=None, ge=1)
    top_p: float = Field(default=1, gt=0, le=1)
    seed: Optional[int] = Field(default=None, ge=0)

    min_length: int = Field(default=0, ge=0)
    max_length: int = Field(default=50, ge=1, le=MAX_TOKENS)
    repetition_penalty: float = Field(default=1, ge=1)
    no_repeat_ngram: Optional[int] = Field(default=None, ge=1)
    no_unknown: bool = False
    prefix: str = ""
    phrases: Annotated[List[str], BeforeValidator(as_list)] = Field(default=[], max_length=100)
    allowed_tokens: Optional[AllowedTokens] = None

    @property
    def width(self) -> int:
        """About how many hypotheses' worth of memory one source takes."""
        widths = {"beam": self.beam_size, "best-first": self.max_expansions // 50 + 1}
        return widths.get(self.method, self.samples)


def checked_options(**given: Any) -> Options:
    """None stands for an option that was not given."""
    given = {name: value for name, value in given.items() if value is not None}
    try:
        options = Options(**given)
    except ValidationError as error:
        raise UserError(explain(error, depth=1)) from None
    if options.n_best == 1:  # every search gives at least its best
        given.pop("n_best", None)
    for name in given:
        if options.method not in _ONLY_FOR.get(name, [options.method]):
            wants_samples = name == "n_best" and options.method == "sample"
            hint = " For several samples, set samples." if wants_samples else ""
            raise UserError(
                f"{name} applies only when the method is {' or '.join(_ONLY_FOR[name])}.{hint}"
            )
        if options.engine == "tensorflow" and name not in _IN_TENSORFLOW:
            raise UserError(f"{name} applies only when the engine is numpy.")
    if options.engine == "tensorflow" and options.method not in ("greedy", "beam"):
        raise UserError(f"The method {options.method} needs the numpy engine.")
    if "beam_size" not in given:
        options.beam_size = max(options.beam_size, options.n_best)
    if options.n_best > options.beam_size:
        raise UserError(f"n_best cannot be more than beam_size ({options.beam_size}).")
    if options.min_length > options.max_length:
        raise UserError(f"min_length cannot be more than max_length ({options.max_length}).")
    if options.story and max(options.n_best, options.samples) > 1:
        raise UserError("A story takes one sentence at a time. Leave out n_best and samples.")
    return options


class Rules(NamedTuple):
    options: Options
    is_banned: np.ndarray | None = None  # [vocabulary]: the unknown word, and the hashed ones
    prefix: Ids = ()
    phrases: Sequence[Ids] = ()
    allowed: AllowedIds | None = None
    copies: int | None = None  # the most unknown words, each to stand for one of the source's

    def scores(
        self, source: int, ids: Ids, log_probs: np.ndarray, tokens: np.ndarray
    ) -> np.ndarray:
        """The score of each of the sorted `tokens` after `ids`. A forbidden one has -inf."""
        options = self.options
        places = tokens.searchsorted
        if len(ids) < len(self.prefix):  # the user's own words outrank every other rule
            return _allow_only(log_probs, places([self.prefix[len(ids)]]))
        allowed = self.allowed(source, ids) if self.allowed else None
        scores = log_probs if allowed is None else _allow_only(log_probs, allowed)
        ngram_size = options.no_repeat_ngram
        forbidden = _repeating_tokens(ids, ngram_size) if ngram_size else []
        if self.copies is not None and self._unknown_words(ids) >= self.copies:
            forbidden.append(UNKNOWN)
            if self.is_banned is not None:
                scores = np.where(self.is_banned[tokens], np.float32(-np.inf), scores)
        if len(ids) < options.min_length or self.unmet_phrases(ids):
            forbidden.append(END)
        if forbidden or options.repetition_penalty > 1:
            scores = scores.copy()
            scores[places(forbidden)] = -np.inf
        if options.repetition_penalty > 1:
            scores[places(list(set(ids)))] -= math.log(options.repetition_penalty)
        return scores

    def _unknown_words(self, ids: Ids) -> int:
        own = ids[len(self.prefix) :]
        return own.count(UNKNOWN) if self.is_banned is None else self.is_banned[list(own)].sum()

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
