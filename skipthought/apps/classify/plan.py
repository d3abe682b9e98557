"""The sizes and schedule of a classifier's network."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from skipthought.apps.classify.labelled import Labelled
from skipthought.base.errors import UserError
from skipthought.estimator.plan import USUAL_STEPS, Plan
from skipthought.model.lexicon import Lexicon
from skipthought.network.network import EMBEDDING

# With `max_steps: auto`. The numbers of tokens keep a run to a few minutes.
_LEAST_LABEL_STEPS = 60
_LABEL_EPOCHS = 20
_LABEL_TOKENS = 1_500_000
_TEXT_EPOCHS = 10
_TEXT_TOKENS = 400_000
_SAMPLE_ROWS = 1000
WINDOW_TOKENS = 120  # of a longer labelled text, each step reads another stretch


class LabelPlan(Plan):
    def __init__(self, labelled: Labelled, *arguments: Any) -> None:
        """The other arguments are those of any Plan."""
        self.labelled = labelled
        super().__init__(*arguments)
        if self.learns_labels:
            self.architecture.labels = len(labelled.names)
            self.dev_weights = {"labels": 1.0}  # the best checkpoint classifies best
        if self.learns_labels and not labelled.dev.texts:  # a run of format 2 may hold none out
            self.dev_objectives.remove("labels")
            self.dev_weights = {name: self.objective_weights[name] for name in self.dev_objectives}
            self.compares_checkpoints = False

    @property
    def learns_labels(self) -> bool:
        return "labels" in self.objective_weights

    @property
    def lexicon(self) -> Lexicon:
        """It reads a whole text as a bundle will, whatever data.max_length is."""
        vocabulary = self.corpus.vocabulary
        return Lexicon(self.corpus.tokenizer, vocabulary, vocabulary, 0, None, None)

    def rate_shares(self) -> dict[str, float]:
        shares = super().rate_shares()
        if self.learns_labels and self.config.distils:
            # Over many epochs, a teacher's word vectors would drift from those of unseen words.
            rows = len(self.labelled.train.texts)
            shares[EMBEDDING] = min(1.0, rows / (self.decay_steps * self.batch_size))
        return shares

    def _active_objectives(self) -> dict[str, float]:
        weights = self.config.objective_weights(self.labelled.unlabelled > 0)
        if not self.labelled.folds:  # descriptions alone are too little for a network
            weights.pop("labels", None)
        if not weights:
            raise UserError(
                "The network has nothing to learn from. Set objective.labels or objective.decoders "
                "above 0, or leave it out with model.word_share=1."
            )
        return weights

    def _label_steps(self) -> int:
        """Enough to learn the labels, unless they would read too many tokens."""
        tokens = _LABEL_TOKENS if self.labelled.dev.texts else _LABEL_TOKENS // 2
        texts = self.labelled.train.texts
        sample = texts[:: len(texts) // _SAMPLE_ROWS + 1]
        lengths = [len(self.corpus.tokenizer.tokenize(text)) + 1 for text in sample]
        tokens_a_step = np.minimum(lengths, WINDOW_TOKENS).mean() * min(self.batch_size, len(texts))
        wanted = max(_LEAST_LABEL_STEPS, _LABEL_EPOCHS * len(texts) / self.batch_size)
        return math.ceil(min(wanted, USUAL_STEPS, tokens / tokens_a_step))

    def _text_steps(self) -> int:
        counts = self.corpus.statistics["train"]
        length = min(counts["tokens"] / counts["sentences"], self.config.data.max_length) + 1
        tokens = min(_TEXT_TOKENS, _TEXT_EPOCHS * len(self.corpus.train) * length)
        return math.ceil(tokens / (length * self.batch_size))

    def _auto_steps(self) -> int:
        """Every row is read at least once, and so is every sentence if an objective reads them."""
        rows = len(self.labelled.train.texts) if self.learns_labels else 0
        sentences = len(self.corpus.train) if set(self.objective_weights) - {"labels"} else 0
        steps = self._label_steps() if self.learns_labels else self._text_steps()
        return max(steps, math.ceil(max(rows, sentences) / self.batch_size))
