"""What follows from the settings and the size of the corpus."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

from skipthought.architecture import DIRECTIONS, Architecture, Direction, Weights, initial_weights
from skipthought.cluster import Cluster
from skipthought.config.schema import Config
from skipthought.graph.stepping import TrainingSteps
from skipthought.training.preparation import Prepared

_DECAY_EPOCHS = 6
_MIN_DECAY_STEPS = 100


class Plan(NamedTuple):
    config: Config  # with nothing left to work out
    architecture: Architecture
    steps_per_epoch: float
    checkpoint_every: int
    last_step: int | None

    def steps(self, prepared: Prepared, cluster: Cluster | None) -> TrainingSteps:
        def first_weights() -> Weights:
            counts = prepared.corpus.decoded.counts
            return initial_weights(self.architecture, prepared.embeddings, counts, self.config.seed)

        return TrainingSteps(
            self.config, self.architecture, prepared.corpus, cluster, first_weights
        )


def make_plan(config: Config, prepared: Prepared) -> Plan:
    config = config.model_copy(deep=True)
    train, model = config.train, config.model
    steps_per_epoch = max(1.0, len(prepared.corpus.train) / train.batch_size)
    config.embedding.size = embedding_size = prepared.embedding.shape[1]
    train.decay_steps = train.decay_steps or max(
        _MIN_DECAY_STEPS, math.ceil(_DECAY_EPOCHS * steps_per_epoch)
    )
    targets = prepared.corpus.targets
    directions: Sequence[Direction] = ["next"] if targets else DIRECTIONS
    architecture = Architecture(
        target_vocab_size=len(targets.vocabulary) if targets else None,
        vocab_size=len(prepared.corpus.vocabulary),
        embedding_size=embedding_size,
        decoders=list(directions) if config.objective.decoders else [],
        **model.model_dump(exclude={"word_share"}),
    )
    limits = [train.max_steps, train.max_epochs and math.ceil(train.max_epochs * steps_per_epoch)]
    return Plan(
        config,
        architecture,
        steps_per_epoch,
        checkpoint_every=min(train.checkpoint_every, math.ceil(steps_per_epoch)),
        last_step=min((int(limit) for limit in limits if limit), default=None),
    )
