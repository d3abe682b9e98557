"""What the reports share: their frame and their map."""

from __future__ import annotations

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from sklearn.manifold import TSNE
from sklearn.preprocessing import minmax_scale


def render_page(template: str, **values: Any) -> str:
    """`template` is a path in the package. Every value is escaped."""
    pages = Environment(loader=PackageLoader("skipthought", "."), autoescape=True)
    return pages.get_template(template).render(**values)


def map_places(vectors: np.ndarray) -> np.ndarray:
    """[texts, 2], from 0 to 1, by t-SNE. It is empty if the texts are too few."""
    if len(vectors) < 5:
        return np.zeros((0, 2))
    perplexity = min(20, (len(vectors) - 1) / 3)
    layout = TSNE(
        perplexity=perplexity, angle=0.8, init="random", learning_rate=100, random_state=0
    )
    return minmax_scale(layout.fit_transform(vectors))
