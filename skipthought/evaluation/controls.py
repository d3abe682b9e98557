"""Encoders that took no training, built from what a model's bundle holds."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from skipthought.architecture import initial_encoder
from skipthought.bundle.contents import Bundle
from skipthought.evaluation.protocol import Encoder
from skipthought.inference.channels import Whitening, word_channel
from skipthought.inference.ids import sentence_ids
from skipthought.inference.words import averaged_words
from skipthought.model import Model

TITLES = {
    "word_mean": "Mean of word vectors",
    "whitened_sif": "Whitened SIF",
    "tfidf": "TF-IDF",
    "untrained": "Untrained model",
}


def controls_for(model: Model) -> dict[str, Encoder]:
    """A combined model's word vectors are those of its first member."""
    bundle = model._members[0]

    def word_mean(texts: Sequence[str]) -> np.ndarray:
        return averaged_words(bundle.weights, sentence_ids(bundle, texts), weighted=False)

    def whitened_sif(texts: Sequence[str]) -> np.ndarray:
        return word_channel(bundle.weights, sentence_ids(bundle, texts))

    def tfidf(texts: Sequence[str]) -> Any:
        # Fitted on the task's own text, which the model never sees: an advantage to the control.
        vectorizer = TfidfVectorizer(
            analyzer=lambda text: bundle.tokenizer.tokenize(text) or [""],
            sublinear_tf=True,
            dtype=np.float32,
        )
        return vectorizer.fit_transform(texts)

    untrained = Model(*map(at_step_zero, model._members), device=model.device).encode
    return dict(zip(TITLES, [word_mean, whitened_sif, tfidf, untrained]))


def at_step_zero(bundle: Bundle) -> Bundle:
    """The encoder as training found it, with the whitening that was fitted to it then."""
    weights = {**bundle.weights, **initial_encoder(bundle.architecture, bundle.channels.seed)}
    weights.update(Whitening.named("untrained", weights).entries("thought"))
    if "word_vectors" in weights:  # the embedding was trained
        weights["embedding"] = weights["word_vectors"]
        weights.pop("extra/to_embedding", None)
        if "extra/to_word_vectors" in weights:
            weights["extra/to_embedding"] = weights["extra/to_word_vectors"]
    return replace(bundle, weights=weights)
