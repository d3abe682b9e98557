"""A query's hits as lines: for a person to read, or for trec_eval."""

from __future__ import annotations

from typing import Iterator
from urllib.parse import quote

import numpy as np

from skipthought.apps.search.marking import heading_of
from skipthought.apps.search.searching import Found
from skipthought.base.console import counted, listed, printable
from skipthought.results import Hit

_EXCERPT_CHARACTERS = 200


def hit_lines(query: str, found: Found) -> Iterator[str]:
    yield printable(query) if query else counted(found.total, "document")
    if found.hits and found.words.missing:
        yield f"  No document holds: {listed(found.words.missing, 20)}"
    for hit in found.hits:
        is_top = hit.section and hit.section == hit.title
        name = f"{hit.id}#{hit.anchor}" if hit.anchor and not is_top else hit.id
        heading = heading_of(hit)
        label = printable(f"{name}: {heading}" if heading else name)
        yield label if hit.match is None else f"{hit.score:7.2f}  {label}  ({hit.match:.0%} match)"
        yield " " * 9 + printable("".join(found.words.excerpt(hit, _EXCERPT_CHARACTERS)))


def trec_lines(query_id: str, hits: list[Hit]) -> Iterator[str]:
    """trec_eval sorts by score alone, in single precision. So each is made less than the last."""
    score = np.float32(np.inf)
    for place, hit in enumerate(hits, 1):
        score = min(np.float32(hit.score), np.nextafter(score, np.float32(-np.inf)))
        yield f"{_escaped(query_id)} Q0 {_escaped(hit.id)} {place} {score!s} skipthought"


def _escaped(name: str) -> str:
    return "".join(
        each if each.isprintable() and each not in " %" else quote(each) for each in name
    )
