"""Passages, which the word channel trains on, and the held-out check that searches for them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Callable, NamedTuple

import numpy as np

from skipthought.corpus.store import Split
from skipthought.files.writing import write_json
from skipthought.text.bags import ranges

MAX_PASSAGE_SENTENCES = 20
_CHECK_FILE = "held-out-passages.json"
_HELD_OUT_SHARE, _MAX_QUERIES = 0.02, 500
_LEAST_QUERY_CHARACTERS = 12


class PassageCheck(NamedTuple):
    """Held-out sentences, each of which should find the passage that it was taken out of."""

    queries: list[str]
    passages: list[str]
    answers: list[int]  # each query's passage


def passages_of(documents: np.ndarray) -> np.ndarray:
    """Cuts each span of rows into parts of even length, none longer than a passage."""
    sizes = documents[:, 1] - documents[:, 0]
    counts = -(-sizes // MAX_PASSAGE_SENTENCES)
    owners, ranks = np.repeat(np.arange(len(sizes)), counts), ranges(np.zeros_like(counts), counts)
    bounds = (ranks[:, None] + [0, 1]) * sizes[owners, None] // counts[owners, None]
    return documents[owners, :1] + bounds


def hold_out_queries(documents: np.ndarray) -> np.ndarray:
    """Spans of one sentence from some passages, so that nearly every document is trained on."""
    passages, total = passages_of(documents), len(Split(documents))
    count = min(max(1, int(total * _HELD_OUT_SHARE)), _MAX_QUERIES, total - 1)
    random = np.random.RandomState(0)  # so that runs with other seeds are judged alike
    starts, ends = passages[np.sort(random.permutation(len(passages))[:count])].T
    rows = starts + (random.rand(len(starts)) * (ends - starts)).astype(np.int64)
    return np.stack([rows, rows + 1], axis=1)


def write_passage_check(
    folder: Path,
    documents: np.ndarray,
    dev: Split,
    max_sentences: int,
    read_rows: Callable[[np.ndarray], dict[int, str]],
) -> None:
    """The passages that hold dev sentences come first. Others then fill it to `max_sentences`."""
    passages, random = passages_of(documents), np.random.RandomState(0)
    sizes = passages[:, 1] - passages[:, 0]
    held, _ = dev.locate(random.permutation(len(dev))[: 4 * _MAX_QUERIES])
    homes = np.searchsorted(passages[:, 0], held, side="right") - 1
    order = random.permutation(len(passages))
    order = order[np.argsort(~np.isin(order, homes), kind="stable")]
    chosen = order[np.cumsum(sizes[order]) <= max_sentences]
    texts = read_rows(ranges(passages[chosen, 0], sizes[chosen]))
    check = PassageCheck([], [], [])
    for place, passage in enumerate(chosen):
        sentences = {row: texts[row] for row in range(*passages[passage])}
        own = [row for row in held[homes == passage] if len(texts[row]) >= _LEAST_QUERY_CHARACTERS]
        for row in own[: max(1, sizes[passage] // 4)]:
            query = sentences.pop(row)
            if not sentences:
                query, sentences[row] = _overlapping_parts(query)
            check.queries.append(query)
            check.answers.append(place)
        check.passages.append("\n\n".join(sentences.values()))
    if check.queries and len(check.passages) > 1:
        write_json(folder / _CHECK_FILE, check._asdict())


def read_passage_check(corpus_folder: Path) -> PassageCheck | None:
    """None for pairs, for a corpus of one passage, and for a run that format 1 prepared."""
    path = corpus_folder / _CHECK_FILE
    return PassageCheck(**json.loads(path.read_text("utf-8"))) if path.exists() else None


def _overlapping_parts(text: str) -> tuple[str, str]:
    """A lone sentence's first two thirds should find its last two. Halves would share nothing."""
    joiner = " " if text.count(" ") > 1 else ""  # a script without spaces goes by characters
    units = text.split(" ") if joiner else list(text)
    third = len(units) // 3
    return joiner.join(units[: len(units) - third]), joiner.join(units[third:])
