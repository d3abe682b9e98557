"""The report.html of `topics`."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from skipthought.apps.topics.finding import Finding
from skipthought.apps.topics.timeline import Timeline
from skipthought.base.charts import map_places
from skipthought.base.console import printable
from skipthought.base.pages import render_page
from skipthought.results import Topic

NO_CLUSTERS = (
    "These texts have no real clusters: one half of a text says next to nothing about the topic of "
    "its other half. The topics are mostly chance, and another sample would give others."
)
_MAP_POINTS = 1000
_GOLDEN_ANGLE = 137.5  # degrees of hue, so that no colour comes twice


def render_topics(
    topics: Sequence[Topic],
    found: Finding,
    numbers: np.ndarray,
    texts: Sequence[str],
    timeline: Timeline | None,
) -> str:
    """`numbers` has the topic of each of the finding's labels, and `texts` are its texts."""
    groups: dict[str, list[Topic]] = {}
    for topic in topics:
        groups.setdefault(topic.group, []).append(topic)
    # The texts are in the order of their digests, so the first are a fair sample.
    labels = numbers[found.clusters.labels[:_MAP_POINTS]]
    places = map_places(found.clusters.places[:_MAP_POINTS])
    points = [
        {"topic": int(label), "x": x, "y": y, "text": printable(texts[row])}
        for label, (x, y), row in zip(labels, places, found.rows)
    ]
    return render_page(
        "apps/topics/report.html",
        topics=topics,
        total=sum(topic.size for topic in topics),
        groups=groups,
        warning=None if found.are_real else NO_CLUSTERS,
        points=sorted(points, key=lambda point: (point["topic"], point["x"])),
        centres={label: _middle(places[labels == label]) for label in sorted(set(labels))},
        colours=[f"hsl({round(210 + _GOLDEN_ANGLE * each.topic)} 65% 45%)" for each in topics],
        timeline=timeline,
        courses=_courses(timeline) if timeline else None,
        shortened=printable,
    )


def _middle(places: np.ndarray) -> np.ndarray:
    """One of the places, because a topic may lie in several patches."""
    return places[np.abs(places[:, None] - places).sum(axis=(1, 2)).argmin()]


def _courses(timeline: Timeline) -> list[dict[str, Any]]:
    """For each topic, its shares, and their line from 0 to 100 along each axis."""
    days = np.array([start.toordinal() for start in timeline.starts])
    across = 100 * (days - days[0]) / max(days[-1] - days[0], 1)
    courses = []
    for shares in timeline.counts / timeline.counts.sum(axis=0):
        heights = 100 - 100 * shares / max(shares.max(), 1e-9)
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, heights))
        courses.append({"shares": shares, "line": line})
    return courses
