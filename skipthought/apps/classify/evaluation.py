"""Scores a classifier on labelled texts: beside other classifiers, and by where it goes wrong."""

from __future__ import annotations

import itertools
from functools import partial
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np
from scipy.stats import binomtest

from skipthought.apps.classify.answer_tables import as_reviewed
from skipthought.apps.classify.baselines import tfidf_features, tuned_decisions, vector_features
from skipthought.apps.classify.calibration import calibrated_scales, cross_fitted, scaled_sum
from skipthought.apps.classify.classifier import Classifier
from skipthought.apps.classify.features import Logits
from skipthought.apps.classify.heads import Head, SeveralLabels, f1_scores
from skipthought.apps.classify.labelled import Fold, Labelled
from skipthought.apps.classify.mistakes import (
    accuracy_by_share,
    calibration_error,
    class_scores,
    confusions,
    doubtful_rows,
)
from skipthought.apps.classify.parts import NETWORK
from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.documents.document import Document, NotATable, field_key
from skipthought.documents.labels import (
    check_distinct_numbers,
    check_not_flags,
    joined_label,
    label_key,
)
from skipthought.evaluation.metrics import Outcome, resampled, share_right
from skipthought.evaluation.sentence_tasks import LEAST_FOR_FOLDS, folds_of
from skipthought.evaluation.tables import by_layout, by_names, only_label, read_rows
from skipthought.evaluation.tasks import MODEL, ComparedModels, Sample, Scored, labelled_sample
from skipthought.model.runtime import Runtime
from skipthought.network.arrays.ops import ArrayOps
from skipthought.text.repeats import wording

HELD_OUT = "HeldOutRows"
_DOUBTFUL = 10
_PRECISIONS = (80, 90, 95, 99)  # whose thresholds are shown
_LEAST_LIKELY = 0.1
_POOL_SAMPLE = 1000


class ClassifierTask(NamedTuple):
    """Texts with the labels that the model itself gives."""

    name: str
    texts: list[str]
    gold: np.ndarray  # [texts, names] of bools
    names: list[str]  # the model's labels, and then any others that the texts have
    labelled: Labelled | None  # the run's rows, which the other classifiers learn from
    out_of_fold: Logits = {}  # if the model learnt the texts
    scores_answers: bool = True  # and not vectors
    report_template: str = "apps/classify/report.html"

    def score(self, compared: ComparedModels) -> Scored:
        classifier = Classifier(compared.runtime)
        head = classifier.head
        logits = self.out_of_fold or classifier.part_logits(self.texts)
        probabilities = self.probabilities(classifier, logits)
        decided: dict[str, np.ndarray | None] = {MODEL: head.chosen(probabilities)}
        linear = [part for part in classifier.shape.parts if part != NETWORK]
        if compared.has_controls:
            decided["tfidf"] = self._baseline(tfidf_features, head)
        if compared.has_controls and linear and NETWORK in classifier.shape.parts:
            decided["word_channel"] = head.chosen(self.probabilities(classifier, logits, linear))
        for name, other in compared.others.items():
            rival = Classifier(other) if other.has_classifier else None
            if rival and rival.labels == classifier.labels:
                decided[name] = rival.head.chosen(rival.probabilities(self.texts))
                continue
            decided[name] = self._baseline(partial(vector_features, compared.encoders[name]), head)
            if decided[name] is None:
                raise UserError(
                    f"{self.name} has too few rows for {name} to learn its labels from."
                )
        decisions = {
            name: np.pad(found, [(0, 0), (0, len(self.names) - found.shape[1])])
            for name, found in decided.items()
            if found is not None
        }
        outcomes = {name: _outcome(self.gold, found, head) for name, found in decisions.items()}
        details, error = self._details(probabilities, decisions[MODEL], head)
        outcomes[MODEL].scores["ece"] = error
        pile = self.pile_scores(classifier, probabilities) if self.name == HELD_OUT else None
        if pile:
            details["pile"] = pile
            details["interval"] = pile["interval"] or details["interval"]
            if pile["more_rows"]:  # that table would not hold on the pile
                details.pop("answered", None)
        return Scored(outcomes, {"examples": len(self.gold)}, classification=details)

    def probabilities(
        self, classifier: Classifier, logits: Logits | None = None, parts: Sequence[str] = ()
    ) -> np.ndarray:
        """With `parts`, by those alone, at the scales that they would have by themselves."""
        logits = logits or self.out_of_fold or classifier.part_logits(self.texts)
        head = classifier.head
        scales = {part: classifier.shape.parts[part] for part in parts or classifier.shape.parts}
        if self.name == HELD_OUT:  # the model's own scales were fitted on these very rows
            joined = cross_fitted({part: logits[part] for part in scales}, self.gold, head)
            return classifier.parts.probabilities(ArrayOps(), joined)
        run = classifier.runtime.run
        stored = run.out_of_fold_logits() if parts and run else {}
        if self.labelled and stored.keys() >= scales.keys():
            targets = head.targets(self.labelled.scored.labels)
            scales = calibrated_scales({part: stored[part] for part in parts}, targets, head)
        return classifier.parts.probabilities(ArrayOps(), scaled_sum(logits, scales))

    def pile_scores(
        self, classifier: Classifier, probabilities: np.ndarray
    ) -> dict[str, Any] | None:
        """What the random rows show of the pile. While they are too few, it claims nothing."""
        labelled = self.labelled
        if not labelled or not (labelled.sampled or labelled.more_rows):  # an earlier release's
            return None
        is_right = (classifier.head.chosen(probabilities) == self.gold).all(axis=1)
        confidences = classifier.head.confidences(probabilities)
        low, high = _wilson_interval(is_right)
        high = min(round(high + _lost_to_picks(classifier, labelled, confidences), 1), 100)
        thresholds = []
        for precision in _PRECISIONS:
            least = classifier.shape.least_confidence(precision / 100)
            if least is not None:
                share = round(100 * float(np.mean(confidences >= least)), 1)
                thresholds.append({"precision": precision, "probability": least, "share": share})
        return {
            "accuracy": round(100 * float(is_right.mean()), 1) if labelled.sampled else None,
            "interval": [low, high] if labelled.sampled else None,
            "random_rows": len(is_right) if labelled.sampled else 0,
            "more_rows": labelled.more_rows,
            "texts": labelled.sampled,
            "all_texts": labelled.all_texts,
            "thresholds": thresholds,
        }

    def sample(self) -> Sample:
        return labelled_sample(self.name, self.texts, self.gold.argmax(axis=1))

    def _details(
        self, probabilities: np.ndarray, decisions: np.ndarray, head: Head
    ) -> tuple[dict[str, Any], float]:
        """Also the calibration error. A row is right if it gets all its labels, and no other."""
        is_right = (decisions == self.gold).all(axis=1)
        has_rows = self.gold.any(axis=0)
        learnt_from = "the run's labelled rows" if self.labelled else "folds of this file"
        is_held_out = self.name == HELD_OUT
        details = {
            "interval": _wilson_interval(is_right),
            "cross_validated": bool(
                is_held_out and self.labelled and self.labelled.cross_validation
            ),
            "unchecked_labels": [name for name, has in zip(self.names, has_rows) if not has],
            "others_learnt_from": learnt_from,
            "classes": class_scores(self.names, self.gold, decisions),
        }
        if is_held_out and self.labelled:
            rows = self.labelled.scored
            details["doubtful"] = doubtful_rows(self.labelled, rows, probabilities, head, _DOUBTFUL)
        if not head.is_exclusive:  # nearly every label is plainly absent, so only the others count
            is_likely = probabilities >= _LEAST_LIKELY
            is_present = self.gold[:, : head.count][is_likely]
            return details, calibration_error(probabilities[is_likely], is_present)
        confidence = probabilities.max(axis=1)
        gold, guesses = (
            np.array(self.names)[each.argmax(axis=1)] for each in (self.gold, decisions)
        )
        details["answered"] = accuracy_by_share(confidence, is_right)
        details["confusions"] = confusions(self.texts, gold, guesses, confidence)
        return details, calibration_error(confidence, is_right)

    def _baseline(self, featurize: Callable[..., list[Any]], head: Head) -> np.ndarray | None:
        """Another classifier's decisions for the texts, or None if it has too few rows."""
        labelled = self.labelled
        if labelled:  # it learns all that the model was given, as the classes' descriptions
            texts, labels, *_ = labelled.rows.joined(labelled.described)
            described = np.arange(len(labelled.rows.texts), len(texts))
            folds = [Fold(np.append(train, described), test) for train, test in labelled.folds]
            new = [] if self.name == HELD_OUT else self.texts
            final = Fold(np.append(labelled.learnt, described), len(texts) + np.arange(len(new)))
            problem = (featurize(texts + new), head.targets(labels), folds, head)
            return tuned_decisions(*problem, final if new else None)
        classes = np.unique(self.gold.argmax(axis=1), return_inverse=True)[1]
        if not classes.any() or np.bincount(classes).max() < LEAST_FOR_FOLDS:
            return None
        fold_of = folds_of(classes)
        folds = [
            Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
            for fold in np.unique(fold_of)
        ]
        head = type(head)(len(self.names))
        found = tuned_decisions(featurize(self.texts), self.gold, folds, head)
        return found[np.argsort(np.concatenate([fold.test for fold in folds]))]


def held_out_task(runtime: Runtime) -> ClassifierTask | None:
    """None without a run's labelled rows, and while its cross-validation is unfinished."""
    if not runtime.has_classifier or not runtime.run:
        return None
    classifier = Classifier(runtime)
    labelled = classifier.labelled_rows()
    if not labelled or not labelled.folds:
        return None
    logits = runtime.run.out_of_fold_logits()
    if not logits.keys() >= classifier.shape.parts.keys():
        if classifier.shape.familiarity:
            return None
        logits = {}  # a model of format 4 never learnt its held-out rows
    texts, labels, _ = labelled.scored
    gold = labelled.head.targets(labels) > 0
    return ClassifierTask(HELD_OUT, texts, gold, labelled.names, labelled, logits)


def table_task(
    runtime: Runtime, path: Path, encoding: str, columns: Sequence[str]
) -> ClassifierTask | None:
    """None for a model that cannot classify, and for a table of two texts and a score."""
    if not runtime.has_classifier:
        return None
    classifier = Classifier(runtime)
    rows = _table_rows(classifier, path, encoding, columns)
    if rows is None:
        return None
    reading = runtime.reading._replace(label_field=columns[-1]) if columns else runtime.reading
    rows = list(as_reviewed(rows, reading))
    is_exclusive = classifier.head.is_exclusive
    labelled = (row for row in rows if row.labels or (row.labels == [] and not is_exclusive))
    whole = [row for row in labelled if not row.is_blank]
    labels = _checked_labels(classifier, path, whole)
    if len(whole) < len(rows):
        left_out = counted(len(rows) - len(whole), "row")
        log.info(f"{path.name}: left out {left_out} without a text or a label")
    texts = [row.text for row in whole]
    own = classifier.labelled_rows()
    learnt = set(map(wording, own.rows.picked(own.learnt).texts if own else ()))
    seen = sum(wording(text) in learnt for text in texts) if learnt else 0
    if seen:
        log.warning(
            f"the model learnt from {seen:,} of the {len(texts):,} texts of {path.stem}, which "
            "makes its scores there too good."
        )
    names = list(dict.fromkeys(itertools.chain(classifier.labels, *labels)))
    places = {label: place for place, label in enumerate(names)}
    gold = SeveralLabels(len(names)).targets([[places[label] for label in row] for row in labels])
    return ClassifierTask(path.stem, texts, gold > 0, names, own)


def _table_rows(
    classifier: Classifier, path: Path, encoding: str, columns: Sequence[str]
) -> list[Document] | None:
    """By the columns that the model was trained on, or else by those that any task would have."""
    own = classifier.runtime.reading._replace(encoding=encoding, plain_format="table")
    try:
        rows = [] if columns else read_rows(path, own)
    except NotATable:
        rows = []
    if any(row.labels for row in rows):
        return rows
    trained_on = [*own.text_field, *as_list(own.label_field or "label")]
    reading = by_names(path, encoding, columns or trained_on)
    if reading and (not columns or _has_labels_of(classifier, read_rows(path, reading))):
        return read_rows(path, reading)
    named = by_names(path, encoding, columns)
    if rows and not named:
        raise UserError(
            f"{path} has no labels under {trained_on[-1]!r}. Name the text's and the label's "
            "columns with --columns TEXT,LABEL."
        )
    reading = named or by_layout(path, encoding, columns)
    if len(reading.text_field) == 2:
        return None
    if not named and not columns and reading.header and any(reading.header.cells):
        present = {field_key(cell) for cell in reading.header.cells}
        missing = next((name for name in trained_on if field_key(name) not in present), "label")
        raise UserError(
            f"{path} has no column {missing!r}. Its columns are {listed(reading.header.cells)}. "
            "Name the text's and the label's with --columns TEXT,LABEL."
        )
    return read_rows(path, reading)


def _has_labels_of(classifier: Classifier, rows: list[Document]) -> bool:
    known = set(map(label_key, classifier.labels))
    is_known = [label_key(label) in known for row in rows for label in row.labels or ()]
    return 2 * sum(is_known) > len(is_known)


def _checked_labels(classifier: Classifier, path: Path, rows: list[Document]) -> list[list[str]]:
    """Each row's labels, as the model spells them."""
    names = {label_key(name): name for name in classifier.labels}
    labels = [[names.get(label_key(label), label) for label in row.labels or ()] for row in rows]
    gold = list(itertools.chain.from_iterable(labels))
    check_not_flags(labels)
    for row in rows if classifier.head.is_exclusive else ():
        only_label(row)
    unknown = [label for label in gold if label_key(label) not in names]
    if unknown:
        check_distinct_numbers([*classifier.labels, *dict.fromkeys(unknown)])
    if not _has_labels_of(classifier, rows):
        found = listed(sorted(set(gold)), 20) or "none"
        raise UserError(
            f"{path} does not have the model's labels. It has {found}, and the model has "
            f"{listed(classifier.labels, 20)}. Rename them, or give another table."
        )
    joined = joined_label(unknown, classifier.labels)
    if joined:
        raise UserError(
            f"{path}: the label {joined[0]!r} seems to be several, joined by {joined[1]!r}. Write "
            'them as the training rows did, or as a list such as ["a", "b"].'
        )
    if unknown:
        log.warning(
            f"{path.name} has {counted(len(unknown), 'row')} with a label that the model lacks, "
            f"which count as mistakes: {listed(sorted(set(unknown)))}"
        )
    return labels


def _lost_to_picks(classifier: Classifier, labelled: Labelled, confidences: np.ndarray) -> float:
    """By how many points the score on the random rows may be too low.

    Picks go where there is no label yet, so a random row that is held out has few labels near it.
    The model is then less sure of those rows than of the pile's others, and less often right.
    """
    if not labelled.sampled or not labelled.pool or not labelled.cross_validation:
        return 0.0
    picked_share = 1 - len(confidences) / len(labelled.given.texts)
    of_pile = classifier.head.confidences(classifier.probabilities(labelled.pool[:_POOL_SAMPLE]))
    return 100 * picked_share * max(float(of_pile.mean() - confidences.mean()), 0.0)


def _wilson_interval(is_right: np.ndarray) -> list[float]:
    """The 95% interval of an accuracy. Unlike a bootstrap's, it has some width at 100%."""
    interval = binomtest(int(is_right.sum()), len(is_right)).proportion_ci(method="wilson")
    return [round(100 * end, 1) for end in interval]


def _outcome(gold: np.ndarray, decisions: np.ndarray, head: Head) -> Outcome:
    micro_f1, macro_f1 = f1_scores(gold, decisions)
    outcome = share_right((gold == decisions).all(axis=1))
    if head.is_exclusive:
        return outcome._replace(scores={**outcome.scores, "macro_f1": 100 * macro_f1})
    right = (gold & decisions).sum(axis=1)
    sizes = gold.sum(axis=1) + decisions.sum(axis=1)
    return Outcome(
        {"micro_f1": 100 * micro_f1, "macro_f1": 100 * macro_f1, **outcome.scores},
        resampled(lambda rows: 200 * right[rows].sum() / max(sizes[rows].sum(), 1), len(gold)),
    )
