"""Raw texts in the forms that the channels read. Each form is made only if it is asked for."""

from __future__ import annotations

import itertools
from typing import Any, Sequence

import numpy as np

from skipthought.backends.arrays.packing import Packed, ended
from skipthought.text.bags import Bag
from skipthought.text.lexicon import Lexicon


class ArrayTexts:
    def __init__(self, lexicon: Lexicon, texts: Sequence[str], by_teacher: Any = None) -> None:
        self.by_teacher = by_teacher  # makes the vectors of a teacher that the model keeps
        self._terms: Bag | None = None
        self._lexicon, self._texts = lexicon, texts
        self._ids: list[list[list[int]]] | None = None
        self._sentences: Packed | None = None

    @property
    def sentences(self) -> Packed:
        if self._sentences is None:
            self._sentences = ended([sentence for text in self._read() for sentence in text])
            if self._lexicon.by_sentence:
                self._sentences.per_text = np.fromiter(map(len, self._read()), np.int64)
        return self._sentences

    @property
    def words(self) -> Bag:
        return Bag.of([list(itertools.chain.from_iterable(text)) for text in self._read()])

    @property
    def terms(self) -> Bag:
        assert self._lexicon.terms
        if self._terms is None:
            self._terms = self._lexicon.terms.bag(list(map(self._lexicon.mended, self._texts)))
        return self._terms

    def _read(self) -> list[list[list[int]]]:
        """The ids of each sentence of each text."""
        lexicon, ids = self._lexicon, self._lexicon.vocabulary.ids
        if self._ids is None and lexicon.by_sentence:
            self._ids = [list(map(ids, lexicon.sentences_in(text))) for text in self._texts]
        elif self._ids is None:
            self._ids = [[sentence] for sentence in lexicon.sentence_ids(self._texts)]
        return self._ids
