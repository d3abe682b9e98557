"""Conditions on documents' fields, such as year>=2020, on values read as text, amounts or dates."""

from __future__ import annotations

import json
import operator
import re
import unicodedata
from decimal import Decimal
from email.utils import getaddresses
from typing import Any, Callable, Dict, Iterable, Mapping, NamedTuple, Sequence

import numpy as np

from skipthought.apps.search.dates_and_amounts import (
    Date,
    agreed_value,
    amount_readings,
    date_readings,
    shared_conventions,
    unit_of,
)
from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.documents.document import field_key
from skipthought.text.forms import folded

Reader = Callable[[str], Dict[str, Any]]
_SAMPLE = 200  # values, which show a field's kind
_NUMERAL = re.compile(r"[^\D0]")  # a value without one, such as n/a or 0000-00-00, fills a gap
_PRICE = re.compile(r"-?[$£¥][\d,]+$")
_CODE = re.compile(r"^\+?0\d|[A-Za-z]\d")  # such as 007, AMD64 or 1E5
MAX_CONDITIONS = 100
_CONDITION = re.compile(r"([^=<>!]+)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Unordered(UserError):
    """The field holds text."""


class Scale(NamedTuple):
    """A field's values as amounts or as dates."""

    read: Reader
    conventions: list[str]
    values: dict[str, Any]  # by their spelling
    are_codes: bool  # whether only its own spelling equals a value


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
        read, conventions, values, _ = self._read_scale()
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
        if limit.has_a_time and not limit.start.tzinfo:
            self._check_one_zone(values)
        key = limit.key_beside(limit)
        return {text: (value.key_beside(limit), key) for text, value in values.items()}

    def range_kind(self) -> str | None:
        """Either "dates" or "numbers", or None if a range would be refused."""
        try:
            read, _, values, _ = self._read_scale()
            if read is amount_readings:
                self._check_units(list(values))
        except UserError:
            return None
        return ("dates" if read is date_readings else "numbers") if values else None

    def equal_to(self, wanted: str) -> list[str]:
        """The values that are the same amount, or that fall within that date."""
        read, _, values, are_codes = self._read_scale()
        if read is amount_readings and (are_codes or _CODE.search(wanted)):
            return []
        equal = [text for text, (value, key) in self.comparisons(wanted).items() if value == key]
        if equal and read is date_readings:  # May 2024 is not 2024-05-01
            bound, *_ = date_readings(wanted, may_be_a_year=True).values()
            return [text for text in equal if values[text].is_as_precise_as(bound)]
        return equal

    def _read_scale(self) -> Scale:
        if self._scale:
            return self._scale
        texts = list(filter(None, self.documents))
        sample = texts[:: len(texts) // _SAMPLE + 1]
        readers: list[Reader] = [date_readings, amount_readings]
        counts = {read: sum(bool(read(text)) for text in sample) for read in readers}
        read = max(readers, key=counts.__getitem__)
        if 2 * counts[read] < len(sample):
            raise self._unordered(f"holds words or codes, such as {listed(sample, 3)}")
        kind = "dates" if read is date_readings else "numbers"
        readings = {text: read(text) for text in texts}
        others = [text for text in texts if not readings[text]]
        for text in others:
            if _NUMERAL.search(text):
                error = self._unordered(f"holds {text[:80]!r} among its {kind}")
                # As text, date=2024-01 would match nothing, and would not say why.
                raise UserError(str(error)) if read is date_readings else error
            del readings[text]
        for text in self._numbers & readings.keys():
            readings[text] = dict([next(iter(readings[text].items()))])
        subject = f"The field {self.field!r}"
        conventions = shared_conventions(readings, subject)
        # Prices with three decimals would all have them, so $1,758 beside $56 is over a thousand.
        if {"," in text for text in readings} == {True, False} and all(map(_PRICE.match, readings)):
            conventions = conventions[:1]
        values = {
            text: agreed_value(text, readings[text], conventions, subject) for text in readings
        }
        are_codes = False
        if read is amount_readings:
            written = {text: values[text] for text in values if text not in self._numbers}
            self._check_not_versions(written)
            are_codes = _have_twins(written) or any(map(_CODE.search, values))
        if others:
            log.warning(
                f"{counted(len(others), 'value')} of {self.field!r} cannot be compared with its "
                f"{kind}, and so fall in no range: {listed(others)}"
            )
        self._scale = Scale(read, conventions, values, are_codes)
        return self._scale

    def _check_not_versions(self, amounts: dict[str, Decimal]) -> None:
        """Amounts have one number of decimals, or none that ends in a zero. 3.9 and 3.10 do not."""
        shortest: dict[int, tuple[int, str]] = {}  # the decimals and the text, by the whole part
        fractions = (
            text for text in amounts if amounts[text] != int(amounts[text]) and not unit_of(text)
        )
        for text in sorted(fractions, key=lambda text: _decimals(amounts[text])):
            amount = amounts[text]
            decimals, first = shortest.setdefault(int(amount), (_decimals(amount), text))
            if _decimals(amount) > decimals and str(amount).endswith("0"):
                raise self._unordered(f"holds both {first} and {text}, as versions would")

    def _unordered(self, cause: str) -> Unordered:
        return Unordered(
            f"The field {self.field!r} {cause}, and so has no order. Name each value that you "
            f'want, by a condition {self.field}="VALUE" for each.'
        )

    def _check_one_zone(self, dates: dict[str, Date]) -> None:
        by_zone = {date.start.tzinfo or date.zone: text for text, date in dates.items()}
        texts = [text for zone, text in by_zone.items() if zone]
        if len(texts) > 1:
            raise UserError(
                f"{self.field!r} has times in several zones, such as {listed(texts, 2)}. Give the "
                "condition's time a zone too, such as Z or +01:00."
            )

    def _check_units(self, texts: list[str]) -> None:
        units = sorted(set(map(unit_of, texts)) - {""})
        if len(units) > 1:
            raise UserError(f"{self.field!r} cannot be compared across the units {listed(units)}.")


def _decimals(amount: Decimal) -> int:
    return -int(amount.as_tuple().exponent)


def _have_twins(amounts: dict[str, Decimal]) -> bool:
    """Whether zeros alone tell two apart, as they do 2 and 2.0."""
    plain = [amount for text, amount in amounts.items() if not unit_of(text)]
    return len(set(map(str, plain))) > len(set(plain))


def spell_value(value: Any) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    return "" if value is None else json.dumps(value, ensure_ascii=False)


class Condition(NamedTuple):
    field: str
    sign: str
    value: str
    is_exact: bool = False  # whether the value is only that very text, as it is in quotes

    def met_by(self, column: Column, count: int) -> np.ndarray:
        """[documents]. Of a list of values, any one may meet it, and for != none may be equal."""
        if self.sign in _ORDERS:
            pairs = column.comparisons(self.value).items()
            values = [value for value, pair in pairs if _ORDERS[self.sign](*pair)]
        elif self.is_exact:
            values = [self.value] if self.value in column.documents else []
        elif "*" in self.value:
            names = column.by_name()
            values = [value for name in filter(self._matches, names) for value in names[name]]
        else:
            values = self._equal_values(column)
        is_met = np.zeros(count, bool)
        is_met[[document for value in values for document in column.documents[value]]] = True
        return ~is_met if self.sign == "!=" else is_met

    def _equal_values(self, column: Column) -> list[str]:
        alike = column.by_name().get(folded(self.value), [])
        if column.field == "id":
            return [self.value] if self.value in column.documents else alike
        if not (amount_readings(self.value) or date_readings(self.value)):
            return alike
        try:
            return alike + column.equal_to(self.value)
        except Unordered:
            return alike
        except UserError:
            if not alike:
                raise
            return alike

    def _matches(self, value: str) -> bool:
        first, *inner, last = folded(self.value).split("*")
        if not value or not value.startswith(first):
            return False
        rest = value[len(first) :]
        for part in filter(None, inner):
            _, found, rest = rest.partition(part)
            if not found:
                return False
        return rest.endswith(last)


def documents_meeting(
    conditions: Sequence[Condition], column_of: Callable[[str], Column], count: int
) -> np.ndarray:
    """[documents]. They must meet them all, but any one of a field's conditions with = will do."""
    groups: dict[object, np.ndarray] = {}
    for condition in conditions:
        key = condition.field if condition.sign == "=" else condition
        groups[key] = condition.met_by(column_of(condition.field), count) | groups.get(key, False)
    return np.all([np.ones(count, bool), *groups.values()], axis=0)


def conditions_in(where: str | Iterable[str] | None) -> list[Condition]:
    if isinstance(where, Mapping):
        raise UserError("where takes a list of conditions, such as ['team=billing', 'year>=2020'].")
    conditions = []
    for text in as_list(where or []):
        parts = _CONDITION.fullmatch(text) if isinstance(text, str) else None
        if not parts or parts[3].startswith(("=", "<", ">")):
            raise UserError(
                f"{text!r:.80} is not a condition. Write a field, one of = != < <= > >=, and a "
                "value, such as team=billing."
            )
        sign = parts[2].replace("==", "=")
        value = spell_value(parts[3])
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        value = spell_value(value[1:-1]) if is_quoted else value
        conditions.append(Condition(field_key(parts[1]), sign, value, is_quoted))
    if len(conditions) > MAX_CONDITIONS:
        raise UserError(f"A search may have up to {MAX_CONDITIONS} conditions.")
    return conditions
