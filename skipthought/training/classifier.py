"""Fits a classifier's linear parts on the labelled rows, and calibrates the sum of its parts."""

from __future__ import annotations

from typing import Iterable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix, vstack
from scipy.special import log_softmax

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.texts import ArrayTexts
from skipthought.corpus.labelled import Labelled
from skipthought.evaluation.probes import fit_weights
from skipthought.files.reading import in_text_chunks
from skipthought.member import CHUNK_CHARACTERS, CHUNK_SENTENCES, Member
from skipthought.modeling.channels.word import SATURATION, TERM_WEIGHTS
from skipthought.modeling.classifier import (
    BLOCK_PARTS,
    NETWORK,
    TERM_FACTORS,
    TERM_LOGITS,
    TERM_PART,
    WORD_PAIRS,
    ClassifierShape,
)
from skipthought.storage.bundle import Bundle
from skipthought.system.threads import one_blas_thread
from skipthought.text.bm25 import idf
from skipthought.text.lexicon import Lexicon
from skipthought.text.terms import PIECE_WEIGHT, term_weight
from skipthought.text.word_pairs import common_pairs
from skipthought.training.channels import Fitted

_LEAST_SCALE = 0.01
_PRIOR_STRENGTH = 0.5  # pulls the scales together, which matters only if few rows are held out


def linear_parts(bundle: Bundle, labelled: Labelled) -> Fitted:
    """A logistic regression on the terms, and one on each block that has a teacher's knowledge."""
    (texts, labels), count, manifest = labelled.train, len(labelled.names), bundle.manifest
    with one_blas_thread():  # the result would otherwise depend on the number of cores
        fitted = _term_part(bundle, labelled) if manifest.terms else Fitted({}, {"parts": []})
        has = {
            "distilled": manifest.terms and manifest.terms.taught_size,
            "teacher": manifest.teacher,
        }
        for part in filter(has.get, BLOCK_PARTS):
            weights, bias = fit_weights(_block(bundle, BLOCK_PARTS[part], texts), labels, count)
            fitted.tensors[f"classifier/{part}/weights"] = weights
            fitted.tensors[f"classifier/{part}/bias"] = bias
            fitted.entries["parts"].append(part)
    return fitted


def with_classifier(bundle: Bundle, linear: Fitted, labelled: Labelled) -> Bundle:
    parts, network = list(linear.entries["parts"]), bundle.manifest.architecture
    if network and network.labels:
        parts.insert(0, NETWORK)

    def with_scales(scales: Iterable[float]) -> Bundle:
        entry = {**linear.entries, "labels": labelled.names, "parts": dict(zip(parts, scales))}
        return bundle.changed(linear.files, linear.tensors, classifier=ClassifierShape(**entry))

    logits = Member(with_scales([1.0] * len(parts))).part_logits(labelled.dev.texts)
    return with_scales(calibrated_scales(np.stack(list(logits.values())), labelled.dev.labels))


def calibrated_scales(logits: np.ndarray, labels: Sequence[int]) -> list[float]:
    """Temperature scaling (Guo et al. 2017), with a scale for each of [parts, rows, labels]."""
    parts, rows, count = logits.shape
    # As in Platt's scaling, the targets allow that the next row may be the first mistake.
    doubt, usual = 1 / (rows + 2), parts**-0.5
    targets = (1 - doubt) * np.eye(count)[labels] + doubt / count

    def loss_and_gradient(scales: np.ndarray) -> tuple[float, np.ndarray]:
        log_probs = log_softmax(np.einsum("p,prl->rl", scales, logits), axis=1)
        loss = -np.sum(targets * log_probs) + _PRIOR_STRENGTH * np.sum((scales - usual) ** 2)
        gradient = np.einsum("rl,prl->p", np.exp(log_probs) - targets, logits)
        return loss, gradient + 2 * _PRIOR_STRENGTH * (scales - usual)

    bounds = [(_LEAST_SCALE, None)] * parts
    return minimize(loss_and_gradient, [usual] * parts, jac=True, bounds=bounds).x.round(4).tolist()


def _term_part(bundle: Bundle, labelled: Labelled) -> Fitted:
    (texts, labels), terms = labelled.train, bundle.lexicon.terms
    assert terms
    pairs = common_pairs(map(bundle.lexicon.mended, texts))
    files = {WORD_PAIRS: list(pairs)} if pairs else {}
    # The root of the idf, because a common word such as "who" or "not" can decide a label.
    kinds = [*map(term_weight, terms.known), *[PIECE_WEIGHT] * terms.spare_rows]
    squares = [bundle.tensors[TERM_WEIGHTS] * kinds, idf(len(texts), np.array([*pairs.values()]))]
    factors = np.sqrt(np.concatenate(squares)).astype(np.float32)
    features = _term_features(bundle.changed(files).lexicon, texts, factors)
    used = np.unique(features.indices)
    weights, bias = fit_weights(features[:, used], labels, len(labelled.names))
    step = max(float(np.abs(weights).max(initial=0)), 1e-9) / 127
    whole = np.zeros((len(factors), len(bias)), np.int8)
    whole[used] = np.round(weights / step)
    return Fitted(
        {TERM_LOGITS: whole, TERM_FACTORS: factors, "classifier/terms/bias": bias},
        {"parts": [TERM_PART], "term_step": step, "word_pairs": len(pairs)},
        files,
    )


def _term_features(lexicon: Lexicon, texts: Sequence[str], factors: np.ndarray) -> csr_matrix:
    parts = []
    for chunk in in_text_chunks(texts, CHUNK_SENTENCES, CHUNK_CHARACTERS):
        bag = ArrayTexts(lexicon, chunk).terms_and_pairs
        shares = bag.shares(factors, SATURATION, unit=True).astype(np.float32)
        ends = np.append(0, bag.sizes.cumsum())
        parts.append(csr_matrix((shares, bag.ids, ends), (len(chunk), len(factors))))
    return vstack(parts, "csr")


def _block(bundle: Bundle, name: str, texts: Sequence[str]) -> np.ndarray:
    channel = Member(bundle).channel(name)
    chunks = in_text_chunks(texts, CHUNK_SENTENCES, CHUNK_CHARACTERS)
    return np.vstack(
        [channel.vectors(ArrayOps(), ArrayTexts(bundle.lexicon, each)) for each in chunks]
    )
