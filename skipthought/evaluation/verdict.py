"""What the differences show, in words. Only one whose interval leaves out zero counts."""

from __future__ import annotations

from typing import Any, Dict

from skipthought.evaluation.metrics import NO_INTERVAL
from skipthought.evaluation.neighbor_check import NAME as NEIGHBORS
from skipthought.evaluation.search_tasks import PAIRS, PASSAGES
from skipthought.evaluation.tasks import TITLES

Gaps = Dict[str, Dict[str, Any]]  # by task: the difference, and its interval

TRANSLATION_ADVICE = "To score the translations, run `generate` with --references."
CHECKS = (PASSAGES, PAIRS, NEIGHBORS)
_MORE_TRAINING = (
    "Try more text. For a network, also try longer training (train.max_epochs) "
    "or, if it has none, pretrained word vectors (embedding.init)."
)


def verdict(differences: dict[str, Gaps], hybrid_over_bm25: Gaps) -> list[str]:
    """The verdict on the model against its controls. Other models have a ranking of their own."""
    controls = {name: _with_intervals(gaps) for name, gaps in differences.items() if name in TITLES}
    hybrid = _of_hybrid_search(_with_intervals(hybrid_over_bm25))
    return [*_against_controls(controls), *hybrid, *_advice(controls, hybrid_over_bm25)]


def with_interval(gap: dict[str, Any]) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(gap["difference"], *gap["interval"])


def _with_intervals(gaps: Gaps) -> Gaps:
    return {task: gap for task, gap in gaps.items() if tuple(gap["interval"]) != NO_INTERVAL}


def _by_standing(gaps: Gaps) -> list[list[str]]:
    """The tasks that were won, those that were level, and those that were lost."""
    return [[task for task, gap in gaps.items() if standing(gap) == sign] for sign in (1, 0, -1)]


def _against_controls(controls: dict[str, Gaps]) -> list[str]:
    ahead = []
    level = []
    behind = []
    for task in dict.fromkeys(task for gaps in controls.values() for task in gaps):
        standings = {name: standing(gaps[task]) for name, gaps in controls.items() if task in gaps}
        worst = min(standings.values())
        rivals = ", ".join(TITLES[name] for name in standings if standings[name] == worst)
        if worst > 0:
            ahead.append(task)
        elif worst == 0:
            level.append(f"{task} ({rivals})")
        else:
            behind.append(f"{task} ({rivals})")
    helped, unchanged, harmed = _by_standing(controls.get("untrained", {}))
    findings = [
        ("Training helped on {}: the model beats its untrained self.", helped),
        ("Training did not help on {}: the change is within the noise.", unchanged),
        ("Training did not help on {}: the model is worse than untrained.", harmed),
        ("The model beats every control on {}.", ahead),
        ("The model is level with the best control on {}: the gap is within the noise.", level),
        ("A control does better on {}.", behind),
    ]
    return [sentence.format(", ".join(names)) for sentence, names in findings if names]


def _advice(controls: dict[str, Gaps], hybrid_over_bm25: Gaps) -> list[str]:
    """Only a loss calls for advice. Being level may just mean that there are few examples."""
    losses = {
        task
        for gaps in controls.values()
        for task, gap in gaps.items()
        if standing(gap) < 0 and task not in hybrid_over_bm25  # an index ranks by the hybrid
    }
    trained = [standing(gap) for gap in controls.get("untrained", {}).values()]
    advice = []
    if trained and (min(trained) < 0 or (losses and max(trained) < 1)):
        advice.append(_MORE_TRAINING)
    for task, gap in hybrid_over_bm25.items():
        if standing(gap) < 0 and task not in CHECKS:
            advice.append(f"For the task {task}, search with --mode bm25.")
    if hybrid_over_bm25 and set(hybrid_over_bm25) <= set(CHECKS):
        advice.append("Real queries tell more than this check: give some to `evaluate --tasks`.")
    return advice


def _of_hybrid_search(gaps: Gaps) -> list[str]:
    sentences = []
    for verb, tasks in zip(("beats", "is level with", "loses to"), _by_standing(gaps)):
        if tasks:
            margins = (f"{task}, by {with_interval(gaps[task])}" for task in tasks)
            sentences.append(f"Hybrid search {verb} BM25 on {'; on '.join(margins)}.")
    return sentences


def standing(gap: dict[str, Any]) -> int:
    low, high = gap["interval"]
    return 1 if low > 0 else -1 if high < 0 else 0
