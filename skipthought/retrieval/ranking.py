"""Ranks a snapshot's documents for a query. `search` and `evaluate` both rank by this."""

from __future__ import annotations

import heapq
import itertools
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

import numpy as np
from typing_extensions import Literal

from skipthought.files.reading import in_chunks
from skipthought.member import Member
from skipthought.results import Hit
from skipthought.retrieval.evidence import Evidence, evidence_for, trust_in_words, trusted_part
from skipthought.retrieval.filters import Condition
from skipthought.retrieval.snapshot import Snapshot
from skipthought.retrieval.updating import Encode

Mode = Literal["hybrid", "vectors", "bm25", "words"]
MODES = ("hybrid", "vectors", "bm25", "words")  # the last is another name for bm25
_DIGITS = 5
_SCORES_AT_ONCE = 1 << 23
_COSINE_WEIGHT = 0.6
_WORD_WEIGHTS = (0.2, 0.25, 0.1)  # of BM25 over terms, BM25 over stems, and the coverage
_LEAST_SPREAD = 0.01  # or rounding errors would rank documents that are all alike
# Even a right answer holds only a small share of a long query, so that needs less of a match.
_LEAST_MATCH, _SHORT_QUERY = 0.15, 4
_RERANKED = 100
_FEEDBACK_DOCUMENTS, _FEEDBACK_WEIGHT = 10, 0.35
_USUAL_SPREAD = 0.06  # of cosines, which puts the feedback on the scale of the standardised scores
_NEIGHBORS, _SMOOTHING_WEIGHT = 5, 0.5


class Query(NamedTuple):
    text: str
    conditions: Sequence[Condition] = ()


class Ranked(NamedTuple):
    hits: list[Hit]
    total: int  # how many there would be with no limit


class _Candidate(NamedTuple):
    score: float
    id: str
    document: int
    passage: int


def rank(
    snapshot: Snapshot,
    members: Sequence[Member],
    encode: Encode,
    queries: Iterable[Query],
    mode: Mode,
    wanted: slice,
) -> Iterator[Ranked]:
    """`encode` gives the members' vectors of queries, and `wanted` has the ranks to return."""
    for chunk in in_chunks(queries, max(1, _SCORES_AT_ONCE // (1 + len(snapshot.live)))):
        evidence = [evidence_for(snapshot, query.text) for query in chunk]
        all_cosines: Any = itertools.repeat(None)
        if mode in ("hybrid", "vectors"):
            vectors = encode([query.text for query in chunk])
            if mode == "hybrid":
                vectors = np.stack(
                    [trusted_part(members, *pair) for pair in zip(vectors, evidence)]
                )
            all_cosines = snapshot.cosines(vectors)
        for query, own, cosines in zip(chunk, evidence, all_cosines):
            allowed = snapshot.allowed(query.conditions)
            is_known = own.terms.any() or any(each.lexicon.knows(query.text) for each in members)
            if is_known and allowed.any():
                trust = trust_in_words(members, own)
                yield _ranked(snapshot, own, trust, cosines, allowed, mode, wanted)
            else:
                yield Ranked([], 0)


def _ranked(
    snapshot: Snapshot,
    evidence: Evidence,
    trust: float,
    cosines: Any,
    allowed: np.ndarray,
    mode: Mode,
    wanted: slice,
) -> Ranked:
    count = wanted.stop
    if mode == "hybrid":
        scores = _standardised(cosines, snapshot, _COSINE_WEIGHT)
        for own, weight in zip((evidence.terms, evidence.stems, evidence.coverage), _WORD_WEIGHTS):
            scores += _standardised(own, snapshot, trust * weight)
        matches = (np.maximum(cosines, 0) + evidence.coverage) / 2
        least = _LEAST_MATCH * _SHORT_QUERY / max(evidence.length, _SHORT_QUERY)
        allowed, count = allowed & (matches >= least), max(count, _RERANKED)
    elif mode == "vectors":
        scores, matches = cosines, np.maximum(cosines, 0)
    else:
        scores, matches = evidence.terms, evidence.coverage
        allowed = allowed & (scores > 0)
    best, total = _best_documents(snapshot, np.where(allowed, scores, -np.inf), count)
    if mode == "hybrid" and len(best) > 2:
        best[:_RERANKED] = _reranked(snapshot, best[:_RERANKED])
    hits = []
    for score, name, document, passage in best[wanted]:
        entry, match = snapshot.entry(document, passage), round(float(matches[passage]), 3)
        text, section, anchor = entry.passages[0]
        hits.append(
            Hit(name, score, text.strip(), entry.title, entry.fields, section, anchor, match)
        )
    return Ranked(hits, total)


def _standardised(scores: np.ndarray, snapshot: Snapshot, share: float) -> np.ndarray:
    live = scores if snapshot.passages == len(scores) else scores[snapshot.live]
    return (scores - live.mean()) * np.float32(share / max(live.std(), _LEAST_SPREAD))


def _best_documents(
    snapshot: Snapshot, scores: np.ndarray, count: int
) -> tuple[list[_Candidate], int]:
    """Each has the score of its best passage, and equal ones go by their ids."""
    firsts, sizes = snapshot.firsts, snapshot.sizes
    best = np.maximum.reduceat(scores, firsts) if len(firsts) < len(scores) else scores
    documents = np.flatnonzero(best > -np.inf)
    total = len(documents)
    if count < total:
        own = best[documents]
        documents = documents[own >= np.partition(own, -count)[-count] - 10.0**-_DIGITS]
    rounded = best[documents].astype(float).round(_DIGITS)
    found = zip((-rounded).tolist(), snapshot.ids(documents), documents.tolist())
    candidates = []
    for negated, name, document in heapq.nsmallest(count, found):
        passage = firsts[document]
        if sizes[document] > 1:
            passage += scores[passage : passage + sizes[document]].round(_DIGITS).argmax()
        candidates.append(_Candidate(-negated, name, document, int(passage)))
    return candidates, total


def _reranked(snapshot: Snapshot, best: list[_Candidate]) -> list[_Candidate]:
    """A document gains by being like the best ones (Rocchio), and by its neighbours (Diaz 2005).

    Both help where a query has many answers. Where it has one, that is usually the first already,
    so the first gains as much as any.
    """
    scores = np.array([candidate.score for candidate in best])
    vectors = snapshot.vectors(np.array([candidate.passage for candidate in best]))
    cosines = (vectors.astype(float) @ vectors.T).round(_DIGITS)
    top = slice(_FEEDBACK_DOCUMENTS)
    weights = np.exp(scores[top] - scores[0])
    length = np.sqrt(max(weights @ cosines[top, top] @ weights, 1e-9))
    likeness = cosines[:, top] @ weights / length  # the cosine with their weighted mean
    rescored = scores + _FEEDBACK_WEIGHT * (likeness - likeness.min()) / _USUAL_SPREAD
    np.fill_diagonal(cosines, -1)
    nearest = np.argsort(-cosines, axis=1, kind="stable")[:, : min(_NEIGHBORS, len(best) - 1)]
    closeness = np.maximum(np.take_along_axis(cosines, nearest, axis=1), 0) ** 2
    leads = (rescored - rescored.min())[nearest]
    rescored += _SMOOTHING_WEIGHT * (closeness * leads).sum(axis=1) / (closeness.sum(axis=1) + 1e-9)
    is_first = scores >= scores[0] - 10.0 ** (1 - _DIGITS)
    rescored[is_first] = scores[0] + (rescored - scores).max()
    found = [
        _Candidate(score, name, document, passage)
        for score, (_, name, document, passage) in zip(rescored.round(_DIGITS).tolist(), best)
    ]
    return sorted(found, key=lambda candidate: (-candidate.score, candidate.id))
