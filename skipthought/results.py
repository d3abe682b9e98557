"""What `generate`, `score`, `neighbors` and `search` return."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    """Natural-log probabilities of a target. The last token is the end of the sentence."""

    log_prob: float
    token_log_probs: list[float]


@dataclass(frozen=True)
class Hypothesis:
    """A generated sentence. If it is `finished`, `token_log_probs` also has the end token's."""

    text: str
    tokens: list[str]
    score: float  # what ranked it
    log_prob: float
    token_log_probs: list[float]
    finished: bool
    # These three come from a model with attention. The last source position is its end token.
    source_tokens: list[str] | None = None
    attention: list[list[float]] | None = None  # [token_log_probs, source_tokens + 1]
    alignment: list[int] | None = None  # for each of `tokens`, the position most attended to


@dataclass(frozen=True)
class Neighbor:
    index: int  # in the corpus, from 0
    text: str
    cosine: float


@dataclass(frozen=True)
class Hit:
    """A document that a search found."""

    id: str
    score: float
    text: str  # its best passage
