"""The model beside its controls: differences, their intervals and a table."""

from __future__ import annotations

from typing import Any, Dict

import numpy as np

from skipthought.evaluation import neighbor_check
from skipthought.evaluation.controls import TITLES
from skipthought.evaluation.metrics import Outcome
from skipthought.evaluation.search_tasks import PASSAGES
from skipthought.evaluation.senteval import FIVE
from skipthought.evaluation.verdict import verdict, with_interval

MEAN_OF_FIVE = "MeanOfFive"
Outcomes = Dict[str, Outcome]  # by task


def compare(
    model: Outcomes,
    controls: dict[str, Outcomes],
    hybrid: Outcomes | None = None,
    seconds: dict[str, float] | None = None,
) -> dict[str, Any]:
    """`controls` may hold other models too. `hybrid` has the search tasks as `search` does them.

    `seconds` is how long each model took to encode, if there are several.
    """
    model = _with_mean_of_five(model)
    controls = {name: _with_mean_of_five(outcomes) for name, outcomes in controls.items()}
    differences = {
        name: {task: _difference(model[task], outcome) for task, outcome in outcomes.items()}
        for name, outcomes in controls.items()
    }
    results: dict[str, Any] = {
        "model": _scores(model),
        "controls": {name: _scores(outcomes) for name, outcomes in controls.items()},
        "differences": differences,
    }
    over_bm25 = {
        task: _difference(outcome, controls["bm25"][task])
        for task, outcome in (hybrid or {}).items()
        if "bm25" in controls
    }
    if hybrid:
        results.update(search=_scores(hybrid), search_over_bm25=over_bm25)
    if seconds:
        results["encoding_seconds"] = seconds
    return {**results, "verdict": verdict(differences, over_bm25, seconds or {})}


def table_rows(results: dict[str, Any]) -> list[list[str]]:
    """A header, then each task's main score for each encoder."""
    controls = results["controls"]
    columns = {
        "Model": results["model"],
        **({"Hybrid": results["search"]} if "search" in results else {}),
    }
    columns.update({TITLES.get(name, name): scores for name, scores in controls.items()})
    rows = [["Task", "Metric", *columns]]
    if controls:
        rows[0].append("Over the best control (95%)")
    for task, scores in results["model"].items():
        metric = next(iter(scores))
        cells = (f"{each[task][metric]:.1f}" if task in each else "" for each in columns.values())
        rows.append([task, metric, *cells])
        if controls:
            scored = (name for name in controls if task in controls[name])
            best = max(scored, key=lambda name: controls[name][task][metric])
            rows[-1].append(with_interval(results["differences"][best][task]))
    seconds = results.get("encoding_seconds")
    if seconds:
        names = ("model" if name == "Model" else name for name in columns)
        cells = (f"{seconds[name]:.1f}" if name in seconds else "" for name in names)
        rows.append(["Encoding", "seconds", *cells, ""])
    return rows


def as_text(results: dict[str, Any]) -> str:
    rows = table_rows(results)
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [
        "  ".join(
            cell.ljust(width) if column < 2 else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths))
        )
        for row in rows
    ]
    if PASSAGES in results["model"]:
        counts = (results["protocol"][name][PASSAGES] for name in ("examples", "documents"))
        lines.append(
            "{}: how well each of {:,} held-out sentences finds its own passage among {:,}.".format(
                PASSAGES, *counts
            )
        )
    check = results["protocol"].get("neighbor_check")
    if check:
        lines.append(
            f"{neighbor_check.NAME}: how often, of {check['sentences']:,} held-out sentences, the "
            f"next one is the nearest of {check['candidates']} candidates."
        )
    return "\n".join([*lines, *results["verdict"]])


def _with_mean_of_five(outcomes: Outcomes) -> Outcomes:
    if not set(FIVE) <= set(outcomes):
        return outcomes
    five = [outcomes[task] for task in FIVE]
    accuracy = float(np.mean([outcome.main for outcome in five]))
    resampled = np.mean([outcome.resampled for outcome in five], axis=0)
    return {**outcomes, MEAN_OF_FIVE: Outcome({"accuracy": accuracy}, resampled)}


def _scores(outcomes: Outcomes) -> dict[str, dict[str, float]]:
    return {
        task: {metric: round(float(score), 3) for metric, score in outcome.scores.items()}
        for task, outcome in outcomes.items()
    }


def _difference(model: Outcome, control: Outcome) -> dict[str, Any]:
    interval = np.percentile(model.resampled - control.resampled, [2.5, 97.5])
    return {
        "difference": round(model.main - control.main, 3),
        "interval": interval.round(3).tolist(),
    }
