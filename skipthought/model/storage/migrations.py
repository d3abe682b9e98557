"""Bundles of earlier formats, brought up to date in memory. Their files are never rewritten.

To change the format, raise `BUNDLE_FORMAT`, add a step from the last format to `current_manifest`
or `current_tensors`, and store an example in a new `tests/stored/format-N/`.

Format 3 added a teacher and a second version of the tokeniser, format 4 a classifier and a second
version of the terms, and 5 hashed words, a second head and a classifier's familiarity. Format 6
added a teacher that sentence-transformers runs, and subwords that were learnt from the corpus.
"""

from __future__ import annotations

from typing import Any, Dict, Iterable

from pydantic import Field

from skipthought.base.errors import check_version
from skipthought.base.schemas import Section
from skipthought.model.lexicon import Lexicon
from skipthought.model.storage.manifest import BUNDLE_FORMAT, Manifest
from skipthought.network.channels import WORD_WEIGHTS, with_expanded_words
from skipthought.network.weights import Tensors

Content = Dict[str, Any]  # of model.json

# A classifier's entry may lack these, but its fingerprint has always had them.
_UNSTATED = {"head": "one-label", "soft_share": 0.0, "threshold": 0.5, "familiarity": None}


def format_of(content: Content, subject: object) -> int:
    version = content.get("format_version")
    if not isinstance(version, int) or version < 1:
        raise ValueError("it has no format_version")
    check_version(subject, version, BUNDLE_FORMAT)
    return version


def current_manifest(content: Content, version: int) -> Manifest:
    if version < 2:
        content = _manifest_from_1(content)
    if version <= 5 and isinstance(content.get("classifier"), dict):
        content = {**content, "classifier": {**_UNSTATED, **content["classifier"]}}
    return Manifest.model_validate({**content, "format_version": BUNDLE_FORMAT})


def current_tensors(tensors: Tensors, version: int, manifest: Manifest) -> Tensors:
    # Format 1 stored no weights for expanded words.
    if version < 2 and manifest.expansion and WORD_WEIGHTS in tensors:
        weights = with_expanded_words(tensors[WORD_WEIGHTS], manifest.expansion.words)
        tensors = {**tensors, WORD_WEIGHTS: weights}
    return tensors


class WholeTextLexicon(Lexicon):
    """A model of format 1 reads each text as one sentence, even a blank one."""

    sentence_mark = None

    def sentences_in(self, texts: Iterable[str]) -> list[list[list[str]]]:
        return [[tokens] for tokens in self.sentence_tokens(texts)]


class _Channels1(Section):
    word_share: float = Field(ge=0, lt=1)
    embedding_was_trained: bool
    seed: int


class _Manifest1(Section, extra="ignore"):
    architecture: Content
    channels: _Channels1
    tokenizer: Content


def _manifest_from_1(content: Content) -> Content:
    """Format 1 had one kind of network and of tokeniser, and a share for the words alone."""
    old = _Manifest1.model_validate(content)
    shares = {"thought": 1 - old.channels.word_share, "words": old.channels.word_share}
    return {
        **content,
        "architecture": {**old.architecture, "encoder": "gru", "decoder": "gru", "layers": 1},
        "origin": old.channels.model_dump(exclude={"word_share"}),
        "channels": {name: share for name, share in shares.items() if share},
        "by_sentence": False,
        "tokenizer": {**old.tokenizer, "version": 1},
    }
