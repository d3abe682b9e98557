"""Raw text to a bundle's ids."""

from __future__ import annotations

from typing import Any, Iterable, Sequence

import numpy as np

from skipthought.bundle.contents import Bundle
from skipthought.config.schema import MAX_TOKENS
from skipthought.console import counted, log
from skipthought.errors import UserError
from skipthought.text.tokens import MAX_CHARACTERS
from skipthought.text.vocab import END, SPECIAL_TOKENS, UNKNOWN, Vocabulary


class SharedIds:
    """One input for all the members of a model, as its exports take it."""

    def __init__(self, members: Sequence[Bundle]) -> None:
        self._first = members[0]
        self.tokenizer, self.vocabulary = self._first.tokenizer, self._first.vocabulary
        if any(member.tokenizer != self.tokenizer for member in members):
            raise UserError(
                "The members of this combined model differ in data.tokenizer or data.lowercase, "
                "so no one list of tokens serves them all. Use each member by itself."
            )
        if len(members) > 1:
            words = dict.fromkeys(word for member in members for word in member.vocabulary.words)
            self.vocabulary = Vocabulary(list(words))

    def tokens(self, texts: Iterable[str]) -> list[list[str]]:
        return _source_tokens(self._first, texts)

    def ids(self, texts: Iterable[str]) -> list[list[int]]:
        return list(map(self.vocabulary.ids, self.tokens(texts)))

    def rules(self) -> dict[str, Any]:
        """What an export's tokenizer.json holds."""
        return {
            **self.tokenizer.rules(),
            "max_tokens": MAX_TOKENS,
            "first_word_id": len(SPECIAL_TOKENS),
            "unknown_id": UNKNOWN,
        }

    def to_member(self, member: Bundle) -> np.ndarray:
        """[vocabulary]: each id as that member has it."""
        own = [*range(len(SPECIAL_TOKENS)), *member.vocabulary.ids(self.vocabulary.words)]
        return np.array(own, np.int64)


def sentence_ids(bundle: Bundle, texts: Iterable[str]) -> list[list[int]]:
    """As the encoder reads them."""
    return list(map(bundle.vocabulary.ids, _source_tokens(bundle, texts)))


def target_ids(bundle: Bundle, texts: Iterable[str]) -> list[list[int]]:
    """As a decoder is scored on them: with </s>, unless cut."""
    return [
        decoder_ids(bundle, tokens[:MAX_TOKENS]) + [END] * (len(tokens) <= MAX_TOKENS)
        for tokens in _tokenized(bundle, texts)
    ]


def decoder_ids(bundle: Bundle, tokens: Iterable[str]) -> list[int]:
    size = bundle.architecture.output_size  # expanded words are the encoder's alone
    return [index if index < size else UNKNOWN for index in bundle.decoder_vocabulary.ids(tokens)]


def _source_tokens(bundle: Bundle, texts: Iterable[str]) -> list[list[str]]:
    return [tokens[:MAX_TOKENS] for tokens in _tokenized(bundle, texts)]


def _tokenized(bundle: Bundle, texts: Iterable[str]) -> list[list[str]]:
    sentences, cut = [], 0
    for text in texts:
        sentences.append(bundle.tokenizer.tokenize(text)[: MAX_TOKENS + 1])
        cut += len(sentences[-1]) > MAX_TOKENS or len(text) > MAX_CHARACTERS
    if cut:
        log.warning(
            f"{counted(cut, 'sentence')} cut to the limit of {MAX_TOKENS:,} tokens or "
            f"{MAX_CHARACTERS:,} characters."
        )
    return sentences
