"""Fits the thought channel and the SIF channel, on a sample of the training text."""

from __future__ import annotations

import math

import numpy as np

from skipthought.corpus.rare_words import stored_vocabulary
from skipthought.estimator.plan import Plan
from skipthought.model.storage.bundle import Fitted
from skipthought.network.architecture import Origin
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.arrays.packing import pack_sentences
from skipthought.network.channels import (
    TARGET_VOCABULARY,
    UNTRAINED,
    VOCABULARY,
    WORD_WEIGHTS,
    SifChannel,
    ThoughtChannel,
    Whitening,
)
from skipthought.network.network import EMBEDDING, WORD_VECTORS, Network
from skipthought.network.weights import Tensors, stored_source
from skipthought.text.vocab import SPECIAL_TOKENS, word_shares

_THOUGHT_SHRINKAGE = 3.0
_SIF_SHRINKAGE = 0.2
_SAMPLE_TARGETS = 30_000


def fit_thought(plan: Plan, weights: Tensors) -> Fitted:
    config = plan.config
    origin = Origin(seed=config.seed, embedding_was_trained=config.embedding.trainable)
    return Fitted(
        {**weights, **_whitening(plan, weights).tensors(ThoughtChannel.name)},
        {"architecture": plan.architecture, "origin": origin},
        {},
        {"teacher": plan.teacher_targets.teacher} if plan.teacher_targets else {},
    )


def fit_untrained(plan: Plan) -> Fitted:
    """The vocabularies, and the untrained control's whitening, so that it needs no corpus later."""
    corpus = plan.corpus
    files = {VOCABULARY: stored_vocabulary(corpus)}
    if corpus.targets:
        files[TARGET_VOCABULARY] = stored_vocabulary(corpus.targets)
    return Fitted(_whitening(plan, plan.untrained_weights()).tensors(UNTRAINED), {}, files)


def _whitening(plan: Plan, weights: Tensors) -> Whitening:
    def thoughts(sentences: list[list[int]]) -> np.ndarray:
        network = Network(plan.architecture, stored_source(weights))
        return network.encode(ArrayOps(), pack_sentences(sentences)).thought

    if not plan.architecture.projection or not plan.teacher_targets:
        return Whitening.fit(thoughts(plan.sample_sentences()), _THOUGHT_SHRINKAGE, centre=True)
    train, _ = plan.teacher_targets.split()
    chosen = train[:: math.ceil(len(train) / _SAMPLE_TARGETS)]
    sentences = [plan.teacher_target_ids[number].tolist() for number in chosen]
    return Whitening.ridge(thoughts(sentences), plan.teacher_targets.vectors[chosen].astype("f4"))


_SIF_CONSTANT = 0.01


def fit_sif(plan: Plan) -> Fitted:
    embedding = plan.embeddings[EMBEDDING]
    shares = word_shares(plan.corpus.counts)
    weights = (_SIF_CONSTANT / (_SIF_CONSTANT + shares)).astype(np.float32)
    weights[: len(SPECIAL_TOKENS)] = 0
    distinct = (sorted(set(sentence)) for sentence in plan.sample_sentences())
    means = np.stack([weights[ids] @ embedding[ids] / max(1, len(ids)) for ids in distinct])
    whitening = Whitening.fit(means, _SIF_SHRINKAGE, centre=False)
    tensors = {WORD_WEIGHTS: weights, **whitening.tensors(SifChannel.name)}
    if plan.config.embedding.trainable:
        tensors[WORD_VECTORS] = embedding
    return Fitted(tensors)
