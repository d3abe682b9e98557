"""Each topic's share of the texts, period by period."""

from __future__ import annotations

import itertools
from datetime import date, timedelta
from typing import Callable, NamedTuple, Sequence

import numpy as np

from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.documents.conventions import agreed_value, shared_conventions
from skipthought.documents.dates import date_readings
from skipthought.documents.document import Document, field_key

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
