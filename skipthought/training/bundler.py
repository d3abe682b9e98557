"""Joins the fitted channels into a bundle, and chooses their shares."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from skipthought.apps.classify.fitting import ClassifierFitter
from skipthought.apps.classify.parts import TEACHER_PART
from skipthought.base.hub import is_on_hub
from skipthought.config.resolving import settings_of
from skipthought.config.schema import FILE_KEYS, Config
from skipthought.corpus.holdout import PassageCheck, read_passage_check
from skipthought.estimator.plan import Plan
from skipthought.evaluation.search_tasks import check_task, judge_ranking
from skipthought.model.member import Member
from skipthought.model.storage.bundle import RUN_ID, Bundle, Fitted
from skipthought.model.storage.manifest import Manifest
from skipthought.model.storage.run import Run
from skipthought.model.storage.saving import stored_run_ids
from skipthought.network.channels import SifChannel, ThoughtChannel
from skipthought.network.weights import Tensors
from skipthought.teachers import keeping as teacher
from skipthought.teachers.channel import TeacherChannel
from skipthought.text.tokenizers import stored_form
from skipthought.training.channels import fit_sif, fit_thought, fit_untrained
from skipthought.training.preparation import Preparation
from skipthought.training.summary import summarize
from skipthought.version import VERSION
from skipthought.word_channel.channel import WordChannel

_EVEN_SHARE = 0.5
_SHARES = (_EVEN_SHARE, 0.6, 0.7, 0.8, 0.9, 0.95)


class Bundler:
    def __init__(self, preparation: Preparation, run: Run) -> None:
        self._preparation = preparation
        self._run = run
        self._config = preparation.config
        self.words = preparation.word_channel()
        self._constant: list[Fitted] = []  # what training does not change
        self.classifier = None
        labelled = preparation.labelled()
        if labelled:
            keep = self._config.teacher.keep
            is_asked = self._config.teacher.model and (keep or labelled.pool)
            teacher_vectors = preparation.teacher_vectors if is_asked else None
            words = self._words_alone() if self.words else None
            self.classifier = ClassifierFitter(words, labelled, run, teacher_vectors, keep)

    def without_network(self) -> Bundle:
        return self._finished(self._words_alone())

    def with_network(
        self, plan: Plan, weights: Tensors, facts: dict[str, Any], is_best: bool
    ) -> Bundle:
        if not self._constant:
            self._constant = [fit_sif(plan), fit_untrained(plan)]
            self._constant += [self.words] if self.words else []
        summary = summarize(plan.corpus, plan.config, self._preparation.coverage())
        parts = [fit_thought(plan, weights), *self._constant]
        facts = {**facts, "corpus": summary}
        bundle = self._bundle(parts, ThoughtChannel.name, plan.config, facts)
        return self._finished(self._with_word_share(bundle), is_best)

    def _words_alone(self) -> Bundle:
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

    def _finished(self, bundle: Bundle, is_best: bool = True) -> Bundle:
        """With its classifier and its teacher, if it has them."""
        if not self.classifier:
            return self._with_teacher(bundle) if self._config.teacher.keep is True else bundle
        fitted = self.classifier.fit(bundle, is_best)
        if TEACHER_PART in fitted.entries["classifier"]["parts"]:
            bundle = self._with_teacher(bundle)
        provenance = {**bundle.manifest.provenance, **fitted.provenance}
        return bundle.changed(fitted.files, fitted.tensors, **fitted.entries, provenance=provenance)

    def _with_teacher(self, bundle: Bundle) -> Bundle:
        kept = teacher.fit(self._preparation.teacher())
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
