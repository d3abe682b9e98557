"""A stored classifier: it holds a model, and gives probabilities, answers and their reasons."""

from __future__ import annotations

from functools import partial
from typing import Any, Dict, Iterable, Iterator, Sequence

import numpy as np
import regex

from skipthought.apps.classify.labelled import Labelled
from skipthought.apps.classify.parts import (
    WORD_PAIRS,
    ClassifierShape,
    Judgement,
    PairTexts,
    Parts,
    pair_terms,
)
from skipthought.base.console import log
from skipthought.base.devices import to_cpu
from skipthought.base.errors import UserError, check_count
from skipthought.model.api import LEAST_FAMILIARITY
from skipthought.model.member import text_chunks
from skipthought.model.runtime import Runtime
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.loading import reason_of
from skipthought.model.storage.manifest import check_tensors
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.ops import Ops
from skipthought.network.weights import Source, Tensor, declared_weights
from skipthought.text.forms import LETTER, UNSPACED
from skipthought.text.typography import visible

Answer = Dict[str, Any]

_WORD = regex.compile(rf"(?V1){UNSPACED}\p{{M}}*|{LETTER}+(?:['’]{LETTER}+)*|\p{{So}}")
_SHOWN_WORDS = 5
_TRIED_WORDS = 30  # each costs a reading of the whole text


class Classifier:
    def __init__(self, runtime: Runtime) -> None:
        if not runtime.has_classifier and runtime.run and runtime.run.pile.exists():
            raise UserError(
                "This model cannot classify until it has learnt labels of two classes. Label some "
                f"rows with `label {runtime.run.path}`, or give a labelled table to `train --add`."
            )
        if not runtime.has_classifier:
            raise UserError(
                "This model cannot classify. Only one that the recipe `classify` trained can, "
                "unless it was then combined with another."
            )
        (member,) = runtime.members
        self.runtime = runtime
        self.shape = _checked_shape(member.bundle)
        self.labels = self.shape.labels
        self.extra_terms = pair_terms(member.lexicon, member.bundle.files.get(WORD_PAIRS, []))
        self._lexicon = member.lexicon
        self.parts = Parts(self.shape, member.manifest.entries(), member.source)
        self.head = self.parts.head
        self._unproven: set[float] = set()  # the precisions that have had their warning

    def labelled_rows(self) -> Labelled | None:
        """Those of its run, if it has any."""
        run = self.runtime.run
        if not run or not run.labelled.exists():
            return None
        labelled = Labelled.open(run.labelled)
        return labelled if labelled.names == self.labels else None  # or they were prepared since

    def judge(self, texts: Sequence[str]) -> Judgement:
        ops = self.runtime.ops(texts)

        def side_by_side(chunk: list[str]) -> Any:
            judgement = self.parts.judge(ops, PairTexts(self._lexicon, chunk, self.extra_terms))
            return self.runtime.xp.hstack([each for each in judgement if each is not None])

        found = self.runtime.in_chunks(side_by_side, texts, ops)
        probabilities, familiarity = np.split(found, [len(self.labels)], axis=1)
        return Judgement(probabilities, familiarity if self.shape.familiarity else None)

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, labels]"""
        return self.judge(texts).probabilities

    def part_logits(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Those of each part, before its scale."""
        ops = ArrayOps(self.runtime.xp)
        found: dict[str, list[np.ndarray]] = {part: [] for part in self.shape.parts}
        for chunk in text_chunks(texts):
            inputs = PairTexts(self._lexicon, chunk, self.extra_terms)
            blocks = self.parts.block_vectors(ops, inputs)
            for part, logits in found.items():
                products, step, bias = self.parts.logits(part, ops, inputs, blocks)
                logits.append(to_cpu(products * step + bias))
        return {part: np.vstack(logits) for part, logits in found.items()}

    def graph_outputs(self, ops: Ops, source: Source, texts: Any) -> dict[str, Tensor]:
        """`source` has whole tables, with rows for any expanded words."""
        manifest = self.runtime.bundles[0].manifest.model_copy(update={"expansion": None})
        parts = Parts(self.shape, manifest.entries(), source)
        judgement = parts.judge(ops, texts)
        outputs = {
            "probabilities": judgement.probabilities,
            "decisions": parts.decisions(ops, judgement, LEAST_FAMILIARITY),
            "familiarity": judgement.familiarity,
        }
        return {name: value for name, value in outputs.items() if value is not None}

    def answers(
        self,
        texts: Iterable[str],
        top: int = 1,
        explain: bool = False,
        min_familiarity: float = LEAST_FAMILIARITY,
        precision: float | None = None,
    ) -> Iterator[Answer]:
        """With `precision`, an unfamiliar text keeps its answer, and is marked for review."""
        check_count("top", top)
        if not 0 <= min_familiarity <= 1:
            raise UserError(f"min_familiarity should be from 0 to 1, and is {min_familiarity}.")
        least = None if precision is None else self._least_confidence(precision)
        for chunk in text_chunks(texts):
            probabilities, familiarity = self.judge(chunk)
            # An answer's labels are the likeliest.
            counts = self.head.chosen(probabilities).sum(axis=1).tolist()
            orders = np.argsort(-probabilities, axis=1, kind="stable")[:, : max(top, *counts)]
            ranked = _rounded(np.take_along_axis(probabilities, orders, axis=1))
            familiarities = None if familiarity is None else _rounded(familiarity[:, 0])
            confidences = self.head.confidences(probabilities).tolist()
            for row, (text, order) in enumerate(zip(chunk, orders.tolist())):
                is_blank = not text[:1].isalnum() and not visible(text).strip()
                likeliest = zip([] if is_blank else order[:top], ranked[row])
                answer = {
                    "answer": [],
                    "familiarity": familiarities and (0.0 if is_blank else familiarities[row]),
                    "labels": [{"label": self.labels[at], "probability": p} for at, p in likeliest],
                }
                is_doubtful = is_blank or is_unfamiliar(answer, min_familiarity)
                is_withheld = is_doubtful if least is None else is_blank
                chosen = [] if is_withheld else order[: counts[row]]
                answer["answer"] = [self.labels[place] for place in chosen]
                if least is not None:
                    answer["review"] = is_doubtful or confidences[row] < least
                if explain:
                    answer["words"] = _telling_words(self, text, chosen)
                yield answer

    def _least_confidence(self, precision: float) -> float:
        if not 0 < precision < 1:
            raise UserError(f"precision should be between 0 and 1, as 0.95 is, and is {precision}.")
        least = self.shape.least_confidence(precision)
        if least is None and precision not in self._unproven:
            self._unproven.add(precision)
            cause = (
                f"the rows that were labelled at random do not show a precision of {precision:g}"
            )
            advice = "Label more of the rows that `label` and `suggest` draw, or ask for less."
            labelled = self.labelled_rows()
            if labelled and labelled.more_rows:
                cause = "too few of the labelled rows are known to be drawn at random"
                advice = (
                    f"Label at least {labelled.more_rows:,} more of those that `label` and "
                    "`suggest` draw so, or name a table of labelled random rows as data.dev."
                )
            log.warning(f"{cause}, so every answer is marked for review. {advice}")
        return np.inf if least is None else least


def is_unfamiliar(answer: Answer, min_familiarity: float) -> bool:
    return answer["familiarity"] is not None and answer["familiarity"] < min_familiarity


def _checked_shape(bundle: Bundle) -> ClassifierShape:
    """The framework has checked only the checksums of what it carries."""
    try:
        shape = ClassifierShape.model_validate(bundle.manifest.classifier)
        shape.check_against(bundle.manifest)
        specs = declared_weights(partial(Parts, shape, bundle.manifest.entries()))
        check_tensors(bundle.tensors, specs)
        if len(bundle.files.get(WORD_PAIRS, [])) != shape.word_pairs:
            raise ValueError(f"{WORD_PAIRS} should list {shape.word_pairs:,} pairs")
    except ValueError as error:
        raise UserError(
            f"This model's classifier is damaged ({reason_of(error)}). Copy or export it again."
        ) from None
    return shape


def _telling_words(classifier: Classifier, text: str, chosen: list[int]) -> list[dict[str, Any]]:
    """A word's weight is how far the answer's probability falls without it."""

    def probabilities(texts: Sequence[str]) -> np.ndarray:
        return classifier.probabilities(texts)[:, chosen]

    words = list({word.lower(): word for word in reversed(_WORD.findall(text))}.values())
    if not words or not chosen:
        return []
    if len(words) > _TRIED_WORDS:  # then only those that speak most for it by themselves
        order = np.argsort(-probabilities(words).max(axis=1), kind="stable")
        words = [words[at] for at in order[:_TRIED_WORDS]]
    whole, *others = probabilities([text, *(_without(text, word) for word in words)])
    falls = (whole - np.array(others)).max(axis=1)
    best = np.argsort(-falls, kind="stable")[:_SHOWN_WORDS]
    return [{"word": words[at], "weight": _rounded(falls[at])} for at in best if falls[at] > 1e-6]


def _without(text: str, word: str) -> str:
    return _WORD.sub(lambda found: "" if found[0].lower() == word.lower() else found[0], text)


def _rounded(values: np.ndarray) -> Any:
    """As Python's floats."""
    return values.astype(float).round(6).tolist()
