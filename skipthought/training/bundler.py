"""Fits the network's channels, joins them with the others in a bundle, and chooses their shares."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np

from skipthought.base.hub import is_on_hub
from skipthought.config.resolving import settings_of
from skipthought.config.schema import FILE_KEYS, Config
from skipthought.corpus.holdout import PassageCheck, read_passage_check
from skipthought.corpus.rare_words import stored_vocabulary
from skipthought.estimator.plan import Plan
from skipthought.evaluation.search_tasks import check_task, judge_ranking
from skipthought.model.member import Member
from skipthought.model.storage.bundle import RUN_ID, Bundle, Fitted
from skipthought.model.storage.manifest import Manifest
from skipthought.model.storage.run import Run
from skipthought.model.storage.saving import stored_run_ids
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
from skipthought.teachers import reading as teacher
from skipthought.teachers.channel import TeacherChannel
from skipthought.text.tokenizers import stored_form
from skipthought.text.vocab import SPECIAL_TOKENS, word_shares
from skipthought.training.preparation import Preparation
from skipthought.training.summary import summarize
from skipthought.version import VERSION
from skipthought.word_channel.channel import WordChannel

_EVEN_SHARE = 0.5
_SHARES = (_EVEN_SHARE, 0.6, 0.7, 0.8, 0.9, 0.95)
_THOUGHT_SHRINKAGE = 3.0
_SIF_SHRINKAGE = 0.2
_SAMPLE_TARGETS = 30_000


class Bundler:
    def __init__(self, preparation: Preparation, run: Run) -> None:
        self._preparation = preparation
        self._run = run
        self._config = preparation.config
        self.words = preparation.word_channel()
        self._constant: list[Fitted] = []  # what training does not change

    def with_network(self, plan: Plan, weights: Tensors, facts: dict[str, Any]) -> Bundle:
        if not self._constant:
            self._constant = [fit_sif(plan), fit_untrained(plan)]
            self._constant += [self.words] if self.words else []
        summary = summarize(plan.corpus, plan.config, self._preparation.coverage())
        parts = [fit_thought(plan, weights), *self._constant]
        facts = {**facts, "corpus": summary}
        bundle = self._bundle(parts, ThoughtChannel.name, plan.config, facts)
        return self._with_word_share(bundle)

    def without_network(self) -> Bundle:
        assert self.words
        summary = summarize(self._preparation.corpus, self._config)
        return self._bundle([self.words], WordChannel.name, self._config, {"corpus": summary})

    def _bundle(
        self, parts: list[Fitted], channel: str, config: Config, facts: dict[str, Any]
    ) -> Bundle:
        tokenizer, files = stored_form(self._preparation.corpus.tokenizer)
        entries = {}
        tensors = {}
        provenance = {"skipthought": VERSION}
        for earlier in stored_run_ids(self._run.model):
            provenance[RUN_ID] = earlier
        for part in parts:
            entries.update(part.entries)
            files.update(part.files)
            tensors.update(part.tensors)
            provenance.update(part.provenance)
        manifest = Manifest(
            **entries,
            channels={channel: 1.0},
            tokenizer=tokenizer,
            provenance={**provenance, **facts, "settings": _without_folders(settings_of(config))},
        )
        return Bundle(manifest, files, tensors)

    def _with_word_share(self, bundle: Bundle) -> Bundle:
        name = WordChannel.name if self.words else SifChannel.name
        share = self._config.model.word_share
        check = read_passage_check(self._preparation.corpus.folder)
        if share == "auto" and check:
            scores = _best_share(bundle, name, check)
            bundle.manifest.provenance["passage_check"] = scores
            share = scores["share"]
        share = _EVEN_SHARE if share == "auto" else float(share)
        shares = {ThoughtChannel.name: round(1 - share, 12), name: share}
        return bundle.changed(channels={name: share for name, share in shares.items() if share})


def with_teacher(bundle: Bundle, model: Bundle) -> Bundle:
    kept = teacher.kept(model)
    manifest = bundle.manifest
    shares = {name: share * (1 - teacher.SHARE) for name, share in manifest.channels.items()}
    return bundle.changed(
        kept.files,
        kept.tensors,
        **kept.entries,
        channels={**shares, TeacherChannel.name: teacher.SHARE},
        provenance={**manifest.provenance, **kept.provenance},
    )


def _best_share(bundle: Bundle, other: str, check: PassageCheck) -> dict[str, float]:
    """The other channel's share that does best on the check, and the score of each alone."""
    task = check_task(check)
    member = Member(bundle)
    cosines = []
    for name in (ThoughtChannel.name, other):
        queries = member.channel_vectors(name, task.queries)
        cosines.append(queries @ member.channel_vectors(name, task.documents).T)

    def score(share: float) -> float:
        joined = (1 - share) * cosines[0] + share * cosines[1]
        return round(judge_ranking(task, lambda queries: joined[queries]).main, 1)

    best = max(_SHARES, key=score)
    return {"share": best, "thought": score(0), "words": score(1), "both": score(best)}


def _without_folders(settings: dict[str, Any]) -> dict[str, Any]:
    """A bundle travels, so it names the files that it was made from but not where they were."""

    def name_of(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(name_of, value))
        return value if not value or is_on_hub(value) else Path(value).name

    return {key: name_of(value) if key in FILE_KEYS else value for key, value in settings.items()}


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
