"""The documents that a query names by their ids, as `ticket #12345` does."""

from __future__ import annotations

from typing import Iterable

import regex

from skipthought.apps.search.keys import is_a_code
from skipthought.apps.search.snapshot import Snapshot
from skipthought.text.forms import LETTER

_SHORT_NUMBER = 4  # digits, as in a year, an error's code or a row's number
_WORD = regex.compile(rf"(?V1)#?{LETTER}+(?:[._\-]+{LETTER}+)*")
_WITHIN_PUNCTUATION = regex.compile(r"[#\w](?:.*\w)?", regex.DOTALL)


def named_documents(snapshot: Snapshot, query: str) -> dict[str, int]:
    """Each by its id as the query has it: all of the query, or else any word with a digit."""
    bare = _WITHIN_PUNCTUATION.search(query)
    for name in dict.fromkeys([query.strip(), bare[0]] if bare else []):
        document = None if "".join(name.split()).isalpha() else _named_by(snapshot, name)
        if document is not None and not (_is_short_number(name) and _is_held(snapshot, name)):
            return {name: document}
    words = _WORD.findall(query) if is_a_code(query) else []
    found = {}
    for name in filter(is_a_code, dict.fromkeys(words)):
        # Among other words a number may be only that, and a large table has a row for any.
        is_a_row = name.isdecimal() and float(name) <= snapshot.head.documents
        if (is_a_row or _is_short_number(name)) and (name != words[-1] or _is_held(snapshot, name)):
            continue
        document = _named_by(snapshot, name)
        if document is not None:
            found[name] = document
    return found


def without_names(query: str, names: Iterable[str]) -> str:
    """An id is no word that a text should hold."""
    for name in sorted(names, key=len, reverse=True):  # one may be within another
        query = query.replace(name, " ")
    return query


def _named_by(snapshot: Snapshot, name: str) -> int | None:
    """The id may have a # that the name lacks, or the other way round."""
    document = snapshot.named(name)
    if document is None:
        return snapshot.named(name[1:] if name.startswith("#") else f"#{name}")
    return document


def _is_short_number(name: str) -> bool:
    return name.isdecimal() and len(name) <= _SHORT_NUMBER


def _is_held(snapshot: Snapshot, name: str) -> bool:
    return snapshot.holding([name])[name][1] > 0
