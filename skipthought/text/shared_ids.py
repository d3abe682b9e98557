"""The one input that an export takes for all the members of a model."""

from __future__ import annotations

from typing import Any, Iterable, Sequence

import numpy as np

from skipthought.system.errors import UserError
from skipthought.text.lexicon import Lexicon
from skipthought.text.vocab import MAX_TOKENS, SPECIAL_TOKENS, UNKNOWN, Vocabulary


class SharedIds:
    def __init__(self, members: Sequence[Lexicon]) -> None:
        self._first = members[0]
        self.vocabulary = self._first.vocabulary
        if any(member.tokenizer != self._first.tokenizer for member in members):
            raise UserError(
                "The members of this combined model differ in data.tokenizer or data.lowercase, "
                "so no one list of tokens serves them all. Use each member by itself."
            )
        if len(members) > 1:
            words = dict.fromkeys(word for member in members for word in member.vocabulary.words)
            self.vocabulary = Vocabulary(list(words))

    def tokens(self, texts: Iterable[str]) -> list[list[str]]:
        return self._first.sentence_tokens(texts)

    def ids(self, texts: Iterable[str]) -> list[list[int]]:
        return list(map(self.vocabulary.ids, self.tokens(texts)))

    def rules(self) -> dict[str, Any]:
        """What an export's tokenizer.json holds."""
        return {
            **self._first.tokenizer.rules(),
            "max_tokens": MAX_TOKENS,
            "first_word_id": len(SPECIAL_TOKENS),
            "unknown_id": UNKNOWN,
        }

    def to_member(self, member: Lexicon) -> np.ndarray:
        """[vocabulary]: each id as that member has it."""
        own = [*range(len(SPECIAL_TOKENS)), *member.vocabulary.ids(self.vocabulary.words)]
        return np.array(own, np.int64)
