"""Makes a bundle of the network's weights, with channels fitted on a sample of training text."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.packing import ended
from skipthought.config.parsing import flatten
from skipthought.config.schema import FILE_KEYS
from skipthought.corpus.batches import training_batch
from skipthought.files.hub import is_on_hub
from skipthought.modeling.architecture import Origin
from skipthought.modeling.channels.averaged_words import AveragedWordsChannel
from skipthought.modeling.channels.thought import ThoughtChannel, UntrainedThoughtChannel
from skipthought.modeling.network import WORD_VECTORS, Network
from skipthought.modeling.weights import Tensors, stored
from skipthought.storage.bundle import Bundle
from skipthought.storage.manifest import TARGET_VOCABULARY, VOCABULARY, Manifest
from skipthought.text.tokenizers import stored_form
from skipthought.training.plan import Plan
from skipthought.training.summary import summarize
from skipthought.version import VERSION

SAMPLE_SENTENCES = 6000


class Bundler:
    def __init__(self, plan: Plan) -> None:
        self._plan, corpus, size = plan, plan.corpus, len(plan.corpus.train)
        rows, _ = corpus.train.locate(training_batch(size, min(size, SAMPLE_SENTENCES), 0, 0))
        sentences = corpus.sentences.each(rows, plan.config.data.max_length)
        self._sample = [ids.tolist() for ids in sentences]
        self._constant: Tensors = {}

    def bundle(self, weights: Tensors, evaluation: dict[str, Any], runtime: str) -> Bundle:
        config, corpus = self._plan.config, self._plan.corpus
        self._constant = self._constant or self._fit_constant()
        tokenizer, files = stored_form(corpus.tokenizer)
        files[VOCABULARY] = corpus.vocabulary.tokens
        if corpus.targets:
            files[TARGET_VOCABULARY] = corpus.targets.vocabulary.tokens
        shares = {"thought": 1 - config.model.word_share, "words": config.model.word_share}
        manifest = Manifest(
            architecture=self._plan.architecture,
            origin=Origin(seed=config.seed, embedding_was_trained=config.embedding.trainable),
            channels={name: share for name, share in shares.items() if share},
            tokenizer=tokenizer,
            provenance={
                "skipthought": VERSION,
                "runtime": runtime,
                **evaluation,
                "corpus": summarize(self._plan.prepared, config),
                "settings": _without_folders(flatten(config.model_dump())),
            },
        )
        fitted = ThoughtChannel.fit(self._thoughts(weights))
        return Bundle(manifest, files, {**weights, **self._constant, **fitted})

    def _fit_constant(self) -> Tensors:
        """What training does not change."""
        plan, embedding = self._plan, self._plan.prepared.embedding
        return {
            **AveragedWordsChannel.fit(embedding, plan.corpus.counts, self._sample),
            # Stored, so that the untrained control needs none of the user's text.
            **UntrainedThoughtChannel.fit(self._thoughts(plan.first_weights())),
            **({WORD_VECTORS: embedding} if plan.config.embedding.trainable else {}),
        }

    def _thoughts(self, weights: Tensors) -> np.ndarray:
        network = Network(self._plan.architecture, stored(weights))
        return network.encode(ArrayOps(), ended(self._sample)).thought


def _without_folders(settings: dict[str, Any]) -> dict[str, Any]:
    """A bundle travels, so it names the files that it was made from but not where they were."""

    def name_of(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(name_of, value))
        return value if not value or is_on_hub(value) else Path(value).name

    return {key: name_of(value) if key in FILE_KEYS else value for key, value in settings.items()}
