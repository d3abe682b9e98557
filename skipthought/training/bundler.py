"""Makes bundles of what has been trained, with channels fitted on a sample of the training text."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.packing import ended
from skipthought.config.parsing import flatten
from skipthought.config.schema import FILE_KEYS, Config
from skipthought.corpus.batches import training_batch
from skipthought.corpus.passages import read_passage_check
from skipthought.corpus.store import Corpus
from skipthought.files.hub import is_on_hub
from skipthought.modeling.architecture import Origin
from skipthought.modeling.channels.averaged_words import AveragedWordsChannel
from skipthought.modeling.channels.thought import ThoughtChannel, UntrainedThoughtChannel
from skipthought.modeling.network import WORD_VECTORS, Network
from skipthought.modeling.weights import Tensors, stored
from skipthought.storage.bundle import Bundle
from skipthought.storage.manifest import TARGET_VOCABULARY, TERMS, VOCABULARY, Manifest
from skipthought.text.tokenizers import stored_form
from skipthought.training.plan import Plan
from skipthought.training.summary import summarize
from skipthought.training.teaching.keeping import with_teacher
from skipthought.training.word_channel.fitting import WordChannel
from skipthought.training.word_share import EVEN_SHARE, best_word_share
from skipthought.version import VERSION

SAMPLE_SENTENCES, SAMPLE_LESSONS = 6000, 30_000


def word_channel_bundle(
    words: WordChannel, corpus: Corpus, config: Config, kept: Bundle | None
) -> Bundle:
    """A model with no network. `kept` is a teacher to hold beside the word channel."""
    tokenizer, files = stored_form(corpus.tokenizer)
    provenance = _provenance(config, summarize(corpus, config), **words.provenance)
    manifest = Manifest(
        terms=words.shape, channels={"terms": 1.0}, tokenizer=tokenizer, provenance=provenance
    )
    return with_teacher(Bundle(manifest, {**files, TERMS: words.terms}, words.tensors), kept)


class Bundler:
    def __init__(self, plan: Plan, words: WordChannel | None, kept: Bundle | None = None) -> None:
        self._plan, self._words, self._kept = plan, words, kept
        corpus, size = plan.corpus, len(plan.corpus.train)
        rows, _ = corpus.train.locate(training_batch(size, min(size, SAMPLE_SENTENCES), 0, 0))
        sentences = corpus.sentences.each(rows, plan.config.data.max_length)
        self._sample = [ids.tolist() for ids in sentences]
        self._constant: Tensors = {}
        # What the thought channel is fitted on.
        self._fitted_on, self._targets = self._sample, None
        if plan.architecture.projection:
            taught = plan.lessons.split()[0]
            chosen = taught[:: -(-len(taught) // SAMPLE_LESSONS)]
            self._fitted_on = [plan.lesson_ids[number].tolist() for number in chosen]
            self._targets = plan.lessons.vectors[chosen].astype(np.float32)

    def bundle(self, weights: Tensors, evaluation: dict[str, Any], runtime: str) -> Bundle:
        config, corpus, words = self._plan.config, self._plan.corpus, self._words
        self._constant = self._constant or self._fit_constant()
        tokenizer, files = stored_form(corpus.tokenizer)
        files[VOCABULARY] = corpus.vocabulary.tokens
        if corpus.targets:
            files[TARGET_VOCABULARY] = corpus.targets.vocabulary.tokens
        facts: dict[str, Any] = {"runtime": runtime, **evaluation}
        if self._plan.prepared.lessons:
            facts["teacher"] = self._plan.lessons.teacher
        if words:
            files[TERMS] = words.terms
            facts.update(words.provenance)
        manifest = Manifest(
            architecture=self._plan.architecture,
            origin=Origin(seed=config.seed, embedding_was_trained=config.embedding.trainable),
            terms=words.shape if words else None,
            channels={"thought": 1.0},
            tokenizer=tokenizer,
            provenance=_provenance(config, summarize(corpus, config, self._plan.prepared), **facts),
        )
        fitted = ThoughtChannel.fit(self._thoughts(weights), self._targets)
        bundle = Bundle(manifest, files, {**weights, **self._constant, **fitted})
        return with_teacher(self._with_shares(bundle), self._kept)

    def _with_shares(self, bundle: Bundle) -> Bundle:
        name, provenance = "terms" if self._words else "words", bundle.manifest.provenance
        share, check = (
            self._plan.config.model.word_share,
            read_passage_check(self._plan.corpus.folder),
        )
        if share == "auto" and check:
            share, provenance["passage_check"] = best_word_share(bundle, name, check)
        share = EVEN_SHARE if share == "auto" else float(share)
        shares = {"thought": round(1 - share, 12), name: share}
        return bundle.changed(channels={name: share for name, share in shares.items() if share})

    def _fit_constant(self) -> Tensors:
        """What training does not change."""
        plan, embedding = self._plan, self._plan.prepared.embedding
        return {
            **AveragedWordsChannel.fit(embedding, plan.corpus.counts, self._sample),
            # Stored, so that the untrained control needs none of the user's text.
            **UntrainedThoughtChannel.fit(self._thoughts(plan.untrained_weights()), self._targets),
            **(self._words.tensors if self._words else {}),
            **({WORD_VECTORS: embedding} if plan.config.embedding.trainable else {}),
        }

    def _thoughts(self, weights: Tensors) -> np.ndarray:
        network = Network(self._plan.architecture, stored(weights))
        return network.encode(ArrayOps(), ended(self._fitted_on)).thought


def _provenance(config: Config, corpus: dict[str, Any], **facts: Any) -> dict[str, Any]:
    settings = _without_folders(flatten(config.model_dump()))
    return {"skipthought": VERSION, **facts, "corpus": corpus, "settings": settings}


def _without_folders(settings: dict[str, Any]) -> dict[str, Any]:
    """A bundle travels, so it names the files that it was made from but not where they were."""

    def name_of(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(name_of, value))
        return value if not value or is_on_hub(value) else Path(value).name

    return {key: name_of(value) if key in FILE_KEYS else value for key, value in settings.items()}
