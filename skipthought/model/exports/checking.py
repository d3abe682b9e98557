"""The check that every SavedModel and ONNX file passes before it is kept."""

from __future__ import annotations

from typing import Callable

import numpy as np

from skipthought.base.console import log
from skipthought.base.errors import ExportError
from skipthought.model.runtime import Runtime
from skipthought.text.vocab import UNKNOWN_MARK

TOLERANCE = 1e-4
_LENGTHS = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55)


def check_vectors(runtime: Runtime, run: Callable[[list[str]], list[np.ndarray]]) -> None:
    """`run` gives the export's vectors and, for a classifier, its probabilities.

    A bundle holds no text, so the sentences are random words of each member's vocabulary.
    """
    random = np.random.RandomState(0)
    texts = [UNKNOWN_MARK]
    for lexicon in (member.lexicon for member in runtime.bundles):
        terms = [term for term in lexicon.terms.known if term.isalnum()] if lexicon.terms else []
        for words in filter(None, (lexicon.vocabulary.words, terms)):
            for length in _LENGTHS:
                # Common words, with repeats; then any, which reaches the expanded ones.
                for choices in (min(len(words), 100), len(words)):
                    drawn = random.randint(choices, size=length)
                    texts.append(" ".join(words[index] for index in drawn))
            texts.append(f"{words[0]} {UNKNOWN_MARK} {words[-1]} unseenWord_{words[0]}")
    texts.append("\n\n".join(texts[:12]))  # a document of many sentences
    expected = [runtime.encode(texts)]
    source = "encode"
    if runtime.labels:
        expected.append(runtime.probabilities(texts))
        source = "encode and classify"
    difference = np.abs(np.hstack(run(texts)) - np.hstack(expected)).max()
    if not difference <= TOLERANCE:
        raise ExportError(
            f"The export differs from {source} by {difference:.1e}, which is over "
            f"{TOLERANCE:.0e}. Nothing was written. A bundle needs no conversion."
        )
    log.info(f"Checked on {len(texts)} texts: within {difference:.1e} of {source}")
