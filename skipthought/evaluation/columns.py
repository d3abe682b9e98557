"""Which columns of a user's table make a task: by `--columns`, by their names, or by the layout."""

from __future__ import annotations

import difflib
from typing import Iterable, Sequence

import numpy as np

from skipthought.evaluation.tasks import as_number

# In each list, the first name outranks all the others.
_TEXTS = "text sentence review comment tweet message question utterance body content description"
_LABELS = "label category class sentiment topic intent tag stars rating target"
_FIRSTS = "text1 sentence1 sentencea texta question1 query question premise"
_SECONDS = "text2 sentence2 sentenceb textb question2 document passage answer hypothesis"
_SCORES = "score similarity relatednessscore relatedness label isduplicate"
_NAMES = {*" ".join([_TEXTS, _LABELS, _FIRSTS, _SECONDS, _SCORES]).split(), "id", "date"}
_LONGEST_NAME_WORDS = 3


def named_columns(header: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """The places of (text, label) or of (text, text, score), if this row names them."""
    keys = list(map(column_key, header))
    for layout in (
        [list(map(column_key, wanted))]
        if wanted
        else [[_FIRSTS, _SECONDS, _SCORES], [_TEXTS, _LABELS]]
    ):
        places = []
        for best, *others in (names.split() or [""] for names in layout):
            found = [at for at, key in enumerate(keys) if key == best]
            found = found or [at for at, key in enumerate(keys) if key in others]
            places += found if len(found) == 1 else []
        if len(set(places)) == len(layout):
            return places
    return None


def columns_by_layout(rows: Sequence[Sequence[str]]) -> list[int] | None:
    """For a table of just a text and a label, or of two like texts and a number."""
    columns = {at: cells for at, cells in enumerate(zip(*rows)) if any(cells) and cells[0]}
    variety = {at: (len(set(cells)), sum(map(len, cells))) for at, cells in columns.items()}
    if len(columns) == 2:
        text, label = sorted(columns, key=variety.__getitem__, reverse=True)
        is_an_id = column_key(rows[0][text]) == "id" or not _is_prose(columns[text])
        return None if is_an_id else [text, label]
    numeric = [
        at for at, cells in columns.items() if _share(as_number(c) is not None for c in cells) > 0.5
    ]
    texts = [at for at in columns if at not in numeric]
    if (
        len(texts) != 2
        or len(numeric) != 1
        or {column_key(rows[0][at]) for at in texts} & _NAMES - {"text", "sentence"}
    ):
        return None
    shorter, longer = sorted(variety[at][1] for at in texts)
    fewer, more = sorted(variety[at][0] for at in texts)
    is_prose = all(_is_prose(columns[at]) for at in texts)
    is_a_label = (
        2 * fewer <= more
        and min(_share(" " in c or len(c) > 12 for c in columns[at]) for at in texts) < 0.5
    )
    values = [value for value in map(as_number, columns[numeric[0]]) if value is not None]
    is_an_id = column_key(rows[0][numeric[0]]) == "id" or (
        len(set(values)) == len(values) > 5 and not np.any(np.mod(values, 1))
    )
    return (
        [*texts, *numeric]
        if is_prose and 3 * shorter >= longer and not is_a_label and not is_an_id
        else None
    )


def could_be_a_header(cells: Sequence[str], labels: Sequence[str]) -> bool:
    """`cells` are a first row's, whose last is not among the other rows' `labels`."""
    if _NAMES & set(map(column_key, cells)):
        return True
    are_names = all(
        0 < len(cell.split()) <= _LONGEST_NAME_WORDS and cell[-1] not in ".!?。" for cell in cells
    )
    is_a_value = as_number(cells[-1]) is not None or cells[-1].casefold() in ("n/a", "na", "nan")
    return (
        are_names
        and not is_a_value
        and not difflib.get_close_matches(cells[-1].casefold(), labels, 1, 0.75)
    )


def column_key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _is_prose(cells: Sequence[str]) -> bool:
    return _share(sum(map(str.isalpha, c)) > sum(map(str.isdigit, c)) for c in cells) > 0.5


def _share(flags: Iterable[bool]) -> float:
    return float(np.mean(list(flags)))
