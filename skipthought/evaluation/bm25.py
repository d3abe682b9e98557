"""The control for search: BM25 over stemmed words, with k1 = 1.5 and b = 0.75."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
import Stemmer
from sklearn.feature_extraction.text import CountVectorizer

from skipthought.evaluation.ranking import Scorer, SearchTask
from skipthought.text.bm25 import damping, rarity
from skipthought.text.terms import words_of

_WORDS_TO_JUDGE = 3000
# Earlier forms of two stemmers that Snowball also has.
_SUPERSEDED = ("porter", "dutch_porter")


def by_bm25(task: SearchTask) -> Scorer:
    stemmer = stemmer_for(task)
    counter = CountVectorizer(analyzer=lambda text: stemmer.stemWords(words_of(text)) or [""])
    counts = counter.fit_transform(task.documents).astype(np.float32)
    rarities, lengths = (
        rarity(counts.shape[0], counts.getnnz(axis=0)),
        np.asarray(counts.sum(axis=1)),
    )
    dampings = np.repeat(damping(lengths / lengths.mean()), np.diff(counts.indptr))
    counts.data *= rarities[counts.indices] / (counts.data + dampings)
    queries, by_word = counter.transform(task.queries), counts.T.tocsr()
    return lambda block: (queries[block] @ by_word).toarray()


def stemmer_for(task: SearchTask) -> Any:
    """Snowball's stemmer for the language in which the most common words share their stems."""
    step = max(1, len(task.documents) // 500)
    uses = Counter(word for text in task.documents[::step] for word in words_of(text))
    words = [word for word, _ in uses.most_common(_WORDS_TO_JUDGE)]
    others = (name for name in Stemmer.algorithms() if name not in _SUPERSEDED)
    stemmers = map(Stemmer.Stemmer, ["english", *others])  # which wins a tie
    return min(stemmers, key=lambda stemmer: len(set(stemmer.stemWords(words))))
