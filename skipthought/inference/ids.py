"""Raw text to a bundle's ids."""

from __future__ import annotations

from typing import Iterable

from skipthought.bundle import Bundle
from skipthought.config.schema import MAX_TOKENS
from skipthought.console import counted, log
from skipthought.text.vocab import END, UNKNOWN


def sentence_ids(bundle: Bundle, texts: Iterable[str]) -> list[list[int]]:
    """As the encoder reads them."""
    return [bundle.vocabulary.ids(tokens[:MAX_TOKENS]) for tokens in _tokenized(bundle, texts)]


def target_ids(bundle: Bundle, texts: Iterable[str]) -> list[list[int]]:
    """As a decoder is scored on them: with </s>, unless cut."""
    return [
        decoder_ids(bundle, tokens[:MAX_TOKENS]) + [END] * (len(tokens) <= MAX_TOKENS)
        for tokens in _tokenized(bundle, texts)
    ]


def decoder_ids(bundle: Bundle, tokens: Iterable[str]) -> list[int]:
    size = bundle.architecture.output_size  # expanded words are the encoder's alone
    return [index if index < size else UNKNOWN for index in bundle.decoder_vocabulary.ids(tokens)]


def _tokenized(bundle: Bundle, texts: Iterable[str]) -> list[list[str]]:
    sentences = [bundle.tokenizer.tokenize(text)[: MAX_TOKENS + 1] for text in texts]
    cut = sum(len(tokens) > MAX_TOKENS for tokens in sentences)
    if cut:
        log.warning(f"{counted(cut, 'sentence')} cut to the limit of {MAX_TOKENS:,} tokens.")
    return sentences
