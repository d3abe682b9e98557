"""Fits the SIF channel, from the words' counts and a sample of the training sentences."""

from __future__ import annotations

import numpy as np

from skipthought.estimator.plan import Plan
from skipthought.modeling.channels.sif import WORD_WEIGHTS, SifChannel
from skipthought.modeling.channels.whitening import Whitening
from skipthought.modeling.network import EMBEDDING, WORD_VECTORS
from skipthought.text.vocab import SPECIAL_TOKENS, word_shares
from skipthought.training.channels import Fitted

_SIF_CONSTANT = 0.01
_SHRINKAGE = 0.2


def fit(plan: Plan) -> Fitted:
    embedding = plan.embeddings[EMBEDDING]
    shares = word_shares(plan.corpus.counts)
    weights = (_SIF_CONSTANT / (_SIF_CONSTANT + shares)).astype(np.float32)
    weights[: len(SPECIAL_TOKENS)] = 0
    distinct = (sorted(set(sentence)) for sentence in plan.sample_sentences())
    means = np.stack([weights[ids] @ embedding[ids] / max(1, len(ids)) for ids in distinct])
    whitening = Whitening.fit(means, _SHRINKAGE, centre=False)
    tensors = {WORD_WEIGHTS: weights, **whitening.tensors(SifChannel.name)}
    if plan.config.embedding.trainable:
        tensors[WORD_VECTORS] = embedding
    return Fitted(tensors)
