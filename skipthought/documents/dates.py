"""Dates as people and programs write them. One that could be read two ways is refused."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<name>(?:{'|'.join(_MONTHS)})[a-z]*)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_TIME = (
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?"
    r"(?: ?\(?[a-z]{2,4}t\)?| \(utc\))?)?"
)
_YEAR_FIRST = r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)(?:[-/.月](?P<day>\d\d?)日?|月)"
_YEAR = r"(?P<year>\d{4})"
_CLEAR_LAYOUTS = [
    _YEAR_FIRST,
    r"(?P<year>\d{4})[-/](?P<month>\d\d)",
    rf"(?:[a-z]{{3,9}},? )?{_DAY}[-/ ]{_MONTH}[-/ ,]+(?P<year>\d{{4}}|\d\d)",
    rf"(?:[a-z]{{3,9}},? )?{_MONTH} (?:{_DAY},? )?(?P<year>\d{{4}})",
]
_LAYOUTS = {
    "day first": [
        r"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/](?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    ],
    "month first": [r"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/](?P<year>\d{4}|\d\d)"],
    "year first": [r"(?P<year>\d\d)[-/](?P<month>\d\d)[-/](?P<day>\d\d)"],
}
_FIRST_SHORT_YEAR = 69  # 1969, as in POSIX
_FIRST_YEAR = 1000
_PARTS = ("year", "month", "day", "hour", "minute", "second")


class Date(NamedTuple):
    start: datetime
    precision: int  # how many of its parts were written, from the year to the second

    def parts_beside(self, other: Date) -> tuple[int, ...]:
        """As many as the other has, in its time zone if both have one."""
        has_zones = self.start.tzinfo and other.start.tzinfo
        start = self.start.astimezone(other.start.tzinfo) if has_zones else self.start
        return start.timetuple()[: other.precision]


def date_readings(text: str, may_be_a_year: bool = False) -> dict[str, Date]:
    """The date that it is under each convention that allows it."""
    text = unicodedata.normalize("NFKC", text[:100]).strip().lower()
    if len(text) > 60 or not re.search(r"\d\d", text):
        return {}
    clear = _matching_date(text, [*_CLEAR_LAYOUTS, _YEAR] if may_be_a_year else _CLEAR_LAYOUTS)
    dates = {name: clear or _matching_date(text, layouts) for name, layouts in _LAYOUTS.items()}
    return {name: date for name, date in dates.items() if date}


def _matching_date(text: str, layouts: list[str]) -> Date | None:
    for match in filter(None, (re.fullmatch(layout + _TIME, text) for layout in layouts)):
        with suppress(ValueError):
            return _date_of(match.groupdict())
    return None


def _date_of(written: dict[str, str]) -> Date:
    parts = {name: int(written[name]) for name in _PARTS if written.get(name)}
    if written.get("name"):
        parts["month"] = _MONTHS.index(written["name"][:3]) + 1
    if len(written["year"]) == 2:
        parts["year"] += 1900 if parts["year"] >= _FIRST_SHORT_YEAR else 2000
    if written["half"]:
        parts["hour"] = parts["hour"] % 12 + (12 if written["half"] == "pm" else 0)
    if parts["year"] < _FIRST_YEAR:
        raise ValueError("The year is mistyped.")
    start = datetime(**{"month": 1, "day": 1, **parts})  # type: ignore[arg-type]
    if written["zone"]:
        digits = re.sub(r"\D", "", written["zone"]).ljust(4, "0")
        offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
        start = start.replace(tzinfo=timezone(-offset if "-" in written["zone"] else offset))
    return Date(start, len(parts))
