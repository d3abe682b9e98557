"""Raw texts in the forms that the channels read. Each form is made only if it is asked for."""

from __future__ import annotations

import itertools
from typing import Sequence

import numpy as np

from skipthought.apps.classify.word_pairs import pairs_in
from skipthought.model.lexicon import Lexicon
from skipthought.network.arrays.packing import Packed
from skipthought.teachers.tokens import Subwords
from skipthought.text.bags import Bag
from skipthought.text.vocab import END

_END = np.int32(END).tobytes()


class ArrayTexts:
    def __init__(
        self, lexicon: Lexicon, texts: Sequence[str], prompt_name: str | None = None
    ) -> None:
        self._lexicon = lexicon
        self._texts = texts
        self._prompt_name = prompt_name
        self._ids: list[list[bytes]] | None = None
        self._sentences: Packed | None = None
        self._terms: Bag | None = None

    @property
    def sentences(self) -> Packed:
        if self._sentences is None:
            texts = self._sentence_ids()
            sentences = list(itertools.chain.from_iterable(texts))
            ids = np.frombuffer(_END.join([*sentences, b""]), np.int32)  # each ends in </s>
            self._sentences = Packed(ids, _lengths(sentences) + 1)
            self._sentences.per_text = np.fromiter(map(len, texts), np.int64)
        return self._sentences

    @property
    def words(self) -> Bag:
        texts = list(map(b"".join, self._sentence_ids()))
        return Bag.counted(np.frombuffer(b"".join(texts), np.int32), _lengths(texts))

    @property
    def terms(self) -> Bag:
        assert self._lexicon.terms
        if self._terms is None:
            self._terms = self._lexicon.terms.bag(list(map(self._lexicon.mended, self._texts)))
        return self._terms

    @property
    def terms_and_pairs(self) -> Bag:
        known = self._lexicon.pairs
        found = map(pairs_in, map(self._lexicon.mended, self._texts))
        rows = [[known[pair] for pair in pairs if pair in known] for pairs in found]
        return self.terms.joined(Bag.of(rows))

    @property
    def subwords(self) -> Subwords:
        assert self._lexicon.teacher
        return self._lexicon.teacher.subwords(self._texts, self._prompt_name)

    def _sentence_ids(self) -> list[list[bytes]]:
        """The ids of each sentence of each text."""
        if self._ids is None:
            self._ids = self._lexicon.id_bytes_in(self._texts)
        return self._ids


def _lengths(id_bytes: list[bytes]) -> np.ndarray:
    return np.fromiter(map(len, id_bytes), np.int64) // 4
