"""report.html: one page that needs no other file."""

from __future__ import annotations

import base64
import io
from typing import Any, Iterable

import numpy as np
from sklearn.preprocessing import normalize

from skipthought.evaluation.comparison import MEAN_OF_FIVE, notes, table_rows
from skipthought.evaluation.pages import map_places, render_page
from skipthought.evaluation.senteval import FIVE
from skipthought.evaluation.tasks import Task
from skipthought.runtime import Runtime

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
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#777777")
_MAP_POINTS = 600
_SAMPLES = 6


def render_report(runtime: Runtime, results: dict[str, Any], tasks: Iterable[Task]) -> str:
    samples = (task.sample() for task in tasks)
    texts, origin, groups = max(samples, key=lambda sample: sample.groups is not None)
    groups = np.zeros(len(texts), int) if groups is None else groups
    chosen = np.random.RandomState(0).permutation(len(texts))[: 4 * _MAP_POINTS]
    texts = [texts[row] for row in chosen]
    groups = groups[chosen]
    vectors = normalize(runtime.encode(texts))
    on_test = results["protocol"]["split"] == "test"
    return render_page(
        "evaluation/report.html",
        info=runtime.info(),
        results=results,
        table=table_rows(results),
        notes=notes(results),
        published={
            name: scores
            for name, scores in PUBLISHED.items()
            if on_test and set(scores) & set(results["model"])
        },
        charts=_draw_charts(runtime, results),
        origin=origin,
        points=_map_points(texts[:_MAP_POINTS], vectors[:_MAP_POINTS], groups),
        samples=_nearest_samples(texts, vectors),
    )


def _draw_charts(runtime: Runtime, results: dict[str, Any]) -> dict[str, str]:
    rows = runtime.run.read_metrics() if runtime.run else []
    provenance = runtime.info().get("provenance", {})
    charts = {}
    for name, details in results.get("classification", {}).items():
        if "answered" not in details:
            continue
        answered = {"dev": [(point["share"], point["accuracy"]) for point in details["answered"]]}
        title = f"{name}: answering only the surest"
        charts[title] = _draw_chart(answered, "% of texts answered", "% right")
    if rows:
        curves = {
            label: [(row["step"], row[key]) for row in rows if key in row]
            for label, key in [("training", "loss"), ("dev", "dev_loss")]
        }
        charts["Training"] = _draw_chart(curves, "step", "loss")
    if provenance.get("dev_loss_by_position"):
        curve = list(enumerate(provenance["dev_loss_by_position"], 1))
        xlabel = "position in the neighbour"
        charts["Dev loss by position"] = _draw_chart({"dev": curve}, xlabel, "loss")
    return charts


def _draw_chart(curves: dict[str, list[tuple[int, float]]], xlabel: str, ylabel: str) -> str:
    from matplotlib.figure import Figure  # slow to import, and a word channel has no curves

    figure = Figure(figsize=(5.4, 3.2), tight_layout=True)
    axes = figure.add_subplot()
    for label, points in curves.items():
        colour, marker = (COLOURS[1], "o") if label == "dev" else (COLOURS[0], "")
        axes.plot(*zip(*points), label=label, color=colour, marker=marker, markersize=3)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.spines[["top", "right"]].set_visible(False)
    if len(curves) > 1:
        axes.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=160)
    return base64.b64encode(picture.getvalue()).decode("ascii")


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
