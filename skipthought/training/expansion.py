"""Vocabulary expansion (Kiros et al. 2015): words for the encoder, from a larger set of vectors."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from skipthought.base.console import counted, log
from skipthought.base.errors import UserError
from skipthought.base.word_vectors import locate_vectors, read_vectors
from skipthought.model.storage.bundle import RUN_ID, Bundle
from skipthought.model.storage.card import SCORES
from skipthought.network.architecture import Expansion
from skipthought.network.channels import VOCABULARY, WORD_WEIGHTS, with_expanded_words
from skipthought.network.network import EMBEDDING, EXTRA_VECTORS, WORD_VECTORS, mapping_name
from skipthought.network.weights import Tensors
from skipthought.text.tokenizers import BUILT_IN, AnyTokenizer
from skipthought.text.vocab import SPECIAL_TOKENS, UNKNOWN, UNKNOWN_MARK


def expand_vocabulary(bundle: Bundle, source: str, key: str) -> Bundle:
    """Any earlier expansion is replaced. `key` is the option that `source` came from."""
    vectors = read_vectors(locate_vectors(source, key))
    manifest = bundle.manifest
    lexicon = bundle.lexicon
    tokenizer = lexicon.tokenizer
    vocabulary = lexicon.vocabulary
    rows = vectors.matching(tokenizer.lowercase)
    trained_size = manifest.shape.vocab_size
    trained_words = vocabulary.tokens[len(SPECIAL_TOKENS) : trained_size]
    trained_ids = {
        word: index
        for word, index in zip(rows, vocabulary.ids(rows))
        if index != UNKNOWN and index < trained_size
    }
    shared = sorted(trained_ids, key=trained_ids.__getitem__)
    theirs = vectors.matrix[[rows[word] for word in shared]]
    tensors: Tensors = {}
    mapped: list[Any] = []
    for table in filter(bundle.tensors.__contains__, (EMBEDDING, WORD_VECTORS)):
        ours = bundle.tensors[table][vocabulary.ids(shared)]
        if not shared or not np.array_equal(ours, theirs):
            tensors[mapping_name(table)] = _linear_map(theirs, ours, source)
            mapped.append(table)

    known = {*shared, UNKNOWN_MARK}
    # A word that the tokeniser would split can never be met.
    words = [word for word in rows if word not in known and _is_one_token(tokenizer, word)]
    tensors[EXTRA_VECTORS] = vectors.matrix[[rows[word] for word in words]].astype("f4", copy=False)
    tensors[WORD_WEIGHTS] = with_expanded_words(
        bundle.tensors[WORD_WEIGHTS][:trained_size], len(words)
    )
    log.info(
        f"Added {counted(len(words), 'word')} from {Path(source).name}, "
        + (f"by a linear map fitted on {len(shared):,}" if mapped else "which needed no map")
    )
    expansion = Expansion(
        source=Path(source).name, words=len(words), size=vectors.matrix.shape[1], mapped=mapped
    )
    tokens = [*SPECIAL_TOKENS, *trained_words, *words]
    provenance = {**manifest.provenance, RUN_ID: bundle.run_id()}
    provenance.pop(SCORES, None)  # they are of the smaller vocabulary
    return bundle.changed({VOCABULARY: tokens}, tensors, expansion=expansion, provenance=provenance)


def _is_one_token(tokenizer: AnyTokenizer, word: str) -> bool:
    is_plain = tokenizer.name in BUILT_IN and word.isascii() and word.isalpha()  # a short cut
    return is_plain or tokenizer.tokenize(word) == [word]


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
