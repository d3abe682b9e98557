"""Line charts as PNG pictures, and maps of vectors."""

from __future__ import annotations

import io
from typing import Mapping, Sequence

import numpy as np

from skipthought.base.threads import one_openmp_thread

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#777777")
_MAP_ITERATIONS = 500  # twice as many keep no more of a text's neighbours beside it


def line_chart(
    curves: Mapping[str, Sequence[tuple[float, float]]], xlabel: str, ylabel: str
) -> bytes:
    from matplotlib.figure import Figure  # slow to import, and a word channel has no curves

    figure = Figure(figsize=(5.4, 3.2), tight_layout=True)
    axes = figure.add_subplot()
    for label, points in curves.items():
        colour, marker = (COLOURS[1], "o") if label.startswith("dev") else (COLOURS[0], "")
        axes.plot(*zip(*points), label=label, color=colour, marker=marker, markersize=3)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.spines[["top", "right"]].set_visible(False)
    if len(curves) > 1:
        axes.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=160)
    return picture.getvalue()


def position_chart(losses: Sequence[float]) -> bytes:
    """A chart of a decoder's dev loss at each position."""
    # The last position holds only end tokens, and one that no sentence reaches has a loss of 0.
    points = [(position, loss) for position, loss in enumerate(losses[:-1], 1) if loss]
    return line_chart({"dev": points}, "position in the sentence", "loss")


def map_places(vectors: np.ndarray) -> np.ndarray:
    """[texts, 2], from 0 to 1, by t-SNE. It is empty if the texts are too few."""
    from sklearn.manifold import TSNE  # slow to import, and training draws no map
    from sklearn.preprocessing import minmax_scale

    if len(vectors) < 5:
        return np.zeros((0, 2))
    perplexity = min(20, (len(vectors) - 1) / 3)
    layout = TSNE(
        perplexity=perplexity, angle=0.8, init="random", learning_rate=100, random_state=0
    )
    iterations = "max_iter" if hasattr(layout, "max_iter") else "n_iter"  # before scikit-learn 1.5
    layout.set_params(**{iterations: _MAP_ITERATIONS})
    with one_openmp_thread():
        return minmax_scale(layout.fit_transform(vectors))
