"""Conditions on documents' fields, such as team=billing, year>=2020 and id=guides/*."""

from __future__ import annotations

import operator
import re
from typing import Callable, Iterable, Mapping, NamedTuple, Sequence

import numpy as np

from skipthought.apps.search.columns import Column, Unordered, spell_value
from skipthought.apps.search.dates_and_amounts import amount_readings, date_readings
from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.documents.document import field_key
from skipthought.text.forms import folded

MAX_CONDITIONS = 100
_CONDITION = re.compile(r"([^=<>!]+)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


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
