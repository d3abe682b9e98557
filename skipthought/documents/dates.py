"""Dates as people and programs write them. One that could be read two ways is refused."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, NamedTuple

from skipthought.base.errors import UserError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
# Hours ahead of UTC. Others, such as CST, BST and IST, each stand for several zones.
_ZONES = {
    **{"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
_TIME = (
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[ap]m)? ?"
    r"(?:(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?)?"
    rf"(?: ?\(?(?P<zone>{'|'.join(_ZONES)}|(?-i:[A-Z]{{3,5}}))\)?)?)?"
)
_YEAR_FIRST = r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)(?:[-/.月](?P<day>\d\d?)日?|月)"
_YEAR = r"(?P<year>\d{4})"
_CLEAR_LAYOUTS = [
    _YEAR_FIRST,
    r"(?P<year>\d{4})[-/](?P<month>\d\d)",
    rf"{_WEEKDAY}{_DAY}[-/ ]{_MONTH}[-/ ,]+(?P<year>\d{{4}}|\d\d)",
    rf"{_WEEKDAY}{_MONTH} (?:{_DAY},? )?(?P<year>\d{{4}})",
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
_MISTYPED_YEARS = range(2, 1000)  # programs write the year 1 for "never"
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_TO_THE_DAY = 3


class Date(NamedTuple):
    start: datetime  # with its offset, if that is known
    precision: int  # how many of its parts were written, from the year to the second
    fraction: Decimal  # of a second, which may be finer than a datetime's
    zone: str  # the name of one whose offset is not known

    @property
    def has_a_time(self) -> bool:
        return self.precision > _TO_THE_DAY

    def key_beside(self, bound: Date) -> tuple[Any, ...]:
        """What to compare with the bound's own key. A bound with no zone goes by the clock.

        A time is an instant. A year, a month or a day is all of itself: 2020-06-30 <= 2020-06.
        """
        if not bound.has_a_time:
            return (self.start.year, self.start.month, self.start.day)[: bound.precision]
        if bound.start.tzinfo and self.start.tzinfo:
            return self.start, self.fraction
        if bound.start.tzinfo or bound.zone not in ("", self.zone):
            name = bound.zone or self.zone
            cause = f"the offset of {name} is not known" if name else "a value has no time zone"
            raise UserError(
                f"The times cannot be compared, because {cause}. Leave the zone out of the "
                "condition, or give every time an offset such as +01:00."
            )
        return self.start.replace(tzinfo=None), self.fraction

    def is_as_precise_as(self, bound: Date) -> bool:
        return self.precision >= min(bound.precision, _TO_THE_DAY)


def date_readings(text: str, may_be_a_year: bool = False) -> dict[str, Date]:
    """The date that it is under each convention that allows it."""
    text = unicodedata.normalize("NFKC", text[:100]).strip()
    if len(text) > 60 or not re.search(r"\d\d", text):
        return {}
    clear = _matching_date(text, [*_CLEAR_LAYOUTS, _YEAR] if may_be_a_year else _CLEAR_LAYOUTS)
    dates = {name: clear or _matching_date(text, layouts) for name, layouts in _LAYOUTS.items()}
    return {name: date for name, date in dates.items() if date}


def _matching_date(text: str, layouts: list[str]) -> Date | None:
    for match in filter(None, (re.fullmatch(layout + _TIME, text, re.I) for layout in layouts)):
        with suppress(ValueError):
            return _date_of(match.groupdict())
    return None


def _date_of(written: dict[str, str]) -> Date:
    parts = {name: int(written[name]) for name in _PARTS if written.get(name)}
    if written.get("name"):
        parts["month"] = _MONTHS.index(written["name"][:3].lower()) + 1
    if len(written["year"]) == 2:
        parts["year"] += 1900 if parts["year"] >= _FIRST_SHORT_YEAR else 2000
    if written["half"] and parts["hour"] <= 12:
        parts["hour"] = parts["hour"] % 12 + (12 if written["half"].lower() == "pm" else 0)
    if parts["year"] in _MISTYPED_YEARS or ("hour" in parts and "day" not in parts):
        raise ValueError("The date is mistyped.")
    zone = (written["zone"] or "").upper()
    hours: float | None = _ZONES.get(zone)
    if written["sign"]:
        hours = int(written["hours"]) + int(written["minutes"] or 0) / 60
        hours *= -1 if written["sign"] == "-" else 1
    offset = None if hours is None else timezone(timedelta(hours=hours))
    start = datetime(**{"month": 1, "day": 1, **parts}, tzinfo=offset)
    return Date(start, len(parts), Decimal(f"0.{written['fraction'] or 0}"), "" if offset else zone)
