"""Fits the thought channel to a network's weights, on a sample of the training text."""

from __future__ import annotations

import math

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.packing import pack_sentences
from skipthought.corpus.rare_words import stored_vocabulary
from skipthought.estimator.plan import Plan
from skipthought.modeling.architecture import Origin
from skipthought.modeling.channels.thought import (
    TARGET_VOCABULARY,
    UNTRAINED,
    VOCABULARY,
    ThoughtChannel,
)
from skipthought.modeling.channels.whitening import Whitening
from skipthought.modeling.network import Network
from skipthought.modeling.weights import Tensors, stored_source
from skipthought.training.channels import Fitted

_SHRINKAGE = 3.0
_SAMPLE_TARGETS = 30_000


def fit(plan: Plan, weights: Tensors) -> Fitted:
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
        return Whitening.fit(thoughts(plan.sample_sentences()), _SHRINKAGE, centre=True)
    train, _ = plan.teacher_targets.split()
    chosen = train[:: math.ceil(len(train) / _SAMPLE_TARGETS)]
    sentences = [plan.teacher_target_ids[number].tolist() for number in chosen]
    return Whitening.ridge(thoughts(sentences), plan.teacher_targets.vectors[chosen].astype("f4"))
