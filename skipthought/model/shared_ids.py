"""The one list of tokens that an export takes, for all the members of a model.

A text gives its words, with a mark between sentences, and then its terms, each behind a mark.
"""

from __future__ import annotations

import itertools
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from skipthought.base.errors import UserError
from skipthought.model.lexicon import Lexicon
from skipthought.network.ops import NO_ID
from skipthought.text.vocab import (
    END,
    HASH_MARK,
    MAX_TOKENS,
    SENTENCE_MARK,
    SPECIAL_TOKENS,
    TERM_MARK,
    UNKNOWN,
    UNKNOWN_MARK,
    Vocabulary,
)
from skipthought.word_channel.terms import bucket_of, hashed_term, term_rules


class ExtraTerms(NamedTuple):
    """Terms that an application reads beside the word channel's."""

    rows: dict[str, int] = {}  # which follow those of the word channel's
    found_in: Callable[[str], list[str]] = lambda _: []
    rules: dict[str, Any] = {}


class SharedIds:
    def __init__(self, members: Sequence[Lexicon], extra: ExtraTerms | None = None) -> None:
        readers = [member for member in members if member.vocabulary.words]
        self._reader = readers[0] if readers else None  # of words, for the networks
        self._terms = [member.terms for member in members if member.terms]
        self.sentence_mark = members[0].sentence_mark
        self._mended = members[0].mended
        if any(member.tokenizer != readers[0].tokenizer for member in readers):
            raise _no_shared_input("differ in data.tokenizer or data.lowercase, or in its version")
        versions = {terms.version for terms in self._terms}
        if len(versions) > 1 or any(each.sentence_mark != self.sentence_mark for each in members):
            raise _no_shared_input("were trained by releases that read a text differently")
        self._words = list(dict.fromkeys(w for each in readers for w in each.vocabulary.words))
        self._known = dict.fromkeys(term for terms in self._terms for term in terms.known)
        self._buckets = self._terms[0].buckets if self._terms else 0
        buckets = (f"?{row}" for row in range(self._buckets))
        self._extra = extra or ExtraTerms()
        terms = itertools.chain(self._known, buckets, self._extra.rows)
        marked = [TERM_MARK + term for term in terms]
        self._marks = [self.sentence_mark] if self.sentence_mark else []
        self.vocabulary = Vocabulary([*self._words, *self._marks, *marked])

    def tokens(self, texts: Sequence[str]) -> list[list[str]]:
        split = self._reader.sentences_in(texts) if self._reader else [[] for _ in texts]
        return [
            self._words_of(sentences) + self._terms_of(self._mended(text))
            for text, sentences in zip(texts, split)
        ]

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        return list(map(self.vocabulary.ids, self.tokens(texts)))

    def rules(self) -> dict[str, Any]:
        """What an export's tokenizer.json holds."""
        rules = {
            **(self._reader.tokenizer.rules() if self._reader else {}),
            "max_tokens": MAX_TOKENS,
            "first_word_id": len(SPECIAL_TOKENS),
            "unknown_id": UNKNOWN,
            "hash_mark": HASH_MARK,
        }
        if self._reader and self.sentence_mark:
            rules["sentence_mark"] = self.sentence_mark
        if self._terms:
            rules["terms"] = {
                "mark": TERM_MARK,
                "spare_rows": self._buckets,
                **term_rules(self._terms[0].version),
            }
        if self._extra.rows:
            rules["terms"].update(self._extra.rules)
        return rules

    def word_ids(self, member: Lexicon) -> np.ndarray:
        """[vocabulary]: each id as that member's network has it. A sentence mark is </s>."""
        ids = [*range(len(SPECIAL_TOKENS)), *member.vocabulary.ids(self._words)]
        ids += [END for _ in self._marks]
        return np.array(ids + [NO_ID] * (len(self.vocabulary) - len(ids)), np.int64)

    def term_rows(self, member: Lexicon, with_extra: bool = False) -> np.ndarray:
        """[vocabulary]: each id's row in that member's table of terms."""
        assert member.terms
        buckets = range(len(member.terms.known), len(member.terms))
        rows = [*map(member.terms.row_of, self._known), *buckets]
        rows += [row if with_extra else NO_ID for row in self._extra.rows.values()]
        return np.array([NO_ID] * (len(self.vocabulary) - len(rows)) + rows, np.int64)

    def _words_of(self, sentences: list[list[str]]) -> list[str]:
        """The tokens, with a mark between sentences. One that could pass for a mark is unknown."""
        tokens = []
        for sentence in sentences:
            tokens.append(SENTENCE_MARK)
            for word, index in zip(sentence, self.vocabulary.ids(sentence)):
                if word.startswith((SENTENCE_MARK, TERM_MARK)):
                    tokens.append(UNKNOWN_MARK)
                else:  # a rare word goes by its hash
                    tokens.append(word if index == UNKNOWN else self.vocabulary.tokens[index])
        return tokens[1:]

    def _terms_of(self, text: str) -> list[str]:
        def spelt(term: str) -> str:
            if term in self._known:
                return term
            stored = hashed_term(term)
            return stored if stored in self._known else f"?{bucket_of(stored, self._buckets)}"

        terms = list(map(spelt, self._terms[0].terms_in(text))) if self._terms else []
        extra = [term for term in self._extra.found_in(text) if term in self._extra.rows]
        return [TERM_MARK + term for term in terms + extra]


def _no_shared_input(reason: str) -> UserError:
    return UserError(
        f"The members of this combined model {reason}, so no one list of tokens serves them all. "
        "Use each member by itself."
    )
