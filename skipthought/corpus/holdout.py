"""Held-out text: the default dev set, and what the checks that need no labels read.

A context is a run of sentences that the word channel trains on. The check named Passages searches
for contexts, with held-out sentences as its queries.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skipthought.base.reading import read_json
from skipthought.base.writing import write_json, write_text
from skipthought.corpus.store import SIDES, Split, read_texts
from skipthought.text.bags import ranges

DEV_SHARE = 0.05
MAX_DEV_SENTENCES = 2000
_MAX_STRETCH = 200
CHECK_FILE = "held-out.txt"
_CHECK_SENTENCES = 4000
_CHECK_STRETCH = 400
MAX_CONTEXT_SENTENCES = 20
_PASSAGES_FILE = "held-out-passages.json"
_SIDE_FILE = "held-out-side.json"
_MAX_HELD_OUT_PAIRS = 1000
_HELD_OUT_SHARE = 0.02
_MAX_QUERIES = 500
_LEAST_QUERY_CHARACTERS = 12
_ENOUGH_CONTEXTS = 30
_SHORTEST_CONTEXT = 4


def hold_out(spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split documents into training and dev spans.

    What stands before and after a stretch become two documents, so no pair crosses it.
    The dev spans are empty when the corpus cannot spare any.
    """
    sizes = spans[:, 1] - spans[:, 0]
    total = int(sizes.sum())
    wanted = max(2, min(int(total * DEV_SHARE), MAX_DEV_SENTENCES))
    stretch = max(2, min(wanted // 4, _MAX_STRETCH))
    # Each document is a row of slots, and a stretch fills one. The last slot takes the remainder.
    slots = np.maximum(sizes // stretch, 1)
    slot_ends = np.cumsum(slots)
    slot_count = int(slot_ends[-1])
    # A fixed seed, so that runs with different seeds are judged on the same sentences.
    chosen = np.random.RandomState(0).permutation(slot_count)[: slot_count - 1]
    dev = []
    for slot in chosen:
        if wanted < 2:
            break
        document = np.searchsorted(slot_ends, slot, side="right")
        slots_after = slot_ends[document] - 1 - slot
        first, last = spans[document]
        start = first + (slots[document] - 1 - slots_after) * stretch
        end = min(start + stretch if slots_after else last, start + wanted)
        dev.append((start, end))
        wanted -= end - start
    held = np.array(sorted(dev), np.int64).reshape(-1, 2)
    rest = without(spans, held)
    # A sentence that a stretch has cut off from all its neighbours is not a document of its own.
    is_whole = np.isin(rest[:, 0], spans[sizes == 1, 0])
    return rest[is_whole | (rest[:, 1] - rest[:, 0] >= 2)], held


def without(spans: np.ndarray, held: np.ndarray) -> np.ndarray:
    """What is left of the spans when those of `held` are cut out of them."""
    starts = np.sort(np.concatenate([spans[:, 0], held[:, 1]]))
    ends = np.sort(np.concatenate([spans[:, 1], held[:, 0]]))
    return np.stack([starts, ends], axis=1)[starts < ends]


def write_check_text(folder: Path, dev: Split) -> None:
    """Stretches spread evenly through the dev documents, a few thousand sentences in all."""
    stretches = [
        range(start, min(start + _CHECK_STRETCH, end))
        for first, end in dev.spans
        for start in range(first, end - 1, _CHECK_STRETCH)
    ]
    if stretches:
        stretches = stretches[:: math.ceil(sum(map(len, stretches)) / _CHECK_SENTENCES)]
        texts = read_texts(folder, np.concatenate(stretches))
        blocks = ("".join(f"{texts[row]}\n" for row in rows) for rows in stretches)
        write_text(folder / CHECK_FILE, "\n".join(blocks))


def read_check_text(corpus_folder: Path) -> list[list[str]]:
    """Each stretch's sentences."""
    path = corpus_folder / CHECK_FILE
    stretches = path.read_text("utf-8").strip().split("\n\n") if path.exists() else []
    return [stretch.split("\n") for stretch in stretches]


class PassageCheck(NamedTuple):
    """Held-out sentences, each of which should find the context that it was taken out of."""

    queries: list[str]
    passages: list[str]
    answers: list[int]  # each query's context


def contexts_of(documents: np.ndarray, longest: int = MAX_CONTEXT_SENTENCES) -> np.ndarray:
    """Cuts each span of rows into parts of even length, none longer than a context."""
    sizes = documents[:, 1] - documents[:, 0]
    counts = np.ceil(sizes / longest).astype(np.int64)
    owners = np.repeat(np.arange(len(sizes)), counts)
    ranks = ranges(np.zeros_like(counts), counts)
    bounds = (ranks[:, None] + [0, 1]) * sizes[owners, None] // counts[owners, None]
    return documents[owners, :1] + bounds


def hold_out_queries(documents: np.ndarray) -> np.ndarray:
    """Spans of one sentence from some contexts, so that nearly every document is trained on."""
    contexts = contexts_of(documents)
    total = len(Split(documents))
    count = min(max(1, int(total * _HELD_OUT_SHARE)), _MAX_QUERIES, total - 1)
    random = np.random.RandomState(0)  # so that runs with other seeds are judged alike
    starts, ends = contexts[np.sort(random.permutation(len(contexts))[:count])].T
    rows = starts + (random.rand(len(starts)) * (ends - starts)).astype(np.int64)
    return np.stack([rows, rows + 1], axis=1)


def held_out_contexts(dev: Split) -> np.ndarray:
    """Where whole stretches are held out, the check has only those, cut shorter if they are few.

    Among trained contexts, a vector could find them just by their being unseen, as the query is.
    """
    longest = np.clip(len(dev) // _ENOUGH_CONTEXTS, _SHORTEST_CONTEXT, MAX_CONTEXT_SENTENCES)
    return contexts_of(dev.spans, longest)


def write_passage_check(folder: Path, contexts: np.ndarray, dev: Split, max_sentences: int) -> None:
    """The contexts that hold dev sentences come first. Others then fill it to `max_sentences`."""
    random = np.random.RandomState(0)
    sizes = contexts[:, 1] - contexts[:, 0]
    held, _ = dev.locate(random.permutation(len(dev))[: 4 * _MAX_QUERIES])
    homes = np.searchsorted(contexts[:, 0], held, side="right") - 1
    order = random.permutation(len(contexts))
    order = order[np.argsort(~np.isin(order, homes), kind="stable")]
    chosen = order[np.cumsum(sizes[order]) <= max_sentences]
    texts = read_texts(folder, ranges(contexts[chosen, 0], sizes[chosen]))
    check = PassageCheck([], [], [])
    for place, context in enumerate(chosen):
        sentences = {row: texts[row] for row in range(*contexts[context])}
        held_here = held[homes == context]
        long_enough = [row for row in held_here if len(texts[row]) >= _LEAST_QUERY_CHARACTERS]
        for row in long_enough[: max(1, sizes[context] // 4)]:
            query = sentences.pop(row)
            if not sentences:
                query, sentences[row] = _overlapping_parts(query)
            check.queries.append(query)
            check.answers.append(place)
        check.passages.append("\n\n".join(sentences.values()))
    if check.queries and len(check.passages) > 1:
        write_json(folder / _PASSAGES_FILE, check._asdict())


def read_passage_check(corpus_folder: Path) -> PassageCheck | None:
    """Pairs have no such check, nor has a corpus of one context or a run of format 1."""
    path = corpus_folder / _PASSAGES_FILE
    return PassageCheck(**read_json(path)) if path.exists() else None


def write_held_out_side(folder: Path, dev: Split) -> None:
    """Writes one side's text of the held-out pairs."""
    rows, _ = dev.locate(np.arange(min(len(dev), _MAX_HELD_OUT_PAIRS)))
    write_json(folder / _SIDE_FILE, list(read_texts(folder, rows).values()))


def read_pair_check(prepared: Path) -> PassageCheck | None:
    """Each held-out source should find its target."""
    files = [prepared / side / _SIDE_FILE for side in SIDES]
    if not all(file.exists() for file in files):
        return None
    sources, targets = map(read_json, files)
    places = {target: place for place, target in enumerate(dict.fromkeys(targets))}
    answers = [places[target] for target in targets]
    return PassageCheck(sources, list(places), answers) if len(places) > 1 else None


def _overlapping_parts(text: str) -> tuple[str, str]:
    """A lone sentence's first two thirds should find its last two. Halves would share nothing."""
    joiner = " " if text.count(" ") > 1 else ""  # a script without spaces goes by characters
    units = text.split(" ") if joiner else list(text)
    third = len(units) // 3
    return joiner.join(units[: len(units) - third]), joiner.join(units[third:])
