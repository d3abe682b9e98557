"""A classifier's answers: its decision, its likeliest labels, and the words that spoke for them."""

from __future__ import annotations

from typing import Any, Dict, Iterable, Iterator, Sequence

import numpy as np
import regex

from skipthought.base.errors import UserError, check_count
from skipthought.model.member import text_chunks
from skipthought.model.runtime import Runtime
from skipthought.network.arrays.ops import ArrayOps
from skipthought.text.forms import LETTER, UNSPACED
from skipthought.text.typography import visible

Answer = Dict[str, Any]

_WORD = regex.compile(rf"(?V1){UNSPACED}\p{{M}}*|{LETTER}+(?:['’]{LETTER}+)*|\p{{So}}")
_SHOWN_WORDS = 5
_TRIED_WORDS = 30  # each costs a reading of the whole text


def answers(
    runtime: Runtime, texts: Iterable[str], top: int, explain: bool, min_familiarity: float
) -> Iterator[Answer]:
    check_count("top", top)
    if not 0 <= min_familiarity <= 1:
        raise UserError(f"min_familiarity should be from 0 to 1, and is {min_familiarity}.")
    classifier = runtime.checked_classifier()
    labels = runtime.labels
    for chunk in text_chunks(texts):
        judgement = runtime.members[0].judge(chunk, runtime.ops(chunk))
        decisions = classifier.decisions(ArrayOps(), judgement, min_familiarity)
        counts = (decisions > 0).sum(axis=1).tolist()  # an answer's labels are the likeliest
        orders = np.argsort(-judgement.probabilities, axis=1, kind="stable")[:, : max(top, *counts)]
        chances = _rounded(np.take_along_axis(judgement.probabilities, orders, axis=1))
        familiarities = None if judgement.familiarity is None else _rounded(judgement.familiarity)
        for row, (text, order) in enumerate(zip(chunk, orders.tolist())):
            is_blank = not text[:1].isalnum() and not visible(text).strip()
            chosen = [] if is_blank else order[: counts[row]]
            likeliest = zip([] if is_blank else order[:top], chances[row])
            answer = {
                "answer": [labels[place] for place in chosen],
                "familiarity": familiarities and (0.0 if is_blank else familiarities[row][0]),
                "labels": [{"label": labels[at], "probability": each} for at, each in likeliest],
            }
            if explain:
                answer["words"] = _telling_words(runtime, text, chosen)
            yield answer


def _telling_words(runtime: Runtime, text: str, chosen: list[int]) -> list[dict[str, Any]]:
    """A word's weight is how far the answer's probability falls without it."""

    def chances(texts: Sequence[str]) -> np.ndarray:
        return runtime.probabilities(texts)[:, chosen]

    words = list({word.lower(): word for word in reversed(_WORD.findall(text))}.values())
    if not words or not chosen:
        return []
    if len(words) > _TRIED_WORDS:  # then only those that speak most for it by themselves
        order = np.argsort(-chances(words).max(axis=1), kind="stable")
        words = [words[at] for at in order[:_TRIED_WORDS]]
    whole, *others = chances([text, *(_without(text, word) for word in words)])
    falls = (whole - np.array(others)).max(axis=1)
    best = np.argsort(-falls, kind="stable")[:_SHOWN_WORDS]
    return [{"word": words[at], "weight": _rounded(falls[at])} for at in best if falls[at] > 1e-6]


def _without(text: str, word: str) -> str:
    return _WORD.sub(lambda found: "" if found[0].lower() == word.lower() else found[0], text)


def _rounded(values: np.ndarray) -> Any:
    """As Python's floats."""
    return values.astype(float).round(6).tolist()
