"""A row's labels, as the usual tools write them."""

from __future__ import annotations

import ast
import json
import re
import unicodedata
from typing import Any, Iterator, Mapping

import numpy as np

from skipthought.base.errors import UserError
from skipthought.documents.document import Reading, field_key, is_missing
from skipthought.documents.formulas import ERRORS, without_guards
from skipthought.text.typography import visible

MAX_LABEL_CHARACTERS = 200
NAMED_SEPARATORS = {"newline": "\n", "space": " "}  # which --set cannot spell
_MAX_CELL_CHARACTERS = 100_000
_MISSING = {*ERRORS, "NaN", "nan", "<NA>"}  # as Excel and pandas write a cell with no value
_WHOLE = re.compile(r"(-?\d+)\.0")
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_LIST_START = re.compile(r"""[\[({]\s*["']|\[(?:[-\d.,\s]|[Tt]rue|[Ff]alse)*\]$""")
# A whole string or number, and any bare space by which NumPy parts it from the next.
_ITEM = re.compile(r"""('(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|[\d.]+)(\s+(?=["'\d-]))?""")
_BARE_LIST = re.compile(r"\s*[\[{]([^][{}]*)[]}]\s*")


def labels_in(fields: Mapping[str, Any], reading: Reading, place: str) -> list[str] | None:
    """None if the row is unlabelled. An empty list says that it has none of the labels."""
    field = reading.label_field
    if not field:
        return None
    if not isinstance(field, str):
        return _flagged({name: fields.get(field_key(name)) for name in field}, place)
    value = _parsed(fields.get(field_key(field)))
    if isinstance(value, dict) and list(value) == ["choices"]:  # Label Studio's
        value = value["choices"]
    if isinstance(value, dict):  # spaCy's
        return _flagged(value, place)
    if reading.label_separator and isinstance(value, str) and _BARE_LIST.fullmatch(value):
        value = [unbracketed(value)]
    items = list(value) if is_list(value) else [value]
    labels = [label for item in items for label in _split(item, reading.label_separator, place)]
    return labels if labels or not items else None


def label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).lower().replace("\n", " ")


def unbracketed(text: str) -> str:
    """The inside of a list whose items have no quotes, such as `[login, urgent]`."""
    found = _BARE_LIST.fullmatch(text)
    return found[1] if found else text


def is_list(value: Any) -> bool:
    return isinstance(value, (list, tuple, set, frozenset, np.ndarray))


def as_label(value: Any) -> str:
    """Empty if the value means no label."""
    label = "" if is_missing(value) else " ".join(visible(without_guards(str(value))).split())
    whole = _WHOLE.fullmatch(label)  # pandas writes 3 as 3.0 in a column that has gaps
    if whole:
        return whole[1]
    return "" if label in _MISSING else label


def _parsed(value: Any) -> Any:
    """A CSV cell may hold a list or a mapping, as JSON, Python or NumPy writes it."""
    text = value.strip() if isinstance(value, str) else ""
    if not _LIST_START.match(text) or len(text) > _MAX_CELL_CHARACTERS:
        return value
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        return ast.literal_eval(_ITEM.sub(lambda item: item[1] + ("," if item[2] else ""), text))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value


def _split(item: Any, separator: str | None, place: str) -> Iterator[str]:
    if is_list(item) or isinstance(item, dict):
        raise UserError(f"{place}: {item!r:.60} cannot be a label. Give a text or a list of texts.")
    separator = NAMED_SEPARATORS.get(separator or "", separator)
    parts = item.split(separator) if separator and isinstance(item, str) else [item]
    for label in filter(None, map(_with_line_breaks, parts)):
        if len(label) > MAX_LABEL_CHARACTERS:
            raise UserError(
                f"{place}: the label is over the limit of {MAX_LABEL_CHARACTERS} characters. Is "
                "this the labels' column?"
            )
        yield label


def _with_line_breaks(value: Any) -> str:
    """They stay until the whole column shows whether they part several labels."""
    lines = value.splitlines() if isinstance(value, str) else [value]
    return "\n".join(filter(None, map(as_label, lines)))


def _flagged(values: Mapping[str, Any], place: str) -> list[str] | None:
    """The names whose value is 1. Beside a value, a blank counts as 0."""
    flags = {name: as_label(value).lower() for name, value in values.items()}
    for name, flag in flags.items():
        if flag and flag not in _FLAGS:
            raise UserError(f"{place}: the label {name!r} holds {flag[:60]!r}, and not 0 or 1.")
    if not any(flags.values()):
        return None
    return [as_label(name) for name, flag in flags.items() if _FLAGS.get(flag)]
