"""Reads the labels of a corpus's rows, and refuses a column that does not hold classes."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from typing import Any, Mapping, Sequence

from skipthought.documents.document import field_key, is_missing
from skipthought.system.console import counted, log
from skipthought.system.errors import UserError
from skipthought.text.typography import visible

MAX_LABEL_CHARACTERS = 200
_MOST_NUMBERED_CLASSES = 20  # more different fractions than this are measurements
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+(e[+-]?\d+)?")
_MISSING = {"#n/a", "nan", "<na>"}  # as Excel and pandas write an empty cell
_PERHAPS_MISSING = {"n/a", "na", "null", "none", "-", "?"}
_WHOLE = re.compile(r"(-?\d+)\.0")


def labels_in(fields: Mapping[str, Any], field: str | None, place: str) -> list[str]:
    """That field's value as a row's labels. An unlabelled row has none."""
    value = fields.get(field_key(field)) if field else None
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if isinstance(value, (list, dict)):
        raise UserError(f"{place}: the label is {value!r:.60}, but a text can have only one.")
    if is_missing(value):
        return []
    label = " ".join(visible(str(value)).split())
    if len(label) > MAX_LABEL_CHARACTERS:
        raise UserError(
            f"{place}: the label is over the limit of {MAX_LABEL_CHARACTERS} characters. Is this "
            "the labels' column?"
        )
    if not label or label.casefold() in _MISSING:
        return []
    whole = _WHOLE.fullmatch(label)  # pandas writes 3 as 3.0 in a column that has gaps
    return [whole[1] if whole else label]


def label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold()


def label_names(labels: Sequence[str]) -> list[str]:
    """Each class by its commonest spelling, in order. It refuses what cannot be learnt."""
    names: dict[str, str] = {}
    for label, _ in Counter(labels).most_common():
        name = names.setdefault(label_key(label), label)
        if name != label:
            log.warning(f"the label {label!r} is taken for {name!r}, as they differ only in case.")
    counts = Counter(names[label_key(label)] for label in labels)
    lone = [name for name, count in counts.items() if count == 1]
    if len(counts) < 2:
        found = (
            f"Every labelled row has the label {labels[0]!r}" if labels else "No row has a label"
        )
        raise UserError(f"data.label_field: {found}. A classifier needs at least two classes.")
    if 2 * len(lone) > len(labels):
        raise UserError(
            f"data.label_field: most rows have a label that no other row has, such as {lone[0]!r}. "
            "Name a column of classes, and not of ids or measurements."
        )
    if len(counts) > _MOST_NUMBERED_CLASSES and all(map(_NUMBER.fullmatch, counts)):
        if not all(name.lstrip("-").isdigit() for name in counts):
            raise UserError(
                f"data.label_field: the labels are {len(counts):,} different numbers, with "
                "fractions. Labels are classes with no order, so put the numbers into a few ranges."
            )
        log.warning(
            f"the labels are {len(counts):,} numbers. Each is a class, and they have no order."
        )
    for key in sorted(_PERHAPS_MISSING & names.keys()):
        log.warning(f"{names[key]!r} is taken as a class. If it means no label, empty those cells.")
    if lone:
        log.warning(
            f"{counted(len(lone), 'label')} with only one row, such as {lone[0]!r}, can hardly be "
            "learnt, and cannot be checked. Look for a misspelling."
        )
    return sorted(counts)
