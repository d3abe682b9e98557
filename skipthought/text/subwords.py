"""Tokenisers of the `tokenizers` library: a published one, or one learnt from the corpus."""

from __future__ import annotations

import itertools
import json
import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, Callable, Sequence

from skipthought.base.errors import UserError
from skipthought.text.sentences import LATEST_VERSION, sentences_of
from skipthought.text.tokens import MAX_CHARACTERS, Tokenizer
from skipthought.text.typography import (
    COMPOSING_STEP,
    lowercased,
    lowercasing_steps,
    plain_typography,
)
from skipthought.text.vocab import SENTENCE_MARK, TERM_MARK, UNKNOWN_MARK

# Vocabulary files and a SavedModel's input separate tokens by white space.
SPACE_MARK = "␣"
LEARNT = "bpe"  # the name that a bundle gives to subwords of its own

# A learnt tokeniser spells any character that it lacks by its bytes in UTF-8.
_BYTES = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}
BASE_PIECES = [*_BYTES, *map(chr, range(0x20, 0x7F))]
_BLANKS = re.compile(r"[\x00-\x20\x7f-\x9f\u2028\u2029]+")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class SubwordTokenizer:
    definition: str = field(repr=False)  # the content of a tokenizer.json
    lowercase: bool
    version: int = LATEST_VERSION
    turkic: bool = False
    name: str = "subwords"

    def split(self, text: str) -> list[str]:
        return sentences_of(text, self.version)

    def tokenize(self, text: str) -> list[str]:
        text = self.in_its_case(plain_typography(text[:MAX_CHARACTERS]))
        encode = _splitter(self.definition)
        tokens = []
        for part in text.split(UNKNOWN_MARK):
            found = encode(" ".join(part.split()))
            tokens += [UNKNOWN_MARK, *(token.replace(" ", SPACE_MARK) for token in found)]
        return tokens[1:]

    def detokenize(self, tokens: Sequence[str]) -> str:
        library = _library(self.definition)
        pieces = []
        ids = [library.token_to_id(token.replace(SPACE_MARK, " ")) for token in tokens]
        for is_unknown, run in itertools.groupby(ids, lambda index: index is None):
            run_ids = list(run)
            if is_unknown:
                pieces += [UNKNOWN_MARK] * len(run_ids)
            else:
                pieces.append(library.decode(run_ids, False).strip())
        return " ".join(pieces)

    def rules(self) -> dict[str, Any]:
        """What `tokenize` does, as data. It cleans text as the `words` tokeniser does."""
        rules = Tokenizer("words", self.lowercase, self.version, self.turkic).rules()
        rules["steps"][-1] = {"step": "subwords", "tokenizer": json.loads(self.definition)}
        return rules

    def in_its_case(self, text: str) -> str:
        return lowercased(text, self.version, self.turkic) if self.lowercase else text


@dataclass(frozen=True)
class LearntTokenizer(SubwordTokenizer):
    """It keeps the typography and the spacing, so its tokens join to the text again.

    Its definition is empty until it has been learnt.
    """

    name: str = LEARNT

    def tokenize(self, text: str) -> list[str]:
        tokens = _splitter(self.definition)(self.in_its_case(evenly_spaced(text)))
        return [token.replace(" ", SPACE_MARK) for token in tokens]

    def detokenize(self, tokens: Sequence[str]) -> str:
        """On one line, whatever bytes a decoder wrote."""
        parts = (_BYTES.get(token) or token.replace(SPACE_MARK, " ").encode() for token in tokens)
        return _BLANKS.sub(" ", b"".join(parts).decode("utf-8", "replace")).strip(" ")

    def rules(self) -> dict[str, Any]:
        spacing = [(_BLANKS.pattern, " "), ("^ | $", ""), ("^(?=.)", " ")]
        steps = [
            *({"step": "replace_pattern", "pattern": old, "with": new} for old, new in spacing),
            COMPOSING_STEP,
            *(lowercasing_steps(self.version, self.turkic) if self.lowercase else []),
            {"step": "subwords", "tokenizer": json.loads(self.definition)},
        ]
        return {**super().rules(), "steps": steps}

    def pieces(self) -> list[str]:
        """Every token that it can give, but for the unknown word."""
        model = json.loads(self.definition)["model"]
        merged = set(map("".join, model["merges"]))
        return [
            token.replace(" ", SPACE_MARK)
            for token in sorted(model["vocab"], key=model["vocab"].get)
            if token in merged or token in _BYTES or (len(token) == 1 and token != UNKNOWN_MARK)
        ]

    def knows(self, word: str) -> bool:
        """Whether it is one piece, or a number or name that training saw translated."""
        piece = self.in_its_case(evenly_spaced(word))
        return _library(self.definition).token_to_id(piece) is not None


def evenly_spaced(text: str) -> str:
    """With its accents composed, and one space before each word. No-break spaces stay."""
    text = _BLANKS.sub(" ", _SURROGATE.sub("\ufffd", text[:MAX_CHARACTERS])).strip(" ")
    return text and unicodedata.normalize("NFC", f" {text}")


def can_be_piece(character: str) -> bool:
    marks = (SPACE_MARK, UNKNOWN_MARK, SENTENCE_MARK, TERM_MARK)
    return not character.isspace() and character not in marks


def learnt_definition(
    pieces: Sequence[str], merges: Sequence[tuple[str, str]], known: Sequence[str]
) -> str:
    """A tokenizer.json. It also lists the `known` words, for `knows`. No merge leads to them."""
    tokens = [UNKNOWN_MARK, *pieces, *map("".join, merges), *(f" {word}" for word in known)]
    words = {"pattern": {"String": " "}, "behavior": "MergedWithNext", "invert": False}
    definition = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Split", **words},
        "model": {
            "type": "BPE",
            "vocab": {token: index for index, token in enumerate(dict.fromkeys(tokens))},
            "merges": merges,
            "byte_fallback": True,
            "unk_token": UNKNOWN_MARK,
        },
        "decoder": {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]},
    }
    return checked_definition(json.dumps(definition), "The learnt tokeniser")


def is_learnt(definition: str) -> bool:
    """Whether `learnt_definition` wrote it, as it did for a model that a run starts from."""
    return json.loads(definition)["model"].get("unk_token") == UNKNOWN_MARK


def checked_definition(content: str, source: str) -> str:
    """A tokenizer.json on one line, without the settings that would cut, pad or vary a text."""
    try:
        definition: Any = {**json.loads(content), "truncation": None, "padding": None}
        if definition["model"].get("dropout"):
            definition["model"]["dropout"] = None
        line = json.dumps(definition, sort_keys=True)
        _splitter(line)
    except Exception as error:  # the library raises a bare Exception
        raise UserError(f"{source} is not a tokenizer.json that can be read: {error}") from None
    return line


def special_and_text_ids(definition: str, text: str) -> list[int]:
    """As a pretrained encoder reads them."""
    return _library(definition).encode(text.encode("utf-8", "replace").decode()).ids


def tokens_by_id(definition: str) -> list[str]:
    vocabulary = _library(definition).get_vocab()
    return sorted(vocabulary, key=vocabulary.get)


@lru_cache(maxsize=8)
def _splitter(definition: str) -> Callable[[str], list[str]]:
    """No special token is added, and text that spells one, such as [SEP], is ordinary text."""
    library = _library.__wrapped__(definition)  # its own copy, because it is changed below
    if hasattr(library, "tokenize"):  # from version 1.0
        return partial(library.tokenize, add_special_tokens=False, encode_special_tokens=True)
    library.encode_special_tokens = True
    return lambda text: library.encode(text, add_special_tokens=False).tokens


@lru_cache(maxsize=4)
def _library(definition: str) -> Any:
    import tokenizers

    library: Any = tokenizers.Tokenizer.from_str(definition)
    return library.compile() if hasattr(library, "compile") else library
