"""report.html: one page that needs no other file."""

from __future__ import annotations

import base64
from collections import Counter
from pathlib import Path
from typing import Any, Collection

import numpy as np
from sklearn.preprocessing import normalize

from skipthought.base.charts import COLOURS, line_chart, map_places, position_chart
from skipthought.base.pages import render_page
from skipthought.base.schemas import as_list
from skipthought.evaluation.comparison import MEAN_OF_FIVE, notes, table_rows
from skipthought.evaluation.search_tasks import NEIGHBORS, PAIRS, PASSAGES
from skipthought.evaluation.senteval import FIVE
from skipthought.evaluation.tasks import Task
from skipthought.evaluation.verdict import ranking_table, standing
from skipthought.model.api import Model
from skipthought.model.runtime import Runtime

# Test scores that others have published, for scale. Each is the task's main metric, × 100.
_PUBLISHED_TASKS = ("SICKRelatedness", "MRPC", *FIVE, MEAN_OF_FIVE, "STSBenchmark")
_PUBLISHED_ROWS = {
    "uni-skip (Kiros et al. 2015)": (84.8, 73.0, 75.5, 79.3, 92.1, 86.9, 91.4, 85.0),
    "combine-skip (Kiros et al. 2015)": (85.8, 73.0, 76.5, 80.1, 93.6, 87.1, 92.2, 85.9),
    "MC-QT (Logeswaran and Lee 2018)": (86.8, 76.9, 80.4, 85.2, 93.9, 89.4, 92.8, 88.3),
    "Mean of GloVe vectors": (80.0, 72.1, 78.7, 78.5, 91.6, 87.6, 83.6, 84.0, 58.0),
}
PUBLISHED = {name: dict(zip(_PUBLISHED_TASKS, scores)) for name, scores in _PUBLISHED_ROWS.items()}
PUBLISHED["all-MiniLM-L6-v2"] = {"STSBenchmark": 82.0}
_CHECKS = {
    NEIGHBORS: "at picking the sentence that comes next",
    PASSAGES: "at finding a sentence's own passage",
    PAIRS: "at finding a source's target",
}
_VERBS = {1: "beats", 0: "is level with", -1: "loses to"}
_MAP_POINTS = 600
_MOST_COLUMNS = 9
_SAMPLES = 6


def render_report(
    runtime: Runtime, results: dict[str, Any], tasks: Collection[Task], source: Path | None = None
) -> str:
    """`source` is where the tasks were found. A task may name a `report_template` of its own."""
    samples = (task.sample() for task in tasks)
    texts, origin, groups = max(samples, key=lambda sample: sample.groups is not None)
    groups = np.zeros(len(texts), int) if groups is None else groups
    chosen = np.random.RandomState(0).permutation(len(texts))[: 4 * _MAP_POINTS]
    texts = [texts[row] for row in chosen]
    groups = groups[chosen]
    is_raw = results["protocol"]["thought_only"]
    vectors = normalize(Model.running(runtime).encode(texts, thought_only=is_raw))
    templates = [task.report_template for task in tasks if hasattr(task, "report_template")]
    return render_page(
        templates[0] if templates else "evaluation/report.html",
        results=results,
        dimension=vectors.shape[1],
        corpus=as_list(runtime.settings.get("data.corpus") or []),
        provenance=runtime.info().get("provenance", {}),
        source=source and source.resolve().name,
        headline=None if "ranking" in results else _headline(results),
        table=table_rows(results),
        ranking=_ranking(results["ranking"]) if "ranking" in results else None,
        notes=notes(results),
        published=_published_table(results),
        charts=_draw_charts(runtime),
        origin=origin,
        points=_map_points(texts[:_MAP_POINTS], vectors[:_MAP_POINTS], groups),
        samples=_nearest_samples(texts, vectors),
    )


def _ranking(rows: list[dict[str, Any]]) -> list[list[str]]:
    """A row for each model or, if so many settings differ that it would not fit, a column."""
    table = ranking_table(rows)
    if len(table[0]) <= max(_MOST_COLUMNS, len(table)):
        return table
    _, *columns = zip(*table)  # their order shows the ranks
    return list(map(list, columns))


def _headline(results: dict[str, Any]) -> str:
    """The model against the strongest baseline of each task, in plain words."""
    by_task = {**results["model"], **results.get("search", {})}  # an index ranks by the hybrid
    by_task.pop(MEAN_OF_FIVE, None)
    standings = Counter(_standing_on(task, results) for task in by_task)
    if len(by_task) > 1 and None not in standings:
        won, level, lost = (standings[sign] or "none" for sign in _VERBS)
        return (
            f"Of {len(by_task)} tasks, the model beats the best simple baseline on {won}, is level "
            f"with it on {level}, and loses to it on {lost}."
        )
    scores = [
        f"{next(iter(scores.values())):.1f} {_CHECKS.get(task, f'on {task}')}"
        for task, scores in by_task.items()
    ]
    sentence = f"Out of 100, the model scores {', '.join(scores)}."
    if None in standings:
        return sentence
    return f"{sentence} It {_VERBS[standings.popitem()[0]]} the best simple baseline."


def _standing_on(task: str, results: dict[str, Any]) -> Any:
    """1 if it beats every baseline, -1 if one beats it, else 0. None if there is no baseline."""
    is_search = task in results.get("search", {})
    gaps = [results["search_over_bm25"]] if is_search else results["differences"].values()
    return min((standing(each[task]) for each in gaps if task in each), default=None)


def _published_table(results: dict[str, Any]) -> list[list[str]] | None:
    """A header, then each task that has a published score."""
    own = {task: next(iter(scores.values())) for task, scores in results["model"].items()}
    columns = {name: scores for name, scores in PUBLISHED.items() if scores.keys() & own.keys()}
    if not columns or results["protocol"]["split"] != "test":
        return None
    rows = [
        [task, *(f"{each[task]:.1f}" if task in each else "" for each in (own, *columns.values()))]
        for task in own
        if task in _PUBLISHED_TASKS
    ]
    return [["Task", "Model", *columns], *rows]


def _draw_charts(runtime: Runtime) -> dict[str, str]:
    rows = runtime.run.read_metrics() if runtime.run else []
    provenance = runtime.info().get("provenance", {})
    charts = {}
    if rows:
        has_softmax = any("dev_perplexity" in row for row in rows)
        softmax = runtime.settings.get("train.softmax")
        labels = {
            "loss": f"training, by the {softmax} softmax" if has_softmax else "training",
            "dev_loss": "dev, by the full softmax" if has_softmax else "dev",
        }
        curves = {
            label: [(row["step"], row[key]) for row in rows if key in row]
            for key, label in labels.items()
        }
        charts["Training"] = line_chart(curves, "step", "loss")
    if provenance.get("dev_loss_by_position"):
        charts["Dev loss by position"] = position_chart(provenance["dev_loss_by_position"])
    return {title: base64.b64encode(png).decode("ascii") for title, png in charts.items()}


def _map_points(texts: list[str], vectors: np.ndarray, groups: np.ndarray) -> list[dict[str, Any]]:
    return [
        {"x": x, "y": y, "text": text, "colour": COLOURS[group % len(COLOURS)]}
        for (x, y), text, group in zip(map_places(vectors), texts, groups)
    ]


def _nearest_samples(texts: list[str], vectors: np.ndarray) -> dict[str, list[tuple[float, str]]]:
    samples = {}
    for text, cosines in zip(texts, vectors[:_SAMPLES] @ vectors.T):
        others = [row for row in np.argsort(-cosines) if texts[row] != text]
        samples[text] = [(cosines[row], texts[row]) for row in others[:3]]
    return samples
