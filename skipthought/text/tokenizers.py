"""Choosing a tokeniser for a new run, and opening the one that a stored model names.

A tokeniser has `split`, `tokenize`, `detokenize` and `rules`. A model keeps the version that it was
trained with, so a corrected rule gets a new version and never changes stored vectors.
"""

from __future__ import annotations

from pathlib import Path
from typing import Mapping, Sequence, Union

from pydantic import Field
from typing_extensions import Literal

from skipthought.base.errors import UserError, check_version
from skipthought.base.hub import download, is_on_hub
from skipthought.base.reading import read_lines
from skipthought.base.schemas import Section
from skipthought.text.sentences import LATEST_VERSION
from skipthought.text.subwords import (
    LEARNT,
    LearntTokenizer,
    SubwordTokenizer,
    checked_definition,
    is_learnt,
)
from skipthought.text.tokens import Tokenizer

AnyTokenizer = Union[Tokenizer, SubwordTokenizer]

BUILT_IN = ("words", "whitespace")
SUBWORDS = "subwords"  # as data.tokenizer, it means learning them
DEFINITION_FILE = "tokenizer.json"


class TokenizerEntry(Section):
    name: Literal["words", "whitespace", "subwords", "bpe"]
    lowercase: bool
    version: int = Field(ge=1)
    turkic: bool = False


def new_tokenizer(setting: str, lowercase: bool, version: int = LATEST_VERSION) -> AnyTokenizer:
    """`setting` is data.tokenizer."""
    if setting in BUILT_IN:
        return Tokenizer(setting, lowercase, version)
    if setting == SUBWORDS:
        return LearntTokenizer("", lowercase, version)
    path = download(setting, DEFINITION_FILE) if is_on_hub(setting) else Path(setting)
    path = path / DEFINITION_FILE if path.is_dir() else path
    if not path.is_file():
        raise UserError(
            f"data.tokenizer: there is no file {path}. Give words, subwords, whitespace, "
            f"hf:OWNER/NAME or the path of a {DEFINITION_FILE}."
        )
    definition = checked_definition("\n".join(read_lines(path, option=None)), str(path))
    kind = LearntTokenizer if is_learnt(definition) else SubwordTokenizer
    return kind(definition, lowercase, version)


def stored_form(tokenizer: AnyTokenizer) -> tuple[TokenizerEntry, dict[str, list[str]]]:
    """The tokeniser's entry, and the lines of any file that is stored with it."""
    entry = {name: getattr(tokenizer, name) for name in TokenizerEntry.model_fields}
    files = {}
    if isinstance(tokenizer, SubwordTokenizer):
        files[DEFINITION_FILE] = [tokenizer.definition]
    return TokenizerEntry(**entry), files


def stored_tokenizer(entry: TokenizerEntry, files: Mapping[str, Sequence[str]]) -> AnyTokenizer:
    check_version("This model's tokeniser", entry.version, LATEST_VERSION)
    if entry.name in BUILT_IN:
        return Tokenizer(entry.name, entry.lowercase, entry.version, entry.turkic)
    kind = LearntTokenizer if entry.name == LEARNT else SubwordTokenizer
    return kind(files[DEFINITION_FILE][0], entry.lowercase, entry.version, entry.turkic)
