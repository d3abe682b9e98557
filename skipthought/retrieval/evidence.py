"""What a query's words say of each passage, and how far its vector can be trusted."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple, Sequence

import numpy as np

from skipthought.member import Member
from skipthought.modeling.channels.teacher import TeacherChannel
from skipthought.retrieval.snapshot import Postings, Snapshot
from skipthought.text.bm25 import idf
from skipthought.text.keys import KIND_MASK, PIECE, STEM
from skipthought.text.terms import forms_of

_LEAST_SHARE_OF_PIECES = 0.35  # fewer are in a long passage by chance


class Evidence(NamedTuple):
    terms: np.ndarray  # [passages]: BM25 over words and pieces
    stems: np.ndarray  # [passages]: BM25 over stems
    coverage: np.ndarray  # [passages]: the share of the query's words that it holds
    words: dict[str, float]  # each one's share of the query, by its idf
    held: float  # the share of those that some document holds
    length: float  # as many rare words would have the same sum of idfs


def evidence_for(snapshot: Snapshot, query: str) -> Evidence:
    terms, stems, coverage = np.zeros((3, len(snapshot.live)), np.float32)
    counts, keys = Counter(snapshot.keys.rows_in(query)), snapshot.keys
    postings = snapshot.postings(sorted(counts))
    for key, (passages, values, _) in postings.items():
        scores = stems if key & KIND_MASK == STEM else terms
        scores[passages] += values if counts[key] == 1 else values * counts[key]
    forms = {keys.stem_keys(form)[0]: form for form in forms_of(query)}
    idfs = {key: idf(snapshot.passages, postings[key].holders) for key in forms}
    total = sum(idfs.values())
    for key, form in forms.items():
        passages, values, holders = postings[key]
        if holders:
            coverage[passages] += np.float32(idfs[key] / total) * (values > 0)
        else:  # it may be misspelt, or be a part of a longer word
            pieces = [postings[each] for each in keys.form_rows(form) if each & KIND_MASK == PIECE]
            coverage += np.float32(idfs[key] / total) * _share_held(snapshot, pieces)
    shares = {form: idfs[key] / total for key, form in forms.items()}
    held = sum(shares[form] for key, form in forms.items() if postings[key].holders)
    return Evidence(terms, stems, coverage, shares, held, total / idf(snapshot.passages, 0))


def trust_in_words(members: Sequence[Member], evidence: Evidence) -> float:
    """It is low if the model knows the words and no document holds them, as across languages."""
    return max(evidence.held, 1 - max(_known_share(member, evidence) for member in members))


def trusted_part(members: Sequence[Member], vector: np.ndarray, evidence: Evidence) -> np.ndarray:
    """The query's vector, with each trained channel shrunk by the share of words that it knows.

    An unknown word has a short vector, so "recipe for cake" would be close to any text with "for".
    A teacher knows every word, and takes up the share that the other channels lose.
    """
    scales, sizes = [], []
    for member in members:
        known = _known_share(member, evidence)
        teachers = member.layout.shares.get(TeacherChannel.name, 0)
        for name, channel in member.layout.channels.items():
            is_teacher = name == TeacherChannel.name
            scales.append((1 - known * (1 - teachers)) / teachers if is_teacher else known)
            sizes.append(channel.size)
    return vector * np.repeat(scales, sizes).astype(np.float32)


def _known_share(member: Member, evidence: Evidence) -> float:
    return sum(share for form, share in evidence.words.items() if member.lexicon.has_met(form))


def _share_held(snapshot: Snapshot, pieces: list[Postings]) -> np.ndarray:
    shares = np.zeros(len(snapshot.live), np.float32)
    idfs = np.array([idf(snapshot.passages, each.holders) for each in pieces], np.float32)
    for (passages, values, _), weight in zip(pieces, idfs / idfs.sum()):
        shares[passages] += weight * (values > 0)
    return np.where(shares >= _LEAST_SHARE_OF_PIECES, shares, 0)
