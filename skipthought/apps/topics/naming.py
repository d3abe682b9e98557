"""Names each topic by the phrases that set it apart, and picks its examples."""

from __future__ import annotations

from collections import Counter
from typing import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

from skipthought.apps.classify.privacy import held_by_one_text, held_matrix
from skipthought.apps.topics.clustering import Clusters
from skipthought.apps.topics.phrases import phrases_in
from skipthought.apps.topics.word_counts import members
from skipthought.text.repeats import wording
from skipthought.text.terms import folded, is_unspaced

_WORDS = 10
_NAME_WORDS = 3
_CANDIDATES = 80
_LEAST_LIFT = 1.5  # how much commoner a phrase is in its topic than in the others
_MOST_ELSEWHERE = 0.4  # a word in more of the other texts is a stop word, in any language
_PHRASE_SHARE = 0.5  # of a word's uses, from which the longer phrase stands for it
_STEM_LENGTH = 5
_EXAMPLES = 5
_EXAMPLE_POOL = 200


class Phrases:
    def __init__(self, texts: Sequence[str]) -> None:
        """It has none that only one text and its copies hold, because names go into the model."""
        spellings: Counter[str] = Counter()

        def keys_of(phrases: set[str]) -> list[str]:
            spellings.update(sorted(phrases))
            return list(map(folded, sorted(phrases)))

        self._held, self._keys = held_matrix(map(keys_of, phrases_in(texts)))
        self._spelt = {folded(each): each for each, _ in reversed(spellings.most_common())}
        words, _ = held_matrix(map(wording, texts))
        self._held.data[np.isin(self._held.indices, held_by_one_text(self._held, words))] = 0
        self._held.eliminate_zeros()

    def telling(self, labels: np.ndarray) -> list[list[str]]:
        """For each cluster, the best first, with no word twice."""
        by_cluster = (members(labels).T @ self._held).tocsr()
        totals = np.asarray(self._held.sum(axis=0))[0]
        found = []
        for counts, size in zip(by_cluster, np.bincount(labels)):
            inside = counts.data / size
            outside = (totals[counts.indices] - counts.data + 0.5) / (len(labels) - size + 1)
            scores = inside * np.log(np.maximum(inside / outside, 1.01))
            is_telling = (inside > _LEAST_LIFT * outside) & (outside < _MOST_ELSEWHERE)
            is_telling &= counts.data > 1
            order = np.lexsort((counts.indices, -scores, ~is_telling))
            best = order[: min(_CANDIDATES, is_telling.sum() or _NAME_WORDS)]
            uses = {self._keys[counts.indices[at]]: counts.data[at] for at in best}
            found.append([self._spelt[key] for key in _distinct_phrases(uses)])
        return found


def distinct_names(words: Sequence[Sequence[str]]) -> list[str]:
    """A name takes a further word if another has the same ones."""
    names = []
    taken = set()
    for number, phrases in enumerate(words):
        choices = (phrases[:end] for end in range(_NAME_WORDS, _WORDS + 1))
        free = (each for each in choices if each and frozenset(map(folded, each)) not in taken)
        chosen = next(free, [*phrases[:_NAME_WORDS], f"topic {number}"])
        taken.add(frozenset(map(folded, chosen)))
        names.append(", ".join(chosen))
    return names


def typical_rows(clusters: Clusters, words: csr_matrix) -> list[list[int]]:
    """For each cluster, rows from its more typical half that share few words with each other."""
    found = []
    for label in range(clusters.labels.max() + 1):
        rows = np.flatnonzero(clusters.labels == label)
        rows = rows[np.argsort(-clusters.typicality[rows], kind="stable")]
        rows = rows[: min(_EXAMPLE_POOL, max(len(rows) // 2, _EXAMPLES))]
        unit = normalize(words[rows])
        overlaps = (unit @ unit.T).toarray()
        picked = [0]
        while len(picked) < min(_EXAMPLES, len(rows)):
            worth = clusters.typicality[rows] - overlaps[picked].max(axis=0)
            worth[picked] = -np.inf
            picked.append(int(worth.argmax()))
        found.append(rows[picked].tolist())
    return found


def _distinct_phrases(uses: dict[str, float]) -> list[str]:
    """`uses` has each phrase's count, with the best phrase first."""
    chosen = []
    taken: set[str] = set()
    for key, count in uses.items():
        longer = (each for each in uses if f" {key} " in f" {each} ")
        phrase = max((each for each in longer if uses[each] >= _PHRASE_SHARE * count), key=len)
        if taken.isdisjoint(_stems(phrase)):
            chosen.append(phrase)
            taken |= _stems(phrase)
    return chosen[:_WORDS]


def _stems(phrase: str) -> set[str]:
    if is_unspaced(phrase):
        return set(map(str.__add__, phrase, phrase[1:]))
    return {word.rstrip("s")[:_STEM_LENGTH] for word in phrase.split()}
