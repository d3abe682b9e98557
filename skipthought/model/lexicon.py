"""A model's tokeniser and vocabularies together: raw text in, ids out."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Iterable, Sequence

import numpy as np

from skipthought.base.console import counted, log
from skipthought.network.arrays.packing import Packed
from skipthought.teachers.channel import TeacherTokenizer
from skipthought.text.bags import Bag
from skipthought.text.paragraphs import unbroken
from skipthought.text.tokenizers import AnyTokenizer
from skipthought.text.tokens import MAX_CHARACTERS, Memo, Tokenizer
from skipthought.text.vocab import (
    END,
    MAX_TOKENS,
    SENTENCE_MARK,
    UNKNOWN,
    UNKNOWN_TOKEN,
    Vocabulary,
)
from skipthought.word_channel.terms import Terms

_END = np.int32(END).tobytes()


@dataclass(frozen=True)
class Lexicon:
    tokenizer: AnyTokenizer
    vocabulary: Vocabulary  # the encoder's, with any expanded words last
    decoder_vocabulary: Vocabulary  # the same one, unless the model was trained on pairs
    decoder_size: int  # how many of those tokens the decoders know: not the expanded ones
    terms: Terms | None  # of a word channel
    teacher: TeacherTokenizer | None

    sentence_mark: ClassVar[str | None] = SENTENCE_MARK  # between sentences, in an export's input

    @property
    def decoder_tokens(self) -> list[str]:
        return self.decoder_vocabulary.spell(range(self.decoder_size), UNKNOWN_TOKEN)

    def knows(self, text: str) -> bool:
        """A teacher knows every word."""
        return bool(text.strip()) if self.teacher else self.has_met(text)

    def has_met(self, text: str) -> bool:
        """Whether training met any of its words, or their stems. A piece alone may be chance."""
        if self.terms and self.terms.knows(text):
            return True
        has_words = any(map(str.isalnum, text))  # otherwise a symbol, such as an emoji, will do
        tokens = self.tokenizer.tokenize(text)
        words = (token for token in tokens if any(map(str.isalnum, token)) or not has_words)
        return any(index != UNKNOWN for index in self.vocabulary.ids(words))

    def mended(self, text: str) -> str:
        """The text as the word channel reads it, with no word broken at the end of a line."""
        return unbroken(text) if self.tokenizer.version > 1 and "\n" in text else text

    def sentence_tokens(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text as one sentence, cut to the limit."""
        return [tokens[:MAX_TOKENS] for tokens in self._tokenize_all(texts)]

    def sentence_ids(self, texts: Iterable[str]) -> list[list[int]]:
        return list(map(self.vocabulary.ids, self.sentence_tokens(texts)))

    def sentences_in(self, texts: Iterable[str]) -> list[list[list[str]]]:
        """The tokens of each text's sentences. One over the limit is read in several parts."""
        return [
            [
                tokens[start : start + MAX_TOKENS]
                for tokens in map(self.tokenizer.tokenize, self.tokenizer.split(text))
                for start in range(0, len(tokens), MAX_TOKENS)
            ]
            for text in texts
        ]

    def id_bytes_in(self, texts: Iterable[str]) -> list[list[bytes]]:
        """The 32-bit ids of `sentences_in`. For speed, it looks up stretches between spaces."""
        tokenizer = self.tokenizer
        if not isinstance(tokenizer, Tokenizer) or not self.sentence_mark:
            return [list(map(self.vocabulary.id_bytes, text)) for text in self.sentences_in(texts)]
        known = _chunk_ids(tokenizer, self.vocabulary).__getitem__
        most = 4 * MAX_TOKENS

        def sentences(text: str) -> list[bytes]:
            found = []
            for sentence in tokenizer.split(text):
                ids = b"".join(map(known, sentence[:MAX_CHARACTERS].split()))
                found += [ids[start : start + most] for start in range(0, len(ids), most)]
            return found

        return list(map(sentences, texts))

    def target_ids(self, texts: Iterable[str]) -> list[list[int]]:
        """What a decoder is scored on: each text's ids and, unless it was cut, </s>."""
        rows = map(self.decoder_ids, self._tokenize_all(texts))
        return [[*ids, END] if len(ids) <= MAX_TOKENS else ids[:MAX_TOKENS] for ids in rows]

    def decoder_ids(self, tokens: Iterable[str]) -> list[int]:
        ids = self.decoder_vocabulary.ids(tokens)
        return [index if index < self.decoder_size else UNKNOWN for index in ids]

    def _tokenize_all(self, texts: Iterable[str]) -> list[list[str]]:
        sentences = []
        cut = 0
        for text in texts:
            sentences.append(self.tokenizer.tokenize(text)[: MAX_TOKENS + 1])
            cut += len(sentences[-1]) > MAX_TOKENS or len(text) > MAX_CHARACTERS
        if cut:
            log.warning(
                f"{counted(cut, 'sentence')} cut to the limit of {MAX_TOKENS:,} tokens or "
                f"{MAX_CHARACTERS:,} characters."
            )
        return sentences


@lru_cache(maxsize=2)
def _chunk_ids(tokenizer: Tokenizer, vocabulary: Vocabulary) -> Memo[bytes]:
    return Memo(lambda chunk: vocabulary.id_bytes(tokenizer.chunk_tokens(chunk)))


class ArrayTexts:
    """Raw texts in the forms that the channels read. Each is made only if it is asked for."""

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
    def for_teacher(self) -> tuple[TeacherTokenizer, Sequence[str], str | None]:
        assert self._lexicon.teacher
        return self._lexicon.teacher, self._texts, self._prompt_name

    def _sentence_ids(self) -> list[list[bytes]]:
        """The ids of each sentence of each text."""
        if self._ids is None:
            self._ids = self._lexicon.id_bytes_in(self._texts)
        return self._ids


def _lengths(id_bytes: list[bytes]) -> np.ndarray:
    return np.fromiter(map(len, id_bytes), np.int64) // 4
