"""A row's labels, as the usual tools write them, and the checks that a column holds classes."""

from __future__ import annotations

import ast
import difflib
import json
import re
import unicodedata
from collections import Counter
from decimal import Decimal
from typing import Any, Iterable, Iterator, Mapping, Sequence

import numpy as np

from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.documents.document import PLAIN_NUMBER, Reading, field_key, is_missing
from skipthought.text.formulas import ERRORS, without_guards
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
    """A row's labels, or None if it is unlabelled. An empty list says that none of them fits."""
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
    """The label that a value spells, which is empty if the value means no label."""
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
    """Line breaks stay until the whole column shows whether they part several labels."""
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


_MOST_NUMBERED_CLASSES = 20  # more different fractions than this are measurements
_MOST_MISSPELLINGS = 10  # that are named
_JOINING_MARKS = "#;,|\n"
_MARKS_IN_NAMES = "/+& "  # which a single label often holds
_BOOLEANS = {"0", "1", "false", "true"}
_PERHAPS_MISSING = {"n/a", "na", "null", "none", "-", "?"}


def label_names(
    labels: Sequence[str], described: Sequence[str] = (), is_a_start: bool = False
) -> list[str]:
    """Each class by its commonest spelling, in order. It refuses what cannot be learnt.

    `is_a_start` if most rows have no label yet, so that most classes may well have one row.
    """
    labels = [label.replace("\n", " ") for label in labels]
    names = {label_key(name): name for name in described}
    for label, _ in Counter(labels).most_common():
        name = names.setdefault(label_key(label), label)
        if name != label:
            log.warning(f"the label {label!r} is taken for {name!r}, as they differ only in case.")
    check_distinct_numbers(names.values())
    counts = Counter(names[label_key(label)] for label in labels)
    lone = [name for name, count in counts.items() if count == 1 and name not in described]
    undescribed = [name for name in counts if name not in described]
    if described and undescribed:
        log.warning(
            f"data.classes lacks {listed(undescribed)}. Each is learnt from its rows alone."
        )
    if len(names) < 2:
        found = (
            f"Every labelled row has the label {labels[0]!r}" if labels else "No row has a label"
        )
        raise UserError(
            f"data.label_field: {found}. A classifier needs at least two classes. Label more rows, "
            "which `suggest` can pick, or describe the classes in data.classes."
        )
    if 2 * len(lone) > len(labels) and not is_a_start:
        raise UserError(
            f"data.label_field: most rows have a label that no other row has, such as {lone[0]!r}. "
            "Name a column of classes, and not of ids or measurements."
        )
    if len(counts) > _MOST_NUMBERED_CLASSES and all(map(PLAIN_NUMBER.fullmatch, counts)):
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
    usual = [name for name in names.values() if name not in lone]
    for name in (undescribed if described else lone)[:_MOST_MISSPELLINGS]:
        for near in difflib.get_close_matches(name, described or usual, n=1, cutoff=0.8):
            rows = "one row has" if name in lone else f"{counts[name]} rows have"
            log.warning(f"{rows} the label {name!r}. Should it be {near!r}?")
    if lone:
        log.warning(
            f"{counted(len(lone), 'label')} with only one row, such as {lone[0]!r}, can hardly be "
            "learnt, and cannot be checked. Look for a misspelling."
        )
    return sorted(names.values())


def marks_of_no_label(labels: Sequence[str]) -> set[str]:
    """-1 marks an unlabelled row, as in scikit-learn, unless it could be the end of a scale."""
    kinds = set(labels)
    others = kinds - {"-1"}
    if "-1" not in kinds or len(others) < 2 or not all(map(str.isdecimal, others)):
        return set()
    if others == {"0", "1"}:
        log.warning(
            "-1 is taken as a class, beside 0 and 1. If it means no label, empty its cells."
        )
        return set()
    log.warning("-1 is taken to mean no label. If it is a class, give it another name.")
    return {"-1"}


def check_distinct_numbers(labels: Iterable[str]) -> None:
    numbers: dict[Decimal, str] = {}
    for label in labels:
        key = label_key(label)
        if PLAIN_NUMBER.fullmatch(key) and not re.search(r"e[+-]?\d{4}", key):
            digits = re.sub(r",(?=\d{3}$)", "", key).replace(",", ".")
            earlier = numbers.setdefault(Decimal(digits), label)
            if label_key(earlier) != key:
                raise UserError(
                    f"The labels {earlier!r} and {label!r} are the same number, and a spreadsheet "
                    "turns one into the other. If they are one class, write them alike. If they "
                    "are two, put a letter before them."
                )


def check_not_flags(rows: Sequence[Sequence[str]]) -> None:
    """`rows` has each labelled row's labels, with any repeats."""
    if not all(label_key(label) in _BOOLEANS for row in rows for label in row):
        return
    sizes = set(map(len, rows)) - {0}
    if max(sizes, default=0) > 2 or sizes == {2}:
        raise UserError(
            f"The labels are lists of flags, such as [{listed(max(rows, key=len), 8)}], which name "
            "no class. List each row's labels by name, or give each label a column of its own."
        )


def joined_label(labels: Sequence[str], others: Sequence[str]) -> tuple[str, str] | None:
    """One of `labels` that seems to be several, with one of `others`, and the mark between them."""
    alone = {label_key(unbracketed(label)).strip() for label in set(others)}
    for mark in _JOINING_MARKS + _MARKS_IN_NAMES:
        cut = {label: unbracketed(label).split(mark) for label in dict.fromkeys(labels)}
        sets = {label: {label_key(x).strip() for x in parts} - {""} for label, parts in cut.items()}
        sets = {label: parts for label, parts in sets.items() if len(parts) > 1}
        if mark in _MARKS_IN_NAMES:
            found = [label for label, parts in sets.items() if parts <= alone]
            if len(found) > 1:
                return found[0], mark
            continue
        # A label such as `urgent` may never stand alone, but then it is joined to several others.
        counts = Counter(part for parts in set(map(frozenset, sets.values())) for part in parts)
        for label, parts in sets.items():
            known = [part for part in parts if part in alone or counts[part] > 1]
            is_a_list = mark == "\n" or unbracketed(label) != label
            if parts & alone and (len(known) > 1 or is_a_list):
                return label, mark
    return None


def check_not_joined(labels: Sequence[str]) -> None:
    joined = joined_label(labels, labels)
    if joined:
        label, mark = joined
        setting = next((name for name, each in NAMED_SEPARATORS.items() if each == mark), mark)
        raise UserError(
            f"The label {label!r} seems to be several, joined by {mark!r}. If it is, add --set "
            f"data.label_separator='{setting}'. If it is one label, add --set "
            "data.label_separator=none."
        )
