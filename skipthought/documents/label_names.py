"""The classes that a column of labels holds. It refuses a column that does not hold classes."""

from __future__ import annotations

import difflib
import itertools
from collections import Counter
from typing import Sequence

from skipthought.documents.document import PLAIN_NUMBER
from skipthought.documents.labels import label_key
from skipthought.system.console import counted, listed, log
from skipthought.system.errors import UserError

_MOST_NUMBERED_CLASSES = 20  # more different fractions than this are measurements
_MOST_MISSPELLINGS = 10  # that are named
_JOINING_MARKS = "#;,|"
_PERHAPS_MISSING = {"n/a", "na", "null", "none", "-", "?"}


def label_names(labels: Sequence[str], described: Sequence[str] = ()) -> list[str]:
    """Each class by its commonest spelling, in order. It refuses what cannot be learnt."""
    names = {label_key(name): name for name in described}
    for label, _ in Counter(labels).most_common():
        name = names.setdefault(label_key(label), label)
        if name != label:
            log.warning(f"the label {label!r} is taken for {name!r}, as they differ only in case.")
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
    if 2 * len(lone) > len(labels):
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


def joined_label(labels: Sequence[str], others: Sequence[str]) -> tuple[str, str] | None:
    """One of `labels` that seems to be several of `others`, and the mark that joins them."""
    keys = set(map(label_key, set(others)))
    for mark, label in itertools.product(_JOINING_MARKS, dict.fromkeys(labels)):
        if len({part.strip() for part in label_key(label).split(mark)} & keys) > 1:
            return label, mark
    return None


def check_not_joined(labels: Sequence[str]) -> None:
    joined = joined_label(labels, labels)
    if joined:
        label, mark = joined
        raise UserError(
            f"The label {label!r} seems to be several, joined by {mark!r}. If it is, add --set "
            f"data.label_separator='{mark}'. If it is one label, add --set "
            "data.label_separator=none."
        )
