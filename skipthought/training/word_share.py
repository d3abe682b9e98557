"""Chooses the word channel's share of a cosine, on held-out text."""

from __future__ import annotations

import numpy as np

from skipthought.corpus.passages import PassageCheck
from skipthought.evaluation.ranking import judge_ranking
from skipthought.evaluation.search_tasks import check_task
from skipthought.storage.bundle import Bundle

EVEN_SHARE = 0.5
_SHARES = (EVEN_SHARE, 0.6, 0.7, 0.8, 0.9, 0.95)


def best_word_share(
    bundle: Bundle, word_channel: str, check: PassageCheck
) -> tuple[float, dict[str, float]]:
    """The share that does best on the passage check, and the scores of each channel alone."""
    task, cosines = check_task(check), []
    for name in ("thought", word_channel):
        recipe = bundle.recipe_of({name: 1.0})
        queries, passages = (bundle.vectors(texts, recipe=recipe) for texts in check[:2])
        cosines.append(queries @ passages.T)

    def score(share: float) -> float:
        joined = (1 - share) * cosines[0] + share * cosines[1]
        return round(judge_ranking(task, lambda queries: joined[queries]).main, 1)

    best = _SHARES[int(np.argmax(list(map(score, _SHARES))))]
    return best, {"share": best, "thought": score(0), "words": score(1), "both": score(best)}
