"""The values of one field in all the documents, read as words, amounts or dates."""

from __future__ import annotations

import json
import unicodedata
from decimal import Decimal
from email.utils import getaddresses
from typing import Any, Callable, Dict, Iterable, NamedTuple

from skipthought.documents.amounts import amount_readings, unit_of
from skipthought.documents.conventions import agreed_value, shared_conventions
from skipthought.documents.dates import date_readings
from skipthought.system.console import counted, listed, log
from skipthought.system.errors import UserError
from skipthought.text.terms import folded

Reader = Callable[[str], Dict[str, Any]]
_SAMPLE = 200  # values, which show a field's kind


class Unordered(UserError):
    """The field holds words."""


class Scale(NamedTuple):
    """A field's values as amounts or as dates."""

    read: Reader
    conventions: list[str]
    values: dict[str, Any]  # by their spelling


class Column:
    def __init__(self, field: str, values: Iterable[tuple[int, Any]]) -> None:
        """From each document's number and its value. A missing value is an empty text."""
        self.field = field
        self.documents: dict[str, list[int]] = {}  # that have each value
        self._numbers = set()  # the values that were numbers in JSON, and so have a decimal point
        self._by_name: dict[str, list[str]] = {}
        self._scale: Scale | None = None
        for document, value in values:
            for item in (value or [None]) if isinstance(value, list) else [value]:
                self.documents.setdefault(spell_value(item), []).append(document)
                if isinstance(item, float):
                    self._numbers.add(spell_value(item))

    def by_name(self) -> dict[str, list[str]]:
        """The values that go by each name: in lower case and, for mail, by any of its addresses."""
        if not self._by_name:
            found: dict[str, list[str]] = {}
            for value in self.documents:
                people = getaddresses([value]) if "@" in value else []
                for name in {value, *(part for person in people for part in person if part)}:
                    found.setdefault(folded(name), []).append(value)
            self._by_name = found
        return self._by_name

    def comparisons(self, bound: str) -> dict[str, tuple[Any, Any]]:
        """Each value that is an amount or a date, beside the bound in the same form."""
        self._scale = self._scale or self._read_scale()
        read, conventions, values = self._scale
        if not values:
            return {}
        readings = (
            date_readings(bound, may_be_a_year=True) if read is date_readings else read(bound)
        )
        if not readings:
            kind = "a date, such as 2024-01-31" if read is date_readings else "a number"
            raise UserError(
                f"The field {self.field!r} needs {kind}, and {bound[:80]!r} is not one."
            )
        limit = agreed_value(bound, readings, conventions, "The condition")
        if isinstance(limit, Decimal):
            self._check_units([bound, *values])
            return {text: (value, limit) for text, value in values.items()}
        # A year, a month or a day stands for all of itself, so 2020-06-30 is <= 2020-06.
        parts = limit.parts_beside(limit)
        return {text: (value.parts_beside(limit), parts) for text, value in values.items()}

    def _read_scale(self) -> Scale:
        texts = list(filter(None, self.documents))
        sample = texts[:: len(texts) // _SAMPLE + 1]
        readers: list[Reader] = [date_readings, amount_readings]
        counts = {read: sum(bool(read(text)) for text in sample) for read in readers}
        read = max(readers, key=counts.__getitem__)
        if 2 * counts[read] < len(sample):
            raise Unordered(
                f"The field {self.field!r} holds words, such as {listed(sample, 3)}, which have no "
                f"order. Name each value that you want, by a condition {self.field}=VALUE for each."
            )
        readings = {text: read(text) for text in texts}
        others = [text for text in texts if not readings[text]]
        for text in others:
            del readings[text]
        for text in self._numbers & readings.keys():
            readings[text] = dict([next(iter(readings[text].items()))])
        subject = f"The field {self.field!r}"
        conventions = shared_conventions(readings, subject)
        values = {
            text: agreed_value(text, readings[text], conventions, subject) for text in readings
        }
        if others:
            kind = "dates" if read is date_readings else "numbers"
            log.warning(
                f"{counted(len(others), 'value')} of {self.field!r} cannot be compared with its "
                f"{kind}, and so fall in no range: {listed(others)}"
            )
        return Scale(read, conventions, values)

    def _check_units(self, texts: list[str]) -> None:
        units = sorted(set(map(unit_of, texts)) - {""})
        if len(units) > 1:
            raise UserError(f"{self.field!r} cannot be compared across the units {listed(units)}.")


def spell_value(value: Any) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    return "" if value is None else json.dumps(value, ensure_ascii=False)
