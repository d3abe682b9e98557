"""Each topic's share of the texts over time, and which shares rose or fell."""

from __future__ import annotations

from datetime import date, timedelta
from typing import Callable, NamedTuple, Sequence

import numpy as np
from scipy.stats import hypergeom

from skipthought.apps.search.dates_and_amounts import (
    agreed_value,
    date_readings,
    shared_conventions,
)
from skipthought.base.console import listed
from skipthought.base.errors import UserError
from skipthought.documents.document import Document, field_key

_MOST_PERIODS = 40
_USUAL_TEXTS = 30  # in a period, or its shares would be mostly chance
_THIN = 20  # texts
_FALSE_ALARM = 0.05  # the chance that any change is reported where there is none
# Each gives the first day of a date's period.
_PERIODS: dict[str, Callable[[date], date]] = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
    "quarter": lambda day: date(day.year, day.month - (day.month - 1) % 3, 1),
    "year": lambda day: date(day.year, 1, 1),
}
_SHORTEST = {"day": 1, "week": 7, "month": 28, "quarter": 90, "year": 365}  # in days


class Change(NamedTuple):
    topic: int
    period: int  # the first of the later ones
    before: float  # the topic's share of the texts
    after: float


class Timeline(NamedTuple):
    period: str
    names: list[str]  # of every period from the first to the last, even if it has no text
    counts: list[list[int]]  # [topics, periods]
    totals: list[int]  # [periods]
    thin: int  # a period with fewer texts says little
    changes: list[Change]  # the largest first
    undated: int
    remote: int  # how many texts are left out for dates far from all the others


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
    return [dates[cell].start.date() if cell else None for cell in cells]


def timeline_of(
    dates: Sequence[date | None], topics: Sequence[int | None], count: int
) -> Timeline | None:
    """Of the texts that have a topic, by the shortest period that leaves enough texts in each."""
    pairs = [(day, topic) for day, topic in zip(dates, topics) if topic is not None]
    dated = sorted((day, topic) for day, topic in pairs if day)
    if not dated:
        return None
    # One mistyped year would stretch every chart.
    edge = len(dated) // 100 + (len(dated) >= _THIN)
    low, high = dated[edge][0], dated[-1 - edge][0]
    reach = max(high - low, timedelta(31))
    shown = [(day, topic) for day, topic in dated if max(low - day, day - high) <= reach]
    first, last = shown[0][0], shown[-1][0]
    period = _period({day for day, _ in shown}, max(6, len(shown) // _USUAL_TEXTS))
    places = {start: place for place, start in enumerate(_starts(period, first, last))}
    counts = np.zeros((count, len(places)), int)
    for day, topic in shown:
        counts[topic, places[_PERIODS[period](day)]] += 1
    totals = counts.sum(axis=0)
    thin = max(_THIN, int(np.median(totals[totals > 0])) // 10)
    return Timeline(
        period,
        [_name(period, start) for start in places],
        counts.tolist(),
        totals.tolist(),
        thin,
        _changes(counts, thin),
        undated=len(pairs) - len(dated),
        remote=len(dated) - len(shown),
    )


def _period(days: set[date], most: int) -> str:
    most = min(most, _MOST_PERIODS)
    fitting = [name for name in _PERIODS if len(_starts(name, min(days), max(days))) <= most]
    filled = {name: len(set(map(_PERIODS[name], days))) for name in fitting}
    # Of those that tell as much, the longest. Dates that are only years would give empty months.
    return max(reversed(fitting), key=filled.__getitem__, default="year")


def _starts(period: str, first: date, last: date) -> list[date]:
    days = [*range(first.toordinal(), last.toordinal(), _SHORTEST[period]), last.toordinal()]
    return sorted({_PERIODS[period](date.fromordinal(day)) for day in days})


def _name(period: str, start: date) -> str:
    if period == "quarter":
        return f"Q{start.month // 3 + 1} {start.year}"
    return {"month": f"{start:%b %Y}", "year": str(start.year)}.get(period, start.isoformat())


def _changes(counts: np.ndarray, least_texts: int) -> list[Change]:
    """Fisher's exact test of each topic before and after each period, corrected by Bonferroni."""
    totals = counts.sum(axis=0)
    earlier = totals.cumsum() - totals
    later = totals.sum() - earlier
    splits = np.flatnonzero((np.minimum(earlier, later) >= least_texts) & (totals > 0))
    changes = []
    for topic, row in enumerate(counts if len(splits) else []):
        before = (row.cumsum() - row)[splits]
        chance = hypergeom(totals.sum(), row.sum(), earlier[splits])
        best = chance.logpmf(before).argmin()
        tail = min(chance.cdf(before)[best], chance.sf(before - 1)[best])
        if 2 * tail * len(splits) * len(counts) < _FALSE_ALARM:
            at = int(splits[best])
            shares = before[best] / earlier[at], (row.sum() - before[best]) / later[at]
            changes.append(Change(topic, at, *shares))
    return sorted(changes, key=lambda change: -abs(change.after - change.before))
