"""A tokeniser of the `tokenizers` library, such as WordPiece or byte-level BPE."""

from __future__ import annotations

import itertools
import json
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, Callable, Sequence

from skipthought.base.errors import UserError, require_extra
from skipthought.text.sentences import LATEST_VERSION, sentences_of
from skipthought.text.tokens import MAX_CHARACTERS, Tokenizer
from skipthought.text.typography import lowercased, plain_typography
from skipthought.text.vocab import UNKNOWN_MARK

# Vocabulary files and a SavedModel's input separate tokens by white space.
_SPACE_MARK = "␣"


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
        text = plain_typography(text[:MAX_CHARACTERS])
        if self.lowercase:
            text = lowercased(text, self.version, self.turkic)
        encode = _splitter(self.definition)
        tokens = []
        for part in text.split(UNKNOWN_MARK):
            found = encode(" ".join(part.split()))
            tokens += [UNKNOWN_MARK, *(token.replace(" ", _SPACE_MARK) for token in found)]
        return tokens[1:]

    def detokenize(self, tokens: Sequence[str]) -> str:
        library = _library(self.definition)
        pieces = []
        ids = [library.token_to_id(token.replace(_SPACE_MARK, " ")) for token in tokens]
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


def checked_definition(content: str, source: str) -> str:
    """A tokenizer.json on one line, without the settings that would cut, pad or vary a text."""
    try:
        definition: Any = {**json.loads(content), "truncation": None, "padding": None}
        if definition["model"].get("dropout"):
            definition["model"]["dropout"] = None
        line = json.dumps(definition, sort_keys=True)
        _splitter(line)
    except UserError:
        raise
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
    require_extra("This tokeniser", "subwords")
    import tokenizers

    library: Any = tokenizers.Tokenizer.from_str(definition)
    return library.compile() if hasattr(library, "compile") else library
