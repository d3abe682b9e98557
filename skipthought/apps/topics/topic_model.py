"""From distinct texts to their topics, and to a classifier of those topics."""

from __future__ import annotations

import re
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from skipthought.apps.classify.features import teacher_vectors
from skipthought.apps.classify.fitting import ClassifierFitter
from skipthought.apps.classify.labelled import NO_ROWS, Labelled, Rows
from skipthought.apps.topics.boilerplate import without_boilerplate, without_markup
from skipthought.apps.topics.clustering import (
    Clusters,
    Words,
    broader_groups,
    find_clusters,
    has_real_clusters,
)
from skipthought.apps.topics.naming import Namer, typical_rows
from skipthought.apps.topics.outliers import find_outliers
from skipthought.base.console import counted, log
from skipthought.base.threads import one_blas_thread
from skipthought.model.layout import join_channels
from skipthought.model.member import Member
from skipthought.model.runtime import Runtime
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.run import Run
from skipthought.network.arrays.ops import ArrayOps
from skipthought.text.repeats import wording
from skipthought.training.bundler import Bundler, with_teacher
from skipthought.training.preparation import Preparation
from skipthought.training.settings import locked_with_config
from skipthought.training.trainer import Trainer
from skipthought.word_channel.channel import WordChannel
from skipthought.word_channel.fitting import open_word_channel, train_word_channel

LEAST_TEXTS = 20
_CHARACTERS = 10_000_000  # that are read in all, though at least the next number of each text
_LEAST_CHARACTERS = 1000
_SETTINGS = {"embedding.size": 256, "train.max_steps": 200}
_TEACHERS_SHARE = 0.7  # of a cosine


class TopicModel(NamedTuple):
    """`rows` are the places, among the texts, of those in `clusters`."""

    labels: np.ndarray  # [texts]
    is_outlier: np.ndarray  # [texts]
    rows: np.ndarray
    clusters: Clusters
    words: list[list[str]]  # this and the next three have an item for each topic
    names: list[str]
    groups: list[str]
    examples: list[list[int]]  # places among the texts
    are_real: bool
    bundle: Bundle


def fit_topic_model(
    texts: Sequence[str],
    copies: np.ndarray,
    count: int | None,
    stop_words: Sequence[str],
    model: Runtime | None,
    overrides: Mapping[str, Any],
) -> TopicModel:
    """`copies` counts each text's rows. `overrides` are settings of the model that is trained."""
    limit = max(_LEAST_CHARACTERS, _CHARACTERS // len(texts))
    plain = list(map(without_markup, texts))
    cleaned = without_boilerplate(plain, limit)
    rows, originals = _distinct(cleaned)
    if len(rows) < max(LEAST_TEXTS, count or 0):  # then what they share is all that they say
        cleaned = [text[:limit] for text in plain]
        rows = originals = np.arange(len(texts))
    prose = [cleaned[row] for row in rows]
    overrides = {**_SETTINGS, **overrides, "data.corpus": iter(prose)}
    with TemporaryDirectory() as folder:
        run = Run(Path(folder) / "run")
        with locked_with_config("search", overrides, run) as config:
            preparation = Trainer(run, config).preparation
            bundle = Bundler(preparation, run).without_network()
            vectors = model.encode(prose) if model else _word_vectors(bundle, prose)
            teacher = partial(teacher_vectors, preparation) if config.teacher.model else None
            if teacher:
                bundle = with_teacher(bundle, preparation.teacher())
                shares = [1 - _TEACHERS_SHARE, _TEACHERS_SHARE]
                vectors = join_channels(ArrayOps(), [vectors, teacher(prose)], shares)
            elif not model:  # the chance in one word channel moves many borders
                second = _with_another_seed(bundle, preparation, Path(folder))
                vectors = np.hstack([vectors, _word_vectors(second, prose)])

            log.info(f"Clustering {counted(len(prose), 'different text')}")
            words = Words.of(prose)
            # The result would otherwise depend on the number of cores. And threads that run
            # k-means side by side may leave its filter of warnings in place.
            with one_blas_thread(), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                clusters = find_clusters(vectors, words, count, config.seed)
                are_real = has_real_clusters(words, config.seed)
            labels = clusters.labels[originals]
            is_outlier, lacks_a_subject = find_outliers(plain, labels, copies)
            inliers = np.flatnonzero(~is_outlier)
            kept, firsts = np.unique(originals[inliers], return_index=True)
            rows = inliers[firsts]
            clusters = Clusters(*(each[kept] for each in clusters))
            namer = Namer([prose[at] for at in kept], stop_words)
            names, telling = namer.describe(clusters.labels, lacks_a_subject)

            log.info(f"Training a classifier of the {len(names)} topics")
            starts = [texts[row][: 2 * limit] for row in inliers]
            examples = Rows(starts, labels[inliers].tolist(), [""] * len(starts))
            labelled = Labelled(names, examples, NO_ROWS, 0).split()
            bundle = ClassifierFitter(bundle, labelled, run, teacher, True).fit(bundle)
    groups = np.where(lacks_a_subject, -1, broader_groups(clusters))  # or they would swell one
    numbers, groups = np.unique(groups, return_inverse=True)
    group_names, _ = namer.describe(groups[clusters.labels], numbers < 0)
    return TopicModel(
        labels,
        is_outlier,
        rows,
        clusters,
        telling,
        names,
        [group_names[group] for group in groups],
        [rows[each].tolist() for each in typical_rows(clusters, words.whole[kept])],
        are_real,
        bundle,
    )


def _word_vectors(bundle: Bundle, texts: Sequence[str]) -> np.ndarray:
    return Member(bundle).channel_vectors(WordChannel.name, texts)


def _with_another_seed(bundle: Bundle, preparation: Preparation, folder: Path) -> Bundle:
    config = preparation.config.model_copy(update={"seed": preparation.config.seed + 2**32})
    train_word_channel(folder, preparation.corpus, config, None, None, None)
    fitted = open_word_channel(folder)
    return bundle.changed(fitted.files, fitted.tensors, **fitted.entries)


def _distinct(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set that is the same but for its numbers; and each text's set."""
    sets: dict[tuple[str, ...], int] = {}
    keys = (wording(re.sub(r"\d+", " ", text)) for text in texts)
    originals = np.array([sets.setdefault(key, len(sets)) for key in keys])
    return np.unique(originals, return_index=True)[1], originals
