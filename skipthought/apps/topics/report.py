"""The report.html of `topics`."""

from __future__ import annotations

import itertools
from datetime import date, timedelta
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from skipthought.apps.search.dates_and_amounts import (
    agreed_value,
    date_readings,
    shared_conventions,
)
from skipthought.apps.topics.topic_model import TopicModel
from skipthought.base.charts import map_places
from skipthought.base.console import counted, listed, log, printable
from skipthought.base.errors import UserError
from skipthought.base.pages import render_page
from skipthought.documents.document import Document, field_key
from skipthought.results import Topic

_MOST_PERIODS = 40
_LEAST_TEXTS = 30  # in a usual period, or its shares would be mostly chance
_LEAST_SHOWN = 5  # or one mistyped year would stretch every chart
# Each gives the first day of a date's period.
_PERIODS: dict[str, Callable[[date], date]] = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
    "quarter": lambda day: date(day.year, day.month - (day.month - 1) % 3, 1),
    "year": lambda day: date(day.year, 1, 1),
}
NO_CLUSTERS = (
    "These texts have no real clusters: one half of a text says next to nothing about the topic of "
    "its other half. The topics are mostly chance, and another sample would give others."
)
_MAP_POINTS = 1000
_GOLDEN_ANGLE = 137.5  # degrees of hue, so that no colour comes twice


class Timeline(NamedTuple):
    period: str
    starts: list[date]  # of the periods that have any text
    counts: np.ndarray  # [topics, periods]


def read_dates(rows: Sequence[Document], field: str) -> list[date | None]:
    if not any(field_key(field) in row.fields for row in rows):
        fields = list(dict.fromkeys(name for row in rows[:100] for name in row.fields))
        raise UserError(
            f"No row has the field {field!r}. They have {listed(fields, 20) or 'none'}."
        )
    cells = [row.cell(field) if row.text.strip() else "" for row in rows]
    readings = {}
    for row, cell in zip(rows, cells):
        if cell and cell not in readings:
            readings[cell] = date_readings(cell, may_be_a_year=True)
            if not readings[cell]:
                raise UserError(
                    f"{row.place}: {field!r} holds {cell[:60]!r}, which cannot be read as a date. "
                    "Write it as 2024-01-31, or empty the cell."
                )
    subject = f"The field {field!r}"
    if not readings:
        raise UserError(f"{subject} is empty in every row.")
    conventions = shared_conventions(readings, subject)
    dates = {cell: agreed_value(cell, readings[cell], conventions, subject) for cell in readings}
    undated = sum(not cell and bool(row.text.strip()) for row, cell in zip(rows, cells))
    if undated:
        log.info(f"The charts over time leave out {counted(undated, 'text')} with no date")
    return [dates[cell].start.date() if cell else None for cell in cells]


def timeline_of(dates: Sequence[date | None], topics: Sequence[int | None], count: int) -> Timeline:
    """By the shortest period that leaves few enough to read, and enough texts in each."""
    dated = [(day, topic) for day, topic in zip(dates, topics) if day and topic is not None]
    days = {day for day, _ in dated}
    most = min(_MOST_PERIODS, max(6, len(dated) // _LEAST_TEXTS))
    fitting = (name for name, start in _PERIODS.items() if len(set(map(start, days))) <= most)
    period = next(fitting, "year")
    start_of = _PERIODS[period]
    places = {start: place for place, start in enumerate(sorted(set(map(start_of, days))))}
    counts = np.zeros((count, len(places)), int)
    for day, topic in dated:
        counts[topic, places[start_of(day)]] += 1
    totals = counts.sum(axis=0)
    is_kept = totals >= min(_LEAST_SHOWN, np.median(totals))
    if not is_kept.all():
        left_out = counted(totals[~is_kept].sum(), "text")
        log.info(f"The charts over time leave out {left_out} of periods that have hardly any")
    return Timeline(period, list(itertools.compress(places, is_kept)), counts[:, is_kept])


def render_topics(
    topics: Sequence[Topic],
    found: TopicModel,
    numbers: np.ndarray,
    texts: Sequence[str],
    timeline: Timeline | None,
) -> str:
    """`numbers` has the topic of each of the labels of `found`, and `texts` are its texts."""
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
