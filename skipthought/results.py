"""What `classify`, `generate`, `score`, `neighbors`, `search` and `topics` return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Prediction:
    """A label, and the probability that it is a text's."""

    label: str
    probability: float


@dataclass(frozen=True)
class Score:
    """Natural-log probabilities of a target. The last token is the end of the sentence."""

    log_prob: float
    token_log_probs: list[float]


@dataclass(frozen=True)
class Hypothesis:
    """A generated sentence. If it is `finished`, `token_log_probs` also has the end token's.

    `score` is what ranked it. `source_tokens`, `attention` and `alignment` need attention.
    The translation of several sentences has those three in each of its `sentences` instead.
    """

    text: str
    tokens: list[str]
    score: float
    log_prob: float
    token_log_probs: list[float]
    finished: bool
    # The last source position is its end token.
    source_tokens: list[str] | None = None
    attention: list[list[float]] | None = None  # [token_log_probs, source_tokens + 1]
    alignment: list[int] | None = None  # for each of `tokens`, the position most attended to
    sentences: list[Hypothesis] | None = None


@dataclass(frozen=True)
class Neighbor:
    """A text that is near a query. `index` is its place in the corpus, counted from 0."""

    index: int
    text: str
    cosine: float


@dataclass(frozen=True)
class Hit:
    """A document that a search found. `text` is its best passage.

    `section` is the heading above it, and `anchor` follows # in a link to it. `score` ranks one
    query's hits. `match`, from 0 to 1, compares between queries, and is None for an empty one. Hits
    are equal if their ids, scores and texts are.
    """

    id: str
    score: float
    text: str
    title: str | None = field(default=None, compare=False)
    fields: dict[str, Any] = field(default_factory=dict, compare=False)
    section: str | None = field(default=None, compare=False)
    anchor: str | None = field(default=None, compare=False)
    match: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class StoredDocument:
    """A whole document, as an index holds it."""

    id: str
    text: str
    title: str | None
    fields: dict[str, Any]


@dataclass(frozen=True)
class Topic:
    """A topic that `topics` found. `topic` is its number, from 0 for the largest.

    `words` set it apart from the others, and the first few are its `name`. `group` names the
    broader topic that it is under.
    """

    topic: int
    name: str
    size: int
    words: list[str]
    examples: list[str]
    group: str
