"""The report.html of `topics`. It holds the texts as JSON, and its script shows a few at a time."""

from __future__ import annotations

import json
import os
import shlex
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Sequence

import numpy as np

from skipthought.apps.topics.timeline import timeline_of
from skipthought.base.charts import map_places
from skipthought.base.console import printable
from skipthought.base.pages import render_page
from skipthought.documents.document import Document
from skipthought.results import Topic

NO_CLUSTERS = (
    "These texts have no real clusters: one half of a text says next to nothing about the topic of "
    "its other half. The topics are mostly chance, and another sample would give others."
)
MAP_POINTS = 1000
# A page with more is slow to open.
_MOST_CHARACTERS = 30_000_000
_MOST_TEXTS = 150_000
_MOST_ROWS = 300_000


class Report(NamedTuple):
    rows: list[Document]
    keys: list[bytes | None]  # of each row's text. A blank row has none
    assignments: list[int | None]
    topics: list[Topic]
    places: dict[bytes, np.ndarray]  # the vectors of the texts for the map, by their keys
    are_real: bool
    fields: list[str]
    dates: list[date | None] | None

    def html(self, folder: Path, table_format: str) -> str:
        rows_of: dict[bytes, list[int]] = {}
        for row, key in enumerate(self.keys):
            if key:
                rows_of.setdefault(key, []).append(row)
        total = sum(map(len, rows_of.values()))
        if len(rows_of) > _MOST_TEXTS:  # the first digests are a fair sample, and hold the map's
            last = sorted(rows_of)[_MOST_TEXTS - 1]
            rows_of = {key: rows for key, rows in rows_of.items() if key <= last}
        texts = [self.rows[rows[-1]].text for rows in rows_of.values()]
        longest = _cap(list(map(len, texts)), _MOST_CHARACTERS)
        most_copies = _cap(list(map(len, rows_of.values())), _MOST_ROWS)
        listed = [rows[:most_copies] for rows in rows_of.values()]
        timeline = self.dates and timeline_of(self.dates, self.assignments, len(self.topics))
        numbers = {text: number for number, text in enumerate(texts)}
        data = {
            "topics": [
                {"name": x.name, "examples": [numbers[text] for text in x.examples]}
                for x in self.topics
            ],
            "texts": [text[:longest] for text in texts],
            "cut": [number for number, text in enumerate(texts) if len(text) > longest],
            "topicOf": [self.assignments[rows[0]] for rows in listed],
            "ids": [[self.rows[row].id for row in rows] for rows in listed],
            "copies": [len(rows) for rows in rows_of.values()],
            "dates": self.dates and [self.dates[rows[0]] for rows in listed],
            "points": self._points(list(rows_of)),
            "timeline": timeline and timeline._asdict(),
        }
        groups: dict[str, list[Topic]] = {}
        for topic in self.topics:
            groups.setdefault(topic.group, []).append(topic)
        files = list(dict.fromkeys(str(row.file) for row in self.rows if row.file))
        return render_page(
            "apps/topics/report.html",
            data=_as_json(data),
            topics=self.topics,
            groups=sorted(groups.values(), key=lambda inner: -sum(topic.size for topic in inner)),
            total=total,
            blank=len(self.rows) - total,
            outliers=total - sum(topic.size for topic in self.topics),
            source=_source(files),
            fields=self.fields if self.rows[0].cells else [],
            warning=None if self.are_real else NO_CLUSTERS,
            timeline=timeline,
            left_out=total - sum(map(len, listed)),
            cut=sum(len(text) > longest for text in texts),
            longest=longest,
            folder=folder,
            table_format=table_format,
            quoted=lambda argument: shlex.quote(str(argument)),
            shortened=printable,
        )

    def _points(self, keys: list[bytes]) -> list[list[float]]:
        """Each text's number, and its place from 0 to 1."""
        numbers = {key: number for number, key in enumerate(keys)}
        places = map_places(np.array(list(self.places.values()))).astype(float).round(3)
        return [[numbers[key], *place] for key, place in zip(self.places, places.tolist())]


def _cap(sizes: Sequence[int], most: int) -> int:
    """The largest limit on each size that leaves their sum at most that."""
    ordered = np.sort(sizes)
    fair_shares = (most - ordered.cumsum() + ordered) // np.arange(len(ordered), 0, -1)
    too_large = ordered > fair_shares
    return int(fair_shares[too_large.argmax()] if too_large.any() else ordered[-1])


def _source(files: list[str]) -> str:
    if len(files) <= 3:
        return ", ".join(files)
    return f"{len(files):,} files in {os.path.dirname(os.path.commonprefix(files)) or '.'}"


def _as_json(data: dict[str, Any]) -> str:
    """With no <, so that no text can end the element that holds it."""
    written = json.dumps(data, ensure_ascii=False, separators=(",", ":"), default=str)
    return written.replace("<", "\\u003c")
