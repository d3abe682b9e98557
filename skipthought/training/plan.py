"""What follows from the settings and the prepared corpus."""

from __future__ import annotations

import math

import numpy as np

from skipthought.config.schema import DEFAULT_SIZE, EPOCHS, Config
from skipthought.corpus.batches import dev_sample, training_batch
from skipthought.modeling.architecture import Architecture
from skipthought.modeling.network import initial_weights
from skipthought.modeling.weights import Tensors
from skipthought.system.errors import UserError
from skipthought.training.objectives import active_objectives
from skipthought.training.preparation import Prepared
from skipthought.training.starting import continued_weights, earlier_model
from skipthought.training.teaching.lessons import Lessons

_LONGEST_LESSON = 100  # tokens
_MIN_DECAY_STEPS = 100
_LEAST_INTERVAL = 400  # steps: an evaluation costs as much as many of them


class Plan:
    def __init__(self, config: Config, prepared: Prepared) -> None:
        self.config = config = config.model_copy(deep=True)  # with nothing left to work out
        self.prepared, self.corpus, train = prepared, prepared.corpus, config.train
        self.batch_size = min(train.batch_size, len(self.corpus.train))
        self.steps_per_epoch = epoch = len(self.corpus.train) / self.batch_size
        self.checkpoint_every = min(train.checkpoint_every, max(math.ceil(epoch), _LEAST_INTERVAL))
        limits = [train.max_steps, train.max_epochs and math.ceil(train.max_epochs * epoch)]
        self.last_step = min((int(limit) for limit in limits if limit), default=None)
        config.embedding.size = config.embedding.size or (
            DEFAULT_SIZE if config.distils else prepared.embedding.shape[1]
        )
        train.decay_steps = train.decay_steps or max(_MIN_DECAY_STEPS, math.ceil(EPOCHS * epoch))

        self._lesson_ids: list[np.ndarray] = []
        self.objectives = active_objectives(config)
        objectives = [objective for _, objective in self.objectives.values()]
        has_neighbours = (np.diff(self.corpus.train.spans) > 1).any()
        if not has_neighbours and all(objective.stretch > 1 for objective in objectives):
            raise UserError(
                "Every document has one sentence, so there are no neighbours to learn from. Set "
                "objective.decoders above 0, or use the recipe `search`."
            )
        self._stretch = max(objective.stretch for objective in objectives)
        targets = self.corpus.targets
        self.architecture = Architecture(
            vocab_size=len(self.corpus.vocabulary),
            target_vocab_size=len(targets.vocabulary) if targets else None,
            embedding_size=prepared.embedding.shape[1],
            **config.model.model_dump(exclude={"word_share"}),
            **{name: value for each in objectives for name, value in each.network_parts.items()},
        )

    @property
    def lessons(self) -> Lessons:
        assert self.prepared.lessons
        return self.prepared.lessons

    @property
    def lesson_ids(self) -> list[np.ndarray]:
        """Each lesson's text, as the network reads it."""
        if not self._lesson_ids:
            tokenize, ids = self.corpus.tokenizer.tokenize, self.corpus.vocabulary.ids
            rows = (ids(tokenize(text)[:_LONGEST_LESSON]) for text in self.lessons.texts)
            self._lesson_ids = [np.array(row, np.int32) for row in rows]
        return self._lesson_ids

    def batch_numbers(self, step: int) -> np.ndarray:
        """The training sentences of that step."""
        size = len(self.corpus.train)
        return training_batch(size, self.batch_size, self.config.seed, step, self._stretch)

    def dev_numbers(self) -> np.ndarray:
        return dev_sample(len(self.corpus.dev), self._stretch)

    def first_weights(self) -> Tensors:
        fresh, start = self.untrained_weights(), self.config.train.start_from
        if not start:
            return fresh
        return continued_weights(fresh, self.architecture, self.corpus, earlier_model(start))

    def untrained_weights(self) -> Tensors:
        embeddings, counts = self.prepared.embeddings, self.corpus.decoded.counts
        return initial_weights(self.architecture, embeddings, counts, self.config.seed)
