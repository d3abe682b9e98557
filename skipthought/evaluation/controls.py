"""Encoders that took no training, built from what a model's bundle holds."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.texts import ArrayTexts
from skipthought.evaluation.protocol import Encoder
from skipthought.files.reading import in_text_chunks
from skipthought.model import CHUNK_CHARACTERS, CHUNK_SENTENCES
from skipthought.modeling.channels.averaged_words import first_embedding
from skipthought.modeling.vector import combined
from skipthought.storage.bundle import Bundle
from skipthought.system.devices import to_cpu
from skipthought.text.vocab import SPECIAL_TOKENS

TITLES = {
    "word_mean": "Mean of word vectors",
    "whitened_sif": "Whitened SIF",
    "tfidf": "TF-IDF",
    "untrained": "Untrained model",
    "bm25": "BM25",
    "teacher": "Teacher alone",
    "without_teacher": "Without the teacher",
}
_UNTRAINED = {"thought": "untrained thought", "terms": "untrained terms"}


def controls_for(members: Sequence[Bundle]) -> dict[str, Encoder]:
    """A combined model's word vectors are those of its first member."""
    first = members[0]
    controls: dict[str, Encoder] = {}
    if first.manifest.architecture:
        controls["word_mean"] = partial(_word_mean, first)
        controls["whitened_sif"] = _by_channels([first], [{"words": 1.0}])
    untrained = [
        {_UNTRAINED.get(name, name): share for name, share in each.manifest.channels.items()}
        for each in members
    ]
    own = [each.manifest.channels for each in members]
    if all("teacher" in shares and len(shares) > 1 for shares in own):
        rest = [{name: each[name] for name in each if name != "teacher"} for each in own]
        controls["teacher"] = _by_channels(members, [{"teacher": 1.0}] * len(members))
        controls["without_teacher"] = _by_channels(members, rest)
    return {
        **controls,
        "tfidf": partial(_tfidf, first),
        "untrained": _by_channels(members, untrained),
    }


def _by_channels(
    members: Sequence[Bundle], shares: Sequence[dict[str, float]]
) -> Callable[..., Any]:
    ops = ArrayOps(members[0].xp)
    recipes = [member.recipe_of(own) for member, own in zip(members, shares)]

    def encode_chunk(texts: Sequence[str], prompt_name: str | None) -> np.ndarray:
        blocks = [
            each.vectors(texts, None, recipe, prompt_name) for each, recipe in zip(members, recipes)
        ]
        return to_cpu(combined(ops, blocks))

    def encode(texts: Sequence[str], prompt_name: str | None = None) -> np.ndarray:
        chunks = in_text_chunks(texts, CHUNK_SENTENCES, CHUNK_CHARACTERS)
        return np.vstack([encode_chunk(chunk, prompt_name) for chunk in chunks])

    return encode


def _word_mean(bundle: Bundle, texts: Sequence[str], _: object = None) -> np.ndarray:
    """Special tokens, and so unknown words, count as zeros."""
    bag = ArrayTexts(bundle.lexicon, texts).words
    owners = np.repeat(np.arange(len(texts)), bag.sizes)
    lengths = np.bincount(owners, bag.counts)[owners]
    shares = (bag.ids >= len(SPECIAL_TOKENS)) * bag.counts / lengths
    table = first_embedding(bundle.manifest, bundle.source)
    return to_cpu(ArrayOps(bundle.xp).weighted_sums(table, bag, shares))


def _tfidf(bundle: Bundle, texts: Sequence[str]) -> Any:
    # Fitted on the task's own text, which the model never sees: an advantage to the control.
    vectorizer = TfidfVectorizer(
        analyzer=lambda text: bundle.lexicon.tokenizer.tokenize(text) or [""],
        sublinear_tf=True,
        dtype=np.float32,
    )
    return vectorizer.fit_transform(texts)
