"""Makes a bundle of the network's weights, with channels fitted on a sample of training text."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from skipthought.architecture import Weights, initial_encoder, word_shares
from skipthought.bundle.contents import Bundle
from skipthought.bundle.manifest import Channels
from skipthought.config.parsing import flatten
from skipthought.config.schema import CORPORA
from skipthought.corpus.batches import training_batch
from skipthought.inference.channels import Whitening, sif_vectors
from skipthought.inference.encoder import thought_vectors
from skipthought.text.tokens import Tokenizer
from skipthought.text.vocab import SPECIAL_TOKENS
from skipthought.training.plan import Plan
from skipthought.training.preparation import Prepared
from skipthought.training.summary import summarize
from skipthought.version import VERSION

SAMPLE_SENTENCES = 6000
_SIF_CONSTANT = 0.01
_WORDS_SHRINKAGE = 0.2
_THOUGHT_SHRINKAGE = 3.0


class Bundler:
    def __init__(self, plan: Plan, prepared: Prepared) -> None:
        self._config, self._architecture, self._prepared = plan.config, plan.architecture, prepared
        corpus = prepared.corpus
        size = len(corpus.train)
        rows, _ = corpus.train.locate(training_batch(size, min(size, SAMPLE_SENTENCES), 0, 0))
        self._sample = [
            ids.tolist() for ids in corpus.sentences.each(rows, plan.config.data.max_length)
        ]
        self._constant: Weights = {}

    def bundle(self, weights: Weights, evaluation: dict[str, Any], runtime: str) -> Bundle:
        config = self._config
        self._constant = self._constant or self._fit_constant()
        settings = flatten(config.model_dump())
        # A bundle travels, so it names the files but not where they were.
        for key, value in settings.items():
            if value and key.startswith((*CORPORA, "embedding.init")):
                is_list = isinstance(value, list)
                settings[key] = [Path(path).name for path in value] if is_list else Path(value).name
        targets = self._prepared.corpus.targets
        return Bundle(
            self._architecture,
            Channels(
                word_share=config.model.word_share,
                embedding_was_trained=config.embedding.trainable,
                seed=config.seed,
            ),
            Tokenizer(config.data.tokenizer, config.data.lowercase),
            self._prepared.corpus.vocabulary,
            {**weights, **self._constant, **self._fit_thought(weights).entries("thought")},
            provenance={
                "skipthought": VERSION,
                "runtime": runtime,
                **evaluation,
                "corpus": summarize(self._prepared, config),
                "settings": settings,
            },
            target_vocabulary=targets.vocabulary if targets else None,
        )

    def _fit_constant(self) -> Weights:
        """What training does not change."""
        embedding = self._prepared.embedding
        word_weights = _SIF_CONSTANT / (_SIF_CONSTANT + word_shares(self._prepared.corpus.counts))
        word_weights[: len(SPECIAL_TOKENS)] = 0
        fitted = {"word_weights": word_weights.astype(np.float32)}
        words = sif_vectors({"embedding": embedding, **fitted}, self._sample)
        fitted.update(Whitening.fit(words, _WORDS_SHRINKAGE, centre=False).entries("words"))
        # For the step-0 control. Stored, so that a bundle needs none of the user's text.
        untrained = {
            "embedding": embedding,
            **initial_encoder(self._architecture, self._config.seed),
        }
        fitted.update(self._fit_thought(untrained).entries("untrained"))
        if self._config.embedding.trainable:
            fitted["word_vectors"] = embedding
        return fitted

    def _fit_thought(self, weights: Weights) -> Whitening:
        thoughts = thought_vectors(self._architecture, weights, self._sample)
        return Whitening.fit(thoughts, _THOUGHT_SHRINKAGE, centre=True)
