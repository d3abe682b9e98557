"""Ranks a snapshot's documents for a query. `search` and `evaluate` both rank by this."""

from __future__ import annotations

import heapq
from functools import partial
from typing import Any, Callable, Iterable, Iterator, NamedTuple, Sequence

import numpy as np
from typing_extensions import Literal, get_args

from skipthought.apps.search.changing import Encode
from skipthought.apps.search.filters import Condition
from skipthought.apps.search.query_words import (
    Evidence,
    Wording,
    evidence_for,
    trusted_part,
    wording_of,
)
from skipthought.apps.search.snapshot import Cosines, Snapshot, mean_and_spread
from skipthought.base.reading import in_chunks
from skipthought.base.threads import one_blas_thread, side_by_side
from skipthought.model.member import Member
from skipthought.results import Hit

Mode = Literal["hybrid", "vectors", "bm25"]
MODES = get_args(Mode)
_DIGITS = 5
_LEFT_OUT = np.float32(-np.inf)
_SAMPLE_STEP = 16
_QUERIES_AT_ONCE = 256
_SCORES_AT_ONCE = 1 << 23
_COSINE_WEIGHT = 0.6
_WORD_WEIGHTS = (0.2, 0.25, 0.1)  # of BM25 over terms, BM25 over stems, and the coverage
_LEAST_SPREAD = 0.01  # or rounding errors would rank documents that are all alike
# Even a right answer holds only a small share of a long query, so that needs less of a match.
_LEAST_MATCH = 0.15
_SHORT_QUERY = 4
_LEAST_NEAREST = 10  # documents, of those that meet a filter
_RERANKED = 100
_FEEDBACK_DOCUMENTS = 10
_FEEDBACK_WEIGHT = 0.35
_USUAL_SPREAD = 0.06  # of cosines, which puts the feedback on the scale of the standardised scores
_NEIGHBORS = 5
_SMOOTHING_WEIGHT = 0.5


class Query(NamedTuple):
    text: str
    conditions: Sequence[Condition] = ()
    only_matches: bool = False  # whether the mode `vectors` leaves out what is far from it
    named: Sequence[int] = ()  # the documents whose ids it holds, which come first


class Ranked(NamedTuple):
    hits: list[Hit]
    total: int  # how many there would be with no limit


class _Search(NamedTuple):
    """What is known of one query. BM25 alone needs no vector."""

    wording: Wording
    evidence: Evidence
    vector: Any = None
    cosines: Cosines | None = None


class _Candidate(NamedTuple):
    score: float
    id: str
    document: int
    passage: int


def rank_documents(
    snapshot: Snapshot,
    members: Sequence[Member],
    encode: Encode,
    queries: Iterable[Query],
    mode: Mode,
    wanted: slice,
) -> Iterator[Ranked]:
    """`encode` gives the members' vectors of queries, and `wanted` has the ranks to return."""
    at_once = min(_QUERIES_AT_ONCE, _SCORES_AT_ONCE // (1 + len(snapshot.live)))

    def rank(query: Query, search: _Search) -> Ranked:
        allowed = snapshot.allowed(query.conditions)
        is_known = search.evidence.terms.any() or any(x.lexicon.knows(query.text) for x in members)
        named = [each for each in query.named if allowed[snapshot.firsts[each]]]
        if named:
            allowed = allowed.copy()
        for first, size in zip(snapshot.firsts[named], snapshot.sizes[named]):
            allowed[first : first + size] = False
        if query.only_matches and mode == "vectors" and search.cosines:
            allowed = _stand_out(snapshot, search.cosines, allowed, bool(query.conditions))
        ranks = slice(wanted.stop) if named else wanted
        ranked = _rank_query(snapshot, search, allowed, mode, ranks) if is_known else Ranked([], 0)
        if not named:
            return ranked
        score = ranked.hits[0].score + 1 if ranked.hits else 1.0
        firsts = [hit_of(snapshot, each, snapshot.firsts[each], score, 1.0) for each in named]
        return Ranked([*firsts, *ranked.hits][wanted], ranked.total + len(named))

    for chunk in in_chunks(queries, max(1, at_once)):
        if not snapshot.passages:
            yield from (Ranked([], 0) for _ in chunk)
            continue
        texts = [query.text for query in chunk]
        with one_blas_thread():  # BLAS's threads would go on spinning beside the next search's
            searches = _prepare_searches(snapshot, members, encode, texts, mode)
            found = list(map(rank, chunk, searches))
        yield from found


def hit_of(
    snapshot: Snapshot, document: int, passage: int, score: float, match: float | None
) -> Hit:
    entry = snapshot.entry(document, passage)
    text, section, anchor = entry.passages[0]
    return Hit(entry.id, score, text.strip(), entry.title, entry.fields, section, anchor, match)


def _prepare_searches(
    snapshot: Snapshot, members: Sequence[Member], encode: Encode, texts: list[str], mode: Mode
) -> Iterable[_Search]:
    wordings = [wording_of(snapshot, members, text) for text in texts]
    evidences = map(partial(evidence_for, snapshot), texts, wordings)
    if mode == "bm25":
        return map(_Search, wordings, evidences)
    vectors = encode(texts)
    if mode == "hybrid":
        vectors = np.stack([trusted_part(members, *pair) for pair in zip(vectors, wordings)])
    sketch = snapshot.sketch() if len(texts) == 1 else None
    if not sketch:
        return map(_Search, wordings, evidences, vectors, snapshot.cosines(vectors))
    weigh = partial(evidence_for, snapshot, texts[0], wordings[0])
    evidence, cosines = side_by_side(weigh, partial(sketch.scan, vectors[0]))
    return [_Search(wordings[0], evidence, vectors[0], cosines)]


def _rank_query(
    snapshot: Snapshot, search: _Search, allowed: np.ndarray, mode: Mode, wanted: slice
) -> Ranked:
    count = max(wanted.stop, _RERANKED) if mode == "hybrid" else wanted.stop
    cosines = search.cosines
    if cosines:
        score_passages = _make_scorer(snapshot, search, cosines, allowed, mode)
        if cosines.error:  # any passage that could be among the best gets its exact cosine
            lowest, _ = score_passages(cosines.values - cosines.error)
            highest, _ = score_passages(cosines.values + cosines.error)
            passages = _contenders(highest, _document_scores(snapshot, lowest), count)
            cosines.values[passages] = snapshot.vectors(passages) @ search.vector
        scores, matches = score_passages(cosines.values)
    else:
        evidence = search.evidence
        # The pieces of words help to rank, but a passage may share some with any query.
        is_a_match = (evidence.terms > 0) & (evidence.coverage > 0)
        scores = _only(allowed & is_a_match, evidence.terms)
        matches = evidence.coverage
    best, total = _best_documents(snapshot, scores, count)
    if mode == "hybrid" and len(best) > 2:
        best[:_RERANKED] = _reranked(snapshot, best[:_RERANKED])
    hits = [
        hit_of(snapshot, document, passage, score, round(float(matches[passage]), 3))
        for score, _, document, passage in best[wanted]
    ]
    return Ranked(hits, total)


def _stand_out(
    snapshot: Snapshot, cosines: Cosines, allowed: np.ndarray, is_filtered: bool
) -> np.ndarray:
    """[passages]: of those allowed, the ones nearer to their best cosine than to the mean.

    A tiny cosine is no match. But a filter may leave no others, so it keeps the nearest few.
    """
    values = _only(allowed, cosines.values)
    is_kept = values >= max((cosines.mean + values.max()) / 2, _LEAST_MATCH)
    if is_filtered:
        best = _document_scores(snapshot, values)
        is_kept[_contenders(values + 2 * cosines.error, best, _LEAST_NEAREST)] = True
    return is_kept


def _make_scorer(
    snapshot: Snapshot, search: _Search, cosines: Cosines, allowed: np.ndarray, mode: Mode
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """From the passages' cosines to their scores and their matches. Both rise with the cosine."""
    if mode == "vectors":
        return lambda values: (_only(allowed, values), np.maximum(values, 0))
    wording = search.wording
    evidence = search.evidence
    least = _LEAST_MATCH * _SHORT_QUERY / max(wording.length, _SHORT_QUERY)
    word_scores = sum(
        _standardised(scores, *mean_and_spread(snapshot.of_live(scores)), wording.trust * weight)
        for scores, weight in zip(evidence, _WORD_WEIGHTS)
    )
    # Words that no document holds, such as a bad typo, must not hide what holds the others.
    holds_the_rest = evidence.coverage >= 2 * least * (wording.held if wording.has_a_subject else 1)

    def score_passages(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = _standardised(values, cosines.mean, cosines.spread, _COSINE_WEIGHT) + word_scores
        matches = (np.maximum(values, 0) + evidence.coverage) / 2
        return _only(allowed & (holds_the_rest | (matches >= least)), scores), matches

    return score_passages


def _only(is_kept: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The others are left out. np.where branches for each passage, and is ten times slower."""
    ceilings = (np.float32(0.5) - is_kept) * _LEFT_OUT
    return np.minimum(scores, ceilings)


def _standardised(scores: np.ndarray, mean: float, spread: float, weight: float) -> np.ndarray:
    return (scores - np.float32(mean)) * np.float32(weight / max(spread, _LEAST_SPREAD))


def _document_scores(snapshot: Snapshot, scores: np.ndarray) -> np.ndarray:
    """Each has the score of its best passage."""
    has_several = len(snapshot.firsts) < len(scores)
    return np.maximum.reduceat(scores, snapshot.firsts) if has_several else scores


def _contenders(scores: np.ndarray, rivals: np.ndarray, count: int) -> np.ndarray:
    """The places of those scores that would be among the best `count` of the rivals, with ties."""
    if len(rivals) > _SAMPLE_STEP * count:  # a sample's best rule out nearly all of them quickly
        rivals = rivals[rivals >= np.partition(rivals[::_SAMPLE_STEP], -count)[-count]]
    rivals = rivals[rivals > _LEFT_OUT]
    if len(rivals) < count:
        return np.flatnonzero(scores > _LEFT_OUT)
    return np.flatnonzero(scores >= np.partition(rivals, -count)[-count] - 10.0**-_DIGITS)


def _best_documents(
    snapshot: Snapshot, scores: np.ndarray, count: int
) -> tuple[list[_Candidate], int]:
    """Equal ones go by their ids. Beside them is how many there are in all."""
    best = _document_scores(snapshot, scores)
    documents = _contenders(best, best, count)
    rounded = best[documents].astype(float).round(_DIGITS)
    found = zip((-rounded).tolist(), snapshot.ids(documents), documents.tolist())
    candidates = []
    for negated, name, document in heapq.nsmallest(count, found):
        passage = snapshot.firsts[document]
        size = snapshot.sizes[document]
        if size > 1:
            passage += scores[passage : passage + size].round(_DIGITS).argmax()
        candidates.append(_Candidate(-negated, name, document, int(passage)))
    return candidates, int(np.count_nonzero(best > _LEFT_OUT))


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
    nearest = _nearest(cosines, min(_NEIGHBORS, len(best) - 1))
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


def _nearest(cosines: np.ndarray, count: int) -> np.ndarray:
    """[documents, count]. Of equal ones, the first is taken. Sorting would take far longer."""
    others = cosines.copy()
    rows = np.arange(len(others))
    taken = [rows]
    for _ in range(count):
        others[rows, taken[-1]] = -np.inf
        taken.append(others.argmax(axis=1))
    return np.column_stack(taken[1:])
