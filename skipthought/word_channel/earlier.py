"""What an earlier model's word channel tells of the text that it was trained on."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np

from skipthought.base.errors import UserError
from skipthought.model.storage.bundle import Bundle
from skipthought.network.weights import stored_source
from skipthought.text.terms import Terms, hashed_term, term_weight
from skipthought.word_channel.channel import WordChannel


class Earlier(NamedTuple):
    terms: Sequence[str]
    contexts: int
    contexts_with: np.ndarray  # [terms]
    channel: WordChannel

    @classmethod
    def of(cls, model: Bundle | None, size: int) -> Earlier | None:
        """None if there is no model, or it has no trained word channel."""
        if not model or not model.manifest.terms or not model.lexicon.terms:
            return None
        channel = WordChannel(model.manifest.terms, stored_source(model.tensors))
        terms = model.lexicon.terms.known
        theirs = model.manifest.terms.size
        if theirs != size:
            raise UserError(f"embedding.size is {size}, but that of train.start_from is {theirs}.")
        contexts = model.manifest.provenance.get("word_channel", {}).get("passages", 1)
        idfs = channel.weights[: len(terms)] / list(map(term_weight, terms))
        # BM25's idf, solved for the number of contexts that hold the term.
        return cls(terms, contexts, np.maximum((contexts + 1) / np.exp(idfs) - 0.5, 0), channel)

    def rows_in(self, terms: Terms) -> np.ndarray:
        by_hash = Terms(list(map(hashed_term, terms.known)), terms.spare_rows)
        return np.array(list(map(by_hash.row_of, self.terms)))

    def table(self, terms: Terms) -> np.ndarray:
        """[terms, size]: its vectors in the new rows, and zeros for the new terms."""
        whole, scales = self.channel.own
        count = len(self.terms)
        table = np.zeros((len(terms), whole.shape[1]), np.float32)
        rows = self.rows_in(terms)
        table[rows] = whole[:count]
        table[rows] *= scales[:count, None]
        table[len(terms.known) :] = 0
        return table
