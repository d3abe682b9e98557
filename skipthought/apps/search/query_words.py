"""A query's words: what they say of each passage, which are missing, and where to mark them."""

from __future__ import annotations

import bisect
import itertools
import unicodedata
from collections import Counter
from typing import Iterator, NamedTuple, Sequence

import numpy as np
import regex

from skipthought.apps.search.postings import (
    COVERAGE,
    KIND_MASK,
    PIECE,
    STEM,
    STEMS,
    TERMS,
    WeightedKey,
    is_a_code,
)
from skipthought.apps.search.snapshot import Snapshot
from skipthought.model.member import Member
from skipthought.results import Hit
from skipthought.teachers.channel import TeacherChannel
from skipthought.text.bags import K1, idf
from skipthought.text.forms import (
    GROUPED_NUMBER,
    LETTER,
    UNSPACED,
    chunk_forms,
    forms_of,
    is_unspaced,
)
from skipthought.text.stop_words import is_stop_word
from skipthought.word_channel.terms import PIECE_WEIGHT

_LEAST_SHARE_OF_PIECES = 0.35  # fewer are in a long passage by chance
# A character of a script without spaces, or a number, a word or a symbol.
_UNIT = regex.compile(
    rf"(?V1)({UNSPACED}\p{{M}}*)|{GROUPED_NUMBER}|{LETTER}+(?:\+\+|#(?!{LETTER}))?|\p{{So}}"
)
_CHARACTER = regex.compile(r"\X")
_BARE_END = regex.compile(r"(?<!\p{P})\n")  # as of a heading or a cell
# Marking "of" or 的 would say nothing. These are the shares of passages that such words are in.
_COMMON_WORD = 0.6
_COMMON_CHARACTER = 0.2
_SHORT_WORD = 4
_NEAR_SPACE = 30  # characters, within which an excerpt ends at a word
_LONGEST_OPENING = 120  # characters


class QueryWeights(NamedTuple):
    shares: dict[str, float]  # each word's share of the query, by its idf
    length: float  # as many rare words would have the same sum of idfs
    known: list[float]  # for each member of the model, the share that it has met
    indexed: float  # the share that some document holds
    keys: dict[str, int]  # by which a passage holds each word
    has_a_subject: bool  # whether some document holds one that is not a function word

    @property
    def bm25_weight(self) -> float:
        """It is low if the model knows words that no document holds, as across languages."""
        return max(self.indexed, 1 - max(self.known))


class WordScores(NamedTuple):
    terms: np.ndarray  # [passages]: BM25 over words and pieces
    stems: np.ndarray  # [passages]: BM25 over stems
    coverage: np.ndarray  # [passages]: the share of the query's words that it holds


def weigh_query(snapshot: Snapshot, members: Sequence[Member], query: str) -> QueryWeights:
    found = snapshot.holding(forms_of(query))
    forms = {key: form for form, (key, _) in found.items()}  # one for each stem
    frequencies = {form: found[form][1] for form in forms.values()}
    idfs = {form: idf(snapshot.passages, count) for form, count in frequencies.items()}
    total = sum(idfs.values())
    shares = {form: value / total for form, value in idfs.items()}
    known = [sum(shares[form] for form in shares if each.lexicon.has_met(form)) for each in members]
    indexed = sum(shares[form] for form in shares if frequencies[form])
    keys = {form: key for key, form in forms.items()}
    language = snapshot.head.language
    has_a_subject = any(frequencies[form] and not is_stop_word(form, language) for form in shares)
    return QueryWeights(
        shares, total / idf(snapshot.passages, 0), known, indexed, keys, has_a_subject
    )


def word_scores(snapshot: Snapshot, query: str, weights: QueryWeights) -> WordScores:
    keys = snapshot.keys
    counts = Counter(keys.rows_in(query))
    frequencies = snapshot.postings.frequencies(sorted(counts))
    idfs = dict(
        zip(frequencies, idf(snapshot.passages, np.array([*frequencies.values()])).tolist())
    )
    weighted = []
    for key in frequencies:
        kind = key & KIND_MASK
        weight = counts[key] * idfs[key] * (K1 + 1) * (PIECE_WEIGHT if kind == PIECE else 1)
        weighted.append(WeightedKey(key, STEMS if kind == STEM else TERMS, weight))
    weighted += [
        WeightedKey(key, COVERAGE, weights.shares[form]) for form, key in weights.keys.items()
    ]
    scores = snapshot.postings.scores(weighted)
    frequencies = snapshot.postings.frequencies(weights.keys.values())
    for form, share in weights.shares.items():
        # It may be misspelt, or be a part of a longer word.
        if not frequencies[weights.keys[form]] and not is_a_code(form):
            pieces = [key for key in keys.form_rows(form) if key & KIND_MASK == PIECE]
            scores[COVERAGE] += np.float32(share) * _share_held(snapshot, pieces, idfs)
    return WordScores(scores[TERMS], scores[STEMS], scores[COVERAGE])


def scale_channels(
    members: Sequence[Member], vector: np.ndarray, weights: QueryWeights
) -> np.ndarray:
    """The query's vector, with each trained channel shrunk by the share of words that it knows.

    An unknown word has a short vector, so "recipe for cake" would be close to any text with "for".
    A teacher knows every word, and takes up the share that the other channels lose.
    """
    scales = []
    sizes = []
    for member, known in zip(members, weights.known):
        teacher_share = member.layout.shares.get(TeacherChannel.name, 0)
        for name, channel in member.layout.channels.items():
            if name == TeacherChannel.name:
                scales.append((1 - known * (1 - teacher_share)) / teacher_share)
            else:
                scales.append(known)
            sizes.append(channel.size)
    return vector * np.repeat(scales, sizes).astype(np.float32)


def _share_held(snapshot: Snapshot, pieces: list[int], idfs: dict[int, float]) -> np.ndarray:
    total = sum(idfs[key] for key in pieces)
    weighted = [WeightedKey(key, COVERAGE, idfs[key] / total) for key in pieces]
    shares = snapshot.postings.scores(weighted)[COVERAGE]
    return np.where(shares >= _LEAST_SHARE_OF_PIECES, shares, 0)


class Mark(NamedTuple):
    start: int
    end: int
    key: int


class QueryWords:
    def __init__(self, snapshot: Snapshot, query: str) -> None:
        self._keys = snapshot.keys
        words = {query[start:end]: is_single for start, end, is_single in _word_spans(query)}
        counts = snapshot.postings.frequencies(
            key for word in words for key in self._stem_keys(word)
        )
        chunks = filter(is_a_code, query.split())
        codes = list(filter(is_a_code, itertools.chain.from_iterable(map(chunk_forms, chunks))))
        held_codes = {form for form, (_, count) in snapshot.holding(codes).items() if count}
        self.missing = []
        telling: set[int] = set()
        subjects = set()  # the keys of its words, however common, but for function words
        for word, is_single in words.items():
            keys = self._stem_keys(word)
            whole, *parts = keys
            has_its_parts = parts and not is_a_code(word) and all(map(counts.__getitem__, parts))
            is_held = counts[whole] or has_its_parts or word in held_codes
            if not is_held and not (is_unspaced(word) and not is_single):
                self.missing.append(word)
            most_share = _COMMON_WORD if len(word) <= _SHORT_WORD else 1
            if is_single and word not in query.split():  # a character within a longer word
                most_share = _COMMON_CHARACTER
            is_rare = counts[whole] <= most_share * snapshot.passages
            if is_held and not is_stop_word(word, snapshot.head.language):
                own = keys[:1] if counts[whole] else keys
                subjects.update(own)
                telling.update(own if is_rare else ())
        # Each word of 3.3.9 may be held, and yet not 3.3.9.
        for code in [code for code in codes if code in query]:
            if code not in held_codes and not any(word in code for word in self.missing):
                self.missing.append(code)
        self._subjects = subjects or set(counts)
        chosen = telling or counts  # if all of its words are common, they are all marked
        self._idfs = {key: idf(snapshot.passages, counts[key]) for key in chosen}

    def is_any_in(self, text: str) -> bool:
        words = (text[start:end] for start, end, _ in _word_spans(text))
        return any(not self._subjects.isdisjoint(self._stem_keys(word)) for word in words)

    def marked(self, text: str) -> list[str]:
        """The whole text in parts, which are plain and marked in turn. The first is plain."""
        return _split_at_marks(text, self._find_marks(text), 0, len(text))

    def excerpt(self, hit: Hit, width: int) -> list[str]:
        """The same, of the stretch that has the most of the query's rare words."""
        blocks = [" ".join(block.split()) for block in hit.text.split("\n\n") if block.strip()]
        while len(blocks) > 1 and blocks[0] in (hit.title, hit.section):  # which are shown above
            del blocks[0]
        text = _BARE_END.sub(" · ", "\n".join(blocks)).replace("\n", " ")
        marks = self._find_marks(text)
        starts = [mark.start for mark in marks]
        first = 0
        last = 0
        best = 0.0
        for at, mark in enumerate(marks):
            inside = marks[at : bisect.bisect(starts, mark.start + 0.7 * width)]
            worth = sum(self._idfs[key] for key in {each.key for each in inside})
            if worth > best + 1e-9:
                first = mark.start
                last = inside[-1].end
                best = worth
        lead = max(0, width - (last - first)) // 3
        start = max(0, min(first - lead, len(text) - width))
        start, end = _whole_words(text, start, start + width, first, last)
        parts = _split_at_marks(text, marks, start, end)
        if start:
            parts[0] = f"…{parts[0]}"
        if end < len(text):
            parts[-1] += "…"
        return parts

    def _stem_keys(self, word: str) -> list[int]:
        return self._keys.stem_keys(unicodedata.normalize("NFKC", word))

    def _find_marks(self, text: str) -> list[Mark]:
        return [
            Mark(start, end, key)
            for start, end, _ in _word_spans(text)
            for key in self._stem_keys(text[start:end])
            if key in self._idfs
        ]


def heading_of(hit: Hit) -> str:
    return " › ".join(filter(None, dict.fromkeys([hit.title, hit.section])))


def split_opening(text: str) -> tuple[str, str]:
    """Its first line, and the rest. A long line is cut, and both parts then show where."""
    line, _, rest = text.partition("\n")
    line = line.rstrip()
    if len(line) <= _LONGEST_OPENING:
        return line, rest
    _, end = _whole_words(line, 0, _LONGEST_OPENING - _NEAR_SPACE, 0, 0)
    return f"{line[:end]}…", f"…{text[end:].lstrip()}"


def _word_spans(text: str) -> Iterator[tuple[int, int, bool]]:
    """Each word, and whether it is one character of a script without spaces, which pair up too."""
    units = list(_UNIT.finditer(text))
    for unit, following in itertools.zip_longest(units, units[1:]):
        yield unit.start(), unit.end(), bool(unit[1])
        if unit[1] and following and following[1] and following.start() == unit.end():
            yield unit.start(), following.end(), False


def _whole_words(text: str, start: int, end: int, first: int, last: int) -> tuple[int, int]:
    """Moves the ends inward to spaces or, failing that, so that no character is cut in half."""
    bounds = [0, *(character.end() for character in _CHARACTER.finditer(text, 0, end + 50))]
    space = text.find(" ", start - 1, min(start + _NEAR_SPACE, first)) if start else -1
    start = space + 1 if space >= 0 else bounds[bisect.bisect(bounds, start) - 1]
    space = text.rfind(" ", max(end - _NEAR_SPACE, last), end + 1) if end < len(text) else -1
    return start, space if space > start else bounds[bisect.bisect(bounds, end) - 1]


def _split_at_marks(text: str, marks: list[Mark], start: int, end: int) -> list[str]:
    cuts = [start]
    for mark in marks:
        if start <= mark.start and mark.end <= end:
            if len(cuts) > 1 and mark.start <= cuts[-1]:
                cuts[-1] = max(cuts[-1], mark.end)
            else:
                cuts += [mark.start, mark.end]
    return [text[first:last] for first, last in zip(cuts, [*cuts[1:], end])]
