"""What a query's words say of each passage, and how far its vector can be trusted."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple, Sequence

import numpy as np

from skipthought.apps.search.keys import KIND_MASK, PIECE, STEM, is_a_code
from skipthought.apps.search.postings import HELD, STEMS, TERMS, WeightedKey
from skipthought.apps.search.snapshot import Snapshot
from skipthought.model.member import Member
from skipthought.teachers.channel import TeacherChannel
from skipthought.text.bags import K1, idf
from skipthought.text.forms import forms_of
from skipthought.text.stop_words import is_stop_word
from skipthought.word_channel.terms import PIECE_WEIGHT

_LEAST_SHARE_OF_PIECES = 0.35  # fewer are in a long passage by chance


class Wording(NamedTuple):
    shares: dict[str, float]  # each word's share of the query, by its idf
    length: float  # as many rare words would have the same sum of idfs
    known: list[float]  # for each member of the model, the share that it has met
    held: float  # the share that some document holds
    keys: dict[str, int]  # by which a passage holds each word
    has_a_subject: bool  # whether some document holds one that is not a function word

    @property
    def trust(self) -> float:
        """In BM25: low if the model knows words that no document holds, as across languages."""
        return max(self.held, 1 - max(self.known))


class Evidence(NamedTuple):
    terms: np.ndarray  # [passages]: BM25 over words and pieces
    stems: np.ndarray  # [passages]: BM25 over stems
    coverage: np.ndarray  # [passages]: the share of the query's words that it holds


def wording_of(snapshot: Snapshot, members: Sequence[Member], query: str) -> Wording:
    found = snapshot.holding(forms_of(query))
    forms = {key: form for form, (key, _) in found.items()}  # one for each stem
    holders = {form: found[form][1] for form in forms.values()}
    idfs = {form: idf(snapshot.passages, count) for form, count in holders.items()}
    total = sum(idfs.values())
    shares = {form: value / total for form, value in idfs.items()}
    known = [sum(shares[form] for form in shares if each.lexicon.has_met(form)) for each in members]
    held = sum(shares[form] for form in shares if holders[form])
    keys = {form: key for key, form in forms.items()}
    language = snapshot.head.language
    has_a_subject = any(holders[form] and not is_stop_word(form, language) for form in shares)
    return Wording(shares, total / idf(snapshot.passages, 0), known, held, keys, has_a_subject)


def evidence_for(snapshot: Snapshot, query: str, wording: Wording) -> Evidence:
    keys = snapshot.keys
    counts = Counter(keys.rows_in(query))
    holders = snapshot.postings.holders(sorted(counts))
    idfs = dict(zip(holders, idf(snapshot.passages, np.array([*holders.values()])).tolist()))
    weighted = []
    for key in holders:
        kind = key & KIND_MASK
        weight = counts[key] * idfs[key] * (K1 + 1) * (PIECE_WEIGHT if kind == PIECE else 1)
        weighted.append(WeightedKey(key, STEMS if kind == STEM else TERMS, weight))
    weighted += [WeightedKey(key, HELD, wording.shares[form]) for form, key in wording.keys.items()]
    scores = snapshot.postings.scores(weighted)
    holders = snapshot.postings.holders(wording.keys.values())
    for form, share in wording.shares.items():
        # It may be misspelt, or be a part of a longer word.
        if not holders[wording.keys[form]] and not is_a_code(form):
            pieces = [key for key in keys.form_rows(form) if key & KIND_MASK == PIECE]
            scores[HELD] += np.float32(share) * _share_held(snapshot, pieces, idfs)
    return Evidence(scores[TERMS], scores[STEMS], scores[HELD])


def trusted_part(members: Sequence[Member], vector: np.ndarray, wording: Wording) -> np.ndarray:
    """The query's vector, with each trained channel shrunk by the share of words that it knows.

    An unknown word has a short vector, so "recipe for cake" would be close to any text with "for".
    A teacher knows every word, and takes up the share that the other channels lose.
    """
    scales = []
    sizes = []
    for member, known in zip(members, wording.known):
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
    weighted = [WeightedKey(key, HELD, idfs[key] / total) for key in pieces]
    shares = snapshot.postings.scores(weighted)[HELD]
    return np.where(shares >= _LEAST_SHARE_OF_PIECES, shares, 0)
