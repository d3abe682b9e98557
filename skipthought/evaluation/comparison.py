"""The model beside its controls: differences, their intervals, a verdict and a table."""

from __future__ import annotations

from typing import Any, Dict

import numpy as np

from skipthought.evaluation import neighbor_check
from skipthought.evaluation.controls import TITLES
from skipthought.evaluation.outcomes import Outcome
from skipthought.evaluation.search_tasks import PASSAGES
from skipthought.evaluation.senteval import FIVE

MEAN_OF_FIVE = "MeanOfFive"
Outcomes = Dict[str, Outcome]  # by task

_ADVICE = (
    "Try more text. For a network, also try longer training (train.max_epochs, train.decay_steps) "
    "or pretrained word vectors (embedding.init)."
)


def compare(model: Outcomes, controls: dict[str, Outcomes]) -> dict[str, Any]:
    model = _with_mean_of_five(model)
    controls = {name: _with_mean_of_five(outcomes) for name, outcomes in controls.items()}
    differences = {
        name: {task: _difference(model[task], outcome) for task, outcome in outcomes.items()}
        for name, outcomes in controls.items()
    }
    return {
        "model": _scores(model),
        "controls": {name: _scores(outcomes) for name, outcomes in controls.items()},
        "differences": differences,
        "verdict": _verdict(list(model), differences) if controls else [],
    }


def table_rows(results: dict[str, Any]) -> list[list[str]]:
    """A header, then each task's main score for each encoder."""
    controls = results["controls"]
    header = ["Task", "Metric", "Model", *(TITLES[name] for name in controls)]
    rows = [header + ["Over the best control (95%)"] * bool(controls)]
    for task, scores in results["model"].items():
        metric = next(iter(scores))
        row = [
            task,
            metric,
            *(
                f"{each[task][metric]:.1f}" if task in each else ""
                for each in [results["model"], *controls.values()]
            ),
        ]
        if controls:
            best = max(
                (name for name in controls if task in controls[name]),
                key=lambda name: controls[name][task][metric],
            )
            gap = results["differences"][best][task]
            row.append("{:+.1f} ({:+.1f} to {:+.1f})".format(gap["difference"], *gap["interval"]))
        rows.append(row)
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


def _verdict(tasks: list[str], differences: dict[str, dict[str, Any]]) -> list[str]:
    """Only a difference whose interval leaves out zero counts."""

    def standing(task: str, control: str) -> int:
        low, high = differences[control].get(task, {}).get("interval", (0, 0))
        return 1 if low > 0 else -1 if high < 0 else 0

    def where(sign: int) -> list[str]:
        return [task for task in tasks if standing(task, "untrained") == sign]

    ahead = [
        task
        for task in tasks
        if all(standing(task, name) > 0 for name in differences if task in differences[name])
    ]
    behind = [
        f"{task} ({', '.join(TITLES[name] for name in differences if standing(task, name) < 0)})"
        for task in tasks
        if any(standing(task, name) < 0 for name in differences)
    ]
    findings = [
        ("Training helped on {}: the model beats its untrained self.", where(1)),
        ("Training did not help on {}: the change is within the noise.", where(0)),
        ("Training did not help on {}: the model is worse than untrained.", where(-1)),
        ("The model beats every control on {}.", ahead),
        ("A control does better on {}.", behind),
    ]
    verdict = [sentence.format(", ".join(names)) for sentence, names in findings if names]
    return verdict if ahead else [*verdict, f"The model did not beat all its controls. {_ADVICE}"]
