"""Vocabulary expansion (Kiros et al. 2015): words for the encoder, from a larger set of vectors."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skipthought.bundle.contents import Bundle
from skipthought.bundle.manifest import Expansion
from skipthought.console import counted, log
from skipthought.errors import UserError
from skipthought.text.vocab import SPECIAL_TOKENS, UNKNOWN_MARK, Vocabulary
from skipthought.wordvecs.files import locate_vectors, read_vectors


def expanded(bundle: Bundle, source: str, key: str) -> Bundle:
    """Any earlier expansion is replaced. `key` is the option that `source` came from."""
    vectors = read_vectors(locate_vectors(source, key))
    rows = vectors.matching(bundle.tokenizer.lowercase)
    own_words = bundle.vocabulary.tokens[len(SPECIAL_TOKENS) : bundle.architecture.vocab_size]
    shared = [word for word in own_words if word in rows]
    theirs = vectors.matrix[[rows[word] for word in shared]]
    weights = {
        name: value for name, value in bundle.weights.items() if not name.startswith("extra/")
    }
    mapped: list[Any] = []
    for table in filter(weights.__contains__, ("embedding", "word_vectors")):
        ours = weights[table][bundle.vocabulary.ids(shared)]
        if not shared or not np.array_equal(ours, theirs):
            weights[f"extra/to_{table}"] = _linear_map(theirs, ours, source)
            mapped.append(table)

    known = {*own_words, UNKNOWN_MARK}
    # A word that the tokeniser would split can never be met.
    words = [
        word
        for word in rows
        if word not in known
        and ((word.isascii() and word.isalpha()) or bundle.tokenizer.tokenize(word) == [word])
    ]
    weights["extra/vectors"] = vectors.matrix[[rows[word] for word in words]].astype(
        "f4", copy=False
    )
    log.info(
        f"Added {counted(len(words), 'word')} from {Path(source).name}, "
        + (f"by a linear map fitted on {len(shared):,}" if mapped else "which needed no map")
    )
    expansion = Expansion(
        source=Path(source).name, words=len(words), size=vectors.matrix.shape[1], mapped=mapped
    )
    return replace(
        bundle, vocabulary=Vocabulary(own_words + words), weights=weights, expansion=expansion
    )


def _linear_map(theirs: np.ndarray, ours: np.ndarray, source: str) -> np.ndarray:
    """By least squares: [their size + 1, our size], with the offset last."""
    count, size = theirs.shape
    if count <= size:
        raise UserError(
            f"{source} shares {counted(count, 'word')} with the model, and a map from vectors of "
            f"size {size} needs more than {size}. Are they of the same language?"
        )
    design = np.hstack([theirs, np.ones((count, 1))])
    return np.linalg.lstsq(design.T @ design, design.T @ ours, rcond=None)[0].astype(np.float32)
