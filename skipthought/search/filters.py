"""Conditions on documents' fields, such as team=billing, year>=2020 and id=guides/*."""

from __future__ import annotations

import json
import operator
import re
import unicodedata
from typing import Any, Dict, Iterable, List, Mapping, NamedTuple

import numpy as np

from skipthought.documents.document import field_key
from skipthought.system.errors import UserError
from skipthought.system.schemas import as_list

MAX_CONDITIONS = 100
_CONDITION = re.compile(r"([^=<>!]+)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
Column = Dict[str, List[int]]  # the documents that have each value. A missing one is empty


class Condition(NamedTuple):
    field: str
    sign: str
    value: str
    is_pattern: bool = False  # whether a * in it stands for any text

    def met_by(self, column: Column, count: int) -> np.ndarray:
        """[documents]. Of a list of values, any one may meet it, and for != none may be equal."""
        if self.sign in _ORDERS or self.is_pattern:
            values = list(filter(self._matches if self.is_pattern else self._is_in_range, column))
        else:  # pandas writes 3 as 3.0 in a column that has gaps
            values = [self.value, f"{self.value}.0"] if self.value.isdigit() else [self.value]
        is_met = np.zeros(count, bool)
        is_met[[document for value in values for document in column.get(value, ())]] = True
        return ~is_met if self.sign == "!=" else is_met

    def _is_in_range(self, value: str) -> bool:
        if _NUMBER.fullmatch(self.value):
            if _NUMBER.fullmatch(value):
                return _ORDERS[self.sign](float(value), float(self.value))
            if not re.match(r"\d{4}-\d\d", value):
                return False
        # A year, a month or a day stands for all of itself, so 2020-06-30 is <= 2020-06.
        is_within = value[len(self.value) : len(self.value) + 1] in ("-", "T", " ")
        cut = value[: len(self.value)] if is_within and self.value[:4].isdigit() else value
        return bool(value) and _ORDERS[self.sign](cut, self.value)

    def _matches(self, value: str) -> bool:
        first, *inner, last = self.value.split("*")
        if not value or not value.startswith(first):
            return False
        rest = value[len(first) :]
        for part in filter(None, inner):
            _, found, rest = rest.partition(part)
            if not found:
                return False
        return rest.endswith(last)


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
        is_pattern = "*" in value and not is_quoted and sign not in _ORDERS
        value = value[1:-1] if is_quoted else value
        conditions.append(Condition(field_key(parts[1]), sign, value, is_pattern))
    if len(conditions) > MAX_CONDITIONS:
        raise UserError(f"A search may have up to {MAX_CONDITIONS} conditions.")
    return conditions


def column_of(values: Iterable[tuple[int, Any]]) -> Column:
    """From each document's number and its value."""
    column: Column = {}
    for document, value in values:
        for item in (value or [None]) if isinstance(value, list) else [value]:
            column.setdefault(spell_value(item), []).append(document)
    return column


def spell_value(value: Any) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    return "" if value is None else json.dumps(value, ensure_ascii=False)
