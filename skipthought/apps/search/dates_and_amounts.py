"""Dates and amounts, as people and programs write them.

A column is read by the one convention that fits all its values. A value that could still be read
two ways is refused.
"""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, Mapping, NamedTuple, TypeVar

import regex

from skipthought.base.errors import UserError

Value = TypeVar("Value")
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


def shared_conventions(readings: Mapping[str, Mapping[str, Value]], subject: str) -> list[str]:
    """`readings` has what each text is under each convention that allows it."""
    shared: list[str] = []
    deciding = ""
    for text, by_convention in readings.items():
        left = [name for name in shared or by_convention if name in by_convention]
        if not left:
            raise UserError(
                f"{subject} mixes two ways of writing: {deciding!r} is written {shared[0]}, and "
                f"{text!r} {next(iter(by_convention))}. Write them all alike."
            )
        if left != shared:
            shared = left
            deciding = text
    return shared


def agreed_value(
    text: str, readings: Mapping[str, Value], conventions: list[str], subject: str
) -> Value:
    """By those conventions or, if none of them allows the text, by the ones that do."""
    names = [name for name in conventions if name in readings] or list(readings)
    first = readings[names[0]]
    for other in names:
        if readings[other] != first:
            raise UserError(
                f"{subject}: {text!r} can be read {names[0]} or {other}. Write dates as "
                "2024-01-31, and amounts as 1200 or 1.2."
            )
    return first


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


# ISO 4217's codes, and RMB. Any other letters make a value a code, such as INV100.
_CURRENCIES = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP
    BYN BZD CAD CDF CHF CLP CNY COP CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP
    GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES
    KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR
    MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RMB RON RSD
    RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP
    TRY TTD TWD TZS UAH UGX USD UYU UZS VED VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG
    ZWL
"""
_UNIT = regex.compile(r"(?:\b[A-Z]{1,2})?\p{Sc}|%|(?<![A-Za-z])([A-Z]{3})(?![A-Za-z-])")
_RAISED_DIGIT = regex.compile(r"\p{No}")  # NFKC would make 10² into 102
_LONGEST = 100
_MARKS = {"with a decimal point": (".", ","), "with a decimal comma": (",", ".")}
_AMOUNT_LAYOUTS = {
    name: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{group} '’]\d\d\d?)*[{group} '’]\d{{3}}|\d+|(?=[{point}]\d))"
        rf"(?:[{point}]\d*)?(?:[eE][+-]?\d{{1,3}})?"
    )
    for name, (point, group) in _MARKS.items()
}


def amount_readings(text: str) -> dict[str, Decimal]:
    """The number that it is under each convention that allows it."""
    if len(text) > _LONGEST or _RAISED_DIGIT.search(text):
        return {}
    text = unicodedata.normalize("NFKC", text)  # for full-width digits
    bare = " ".join(text.replace(unit_of(text), "", 1).replace("−", "-").split())
    bare = re.sub(r"^\((.*)\)$|^- (.*)", lambda negative: f"-{negative[1] or negative[2]}", bare)
    return {
        name: Decimal(re.sub(f"[{group} '’]", "", bare).replace(point, "."))
        for name, (point, group) in _MARKS.items()
        if _AMOUNT_LAYOUTS[name].fullmatch(bare)
    }


def unit_of(text: str) -> str:
    """Such as $, EUR or %. It is empty if there is none."""
    unit = _UNIT.search(unicodedata.normalize("NFKC", text))
    return unit[0] if unit and (not unit[1] or unit[1] in _CURRENCIES) else ""
