"""Ranks a snapshot's documents for a query. `search` and `evaluate` both rank by this."""

from __future__ import annotations

import heapq
from collections import Counter
from functools import partial
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

import numpy as np
from typing_extensions import Literal, get_args

from skipthought.apps.search.changing import Encode
from skipthought.apps.search.filters import Condition
from skipthought.apps.search.query_words import (
    QueryWeights,
    WordScores,
    scale_channels,
    weigh_query,
    word_scores,
)
from skipthought.apps.search.snapshot import Cosines, Snapshot, mean_and_std
from skipthought.base.reading import in_chunks
from skipthought.base.threads import one_blas_thread, side_by_side
from skipthought.model.member import Member
from skipthought.results import Hit

Mode = Literal["hybrid", "vectors", "bm25"]
MODES = get_args(Mode)
_DIGITS = 5  # of a score, beyond which two are equal
_QUERIES_AT_ONCE = 256
_SCORES_AT_ONCE = 1 << 23
_LEAST_STD = 0.01  # or rounding errors would rank documents that are all alike
_LEAST_MATCH = 0.15
_SHORT_QUERY = 4  # rare words. Even a right answer holds only a small share of a longer query
_LEAST_NEAREST = 10  # documents, of those that meet a filter
_RERANKED = 100
_NEIGHBORS = 5


class Query(NamedTuple):
    text: str
    conditions: Sequence[Condition] = ()
    only_matches: bool = False  # whether the mode `vectors` leaves out what is far from it
    named: Sequence[int] = ()  # the documents whose ids it holds, which come first
    is_example: bool = False  # a document's text, whose nearest are wanted however far they are


class Ranked(NamedTuple):
    hits: list[Hit]
    total: int  # how many there would be with no limit


class _WordSide(NamedTuple):
    """What a query's words say of each passage. The last two are the hybrid's alone."""

    scores: WordScores
    mean_z_score: Any = None  # [passages]
    least_cosine: Any = None  # [passages]: what each needs, beside its words, to be a match


class _Search(NamedTuple):
    words: _WordSide
    vector: Any = None  # BM25 alone needs none
    cosines: Cosines | None = None


class _Candidate(NamedTuple):
    score: float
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
        named = [each for each in query.named if allowed[snapshot.firsts[each]]]
        if named:
            allowed = allowed & ~np.isin(snapshot.owners, named)
        ranked = Ranked([], 0)
        if any(x.lexicon.knows(query.text) for x in members) or search.words.scores.terms.any():
            ranks = slice(wanted.stop) if named else wanted
            ranked = _rank_query(snapshot, query, search, allowed, mode, ranks)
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
    weights = [weigh_query(snapshot, members, text) for text in texts]
    word_sides = map(partial(_word_side, snapshot, mode), texts, weights)
    if mode == "bm25":
        return map(_Search, word_sides)
    vectors = encode(texts)
    if mode == "hybrid":
        vectors = np.stack([scale_channels(members, *pair) for pair in zip(vectors, weights)])
    quantized = snapshot.quantized() if len(texts) == 1 else None
    if not quantized:
        return map(_Search, word_sides, vectors, snapshot.cosines(vectors))
    # The scan comes first, since it lets go of Python's lock at once.
    cosines, words = side_by_side(partial(quantized.scan, vectors[0]), partial(next, word_sides))
    return [_Search(words, vectors[0], cosines)]


def _word_side(snapshot: Snapshot, mode: Mode, text: str, weights: QueryWeights) -> _WordSide:
    scores = word_scores(snapshot, text, weights)
    if mode != "hybrid":
        return _WordSide(scores)
    mean_z_score = np.zeros_like(scores.terms)
    for each in scores:
        mean, std = mean_and_std(snapshot.of_live(each))
        weight = weights.bm25_weight / len(scores) / max(std, _LEAST_STD)
        mean_z_score += (each - np.float32(mean)) * np.float32(weight)
    # A match is the mean of the cosine and the coverage.
    least_sum = 2 * _LEAST_MATCH * _SHORT_QUERY / max(weights.length, _SHORT_QUERY)
    least_cosine = np.float32(least_sum) - scores.coverage
    # Words that no document holds, such as a bad typo, must not hide what holds the others.
    enough = least_sum * (weights.indexed if weights.has_a_subject else 1)
    least_cosine[scores.coverage >= enough] = -np.inf
    return _WordSide(scores, mean_z_score, least_cosine)


def _rank_query(
    snapshot: Snapshot, query: Query, search: _Search, allowed: np.ndarray, mode: Mode, ranks: slice
) -> Ranked:
    count = max(ranks.stop, _RERANKED) if mode == "hybrid" else ranks.stop
    terms, _, coverage = search.words.scores
    cosines = search.cosines
    if not cosines:
        # The pieces of words help to rank, but a passage may share some with any query.
        passages = np.flatnonzero(allowed & (terms > 0) & (coverage > 0))
        scores = terms[passages]
    else:
        least = -np.inf
        if mode == "hybrid" and not query.is_example:
            least = search.words.least_cosine
        elif mode == "vectors" and query.only_matches:
            least = _least_near_cosine(snapshot, cosines, allowed, bool(query.conditions))
        passages, scores = _score_matches(snapshot, search, cosines, allowed, least, count)
    best, total = _best_documents(snapshot, passages, scores, count)
    if mode == "hybrid" and len(best) > 2:
        best[:_RERANKED] = _regularize_scores(snapshot, best[:_RERANKED])
    hits = []
    for score, document, passage in best[ranks]:
        matches = [] if mode == "vectors" else [coverage[passage]]
        matches += [max(cosines.values[passage], 0)] if cosines else []
        match = round(float(sum(matches) / len(matches)), 3)
        hits.append(hit_of(snapshot, document, passage, score, match))
    return Ranked(hits, total)


def _least_near_cosine(
    snapshot: Snapshot, cosines: Cosines, allowed: np.ndarray, is_filtered: bool
) -> float:
    """Halfway from the mean to the best of the allowed passages.

    A tiny cosine is no match. But a filter may leave no others, so it keeps the nearest few.
    """
    values = cosines.values[allowed]
    least = max((cosines.mean + values.max(initial=-1)) / 2, _LEAST_MATCH)
    if not is_filtered:
        return least
    _, by_document = _document_scores(snapshot, np.flatnonzero(allowed), values)
    return min(least, _kth_best(by_document, _LEAST_NEAREST) - 2 * cosines.error)


def _score_matches(
    snapshot: Snapshot,
    search: _Search,
    cosines: Cosines,
    allowed: np.ndarray,
    least: Any,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The allowed passages with at least that cosine, and their scores.

    Any that could be in the best `count` documents gets its exact cosine, in `cosines` too.
    """
    values, mean, std, error = cosines
    passages = np.flatnonzero(allowed & (values >= least - error))
    least = np.broadcast_to(least, values.shape)[passages]
    slope, offsets = 1.0, 0.0
    if search.words.mean_z_score is not None:  # the hybrid adds the cosine's z-score to that
        slope = 1 / max(std, _LEAST_STD)
        offsets = search.words.mean_z_score[passages] - slope * mean
    rough = values[passages]
    scores = slope * rough + offsets
    is_sure = rough >= least + error
    _, rivals = _document_scores(snapshot, passages[is_sure], scores[is_sure])
    close = passages[scores >= _kth_best(rivals, count) - 2 * slope * error]
    # In float32, BLAS rounds a row by its place, and copies of one text would not tie.
    values[close] = snapshot.vectors(close).astype(float) @ search.vector
    kept = values[passages]
    return passages[kept >= least], (slope * kept + offsets)[kept >= least]


def _document_scores(
    snapshot: Snapshot, passages: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each document's passages start among these, and then the end; and its best score."""
    if len(snapshot.firsts) == len(snapshot.owners) or not len(passages):  # each has only one
        return np.arange(len(passages) + 1), scores
    bounds = np.flatnonzero(np.diff(snapshot.owners[passages], prepend=-1, append=-1))
    return bounds, np.maximum.reduceat(scores, bounds[:-1])


def _kth_best(scores: np.ndarray, k: int) -> float:
    """A little under it, so that its equals pass too. With fewer scores than that, all pass."""
    return float(np.partition(scores, -k)[-k]) - 10.0**-_DIGITS if len(scores) >= k else -np.inf


def _best_documents(
    snapshot: Snapshot, passages: np.ndarray, scores: np.ndarray, count: int
) -> tuple[list[_Candidate], int]:
    """Equal ones go by their ids. Beside them is how many there are in all."""
    bounds, by_document = _document_scores(snapshot, passages, scores)
    best = np.flatnonzero(by_document >= _kth_best(by_document, count))
    rounded = by_document[best].astype(float).round(_DIGITS).tolist()
    repeats = Counter(rounded)
    documents = snapshot.owners[passages[bounds[best]]].tolist()
    # Reading an id is slow, so only a tie does.
    ids = (snapshot.id_of(at) if repeats[x] > 1 else "" for x, at in zip(rounded, documents))
    found = zip(
        (-x for x in rounded), ids, documents, bounds[best].tolist(), bounds[best + 1].tolist()
    )
    candidates = []
    for negated, _, document, start, end in heapq.nsmallest(count, found):
        place = scores[start:end].round(_DIGITS).argmax() if end - start > 1 else 0
        candidates.append(_Candidate(-negated, document, int(passages[start + place])))
    return candidates, len(by_document)


def _regularize_scores(snapshot: Snapshot, best: list[_Candidate]) -> list[_Candidate]:
    """Each document gains the mean score of its nearest neighbours among them (Diaz 2005).

    That helps where a query has many answers. Where it has one, that is usually the first already,
    so the first gains as much as any.
    """
    scores = np.array([candidate.score for candidate in best])
    vectors = snapshot.vectors(np.array([candidate.passage for candidate in best])).astype(float)
    cosines = (vectors @ vectors.T).round(_DIGITS)
    nearest = _nearest(cosines, min(_NEIGHBORS, len(best) - 1))
    weights = np.maximum(np.take_along_axis(cosines, nearest, axis=1), 0) ** 2
    gains = (weights * (scores - scores.min())[nearest]).sum(axis=1) / (weights.sum(axis=1) + 1e-9)
    gains[scores >= scores[0] - 10.0 ** (1 - _DIGITS)] = gains.max()
    rescored = (scores + gains).round(_DIGITS)
    order = np.argsort(-rescored, kind="stable").tolist()
    return [_Candidate(float(rescored[at]), *best[at][1:]) for at in order]


def _nearest(cosines: np.ndarray, count: int) -> np.ndarray:
    """[documents, count]. Of equal ones, the first is taken. Sorting would take far longer."""
    others = cosines.copy()
    rows = np.arange(len(others))
    taken = [rows]
    for _ in range(count):
        others[rows, taken[-1]] = -np.inf
        taken.append(others.argmax(axis=1))
    return np.column_stack(taken[1:])
