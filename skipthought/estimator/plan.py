"""The sizes and schedule of a run: its architecture, steps and batches."""

from __future__ import annotations

import itertools
import math

import numpy as np

from skipthought.base.errors import UserError
from skipthought.config.resolving import with_overrides
from skipthought.config.schema import DEFAULT_SIZE, EPOCHS, Config
from skipthought.corpus.batches import dev_sample, training_batch
from skipthought.corpus.store import Corpus
from skipthought.model.storage.run import LATEST_METHOD
from skipthought.network.architecture import DIRECTIONS, Architecture, Direction
from skipthought.network.network import EMBEDDING, TARGET_EMBEDDING, initial_weights
from skipthought.network.weights import Tensors
from skipthought.teachers.distilling import TeacherTargets

_LONGEST_TARGET = 100  # tokens
USUAL_STEPS = 1600  # with `max_steps: auto`
_LEAST_INTERVAL = 400  # steps: an evaluation costs as much as many of them
_CONTRASTIVE_STRETCH = 16
_SAMPLE_SENTENCES = 6000
_FRESH_EMBEDDING_SHARE = 3.0  # of the rate: each row has much to learn, and is seldom met


class Plan:
    def __init__(
        self,
        config: Config,
        corpus: Corpus,
        embeddings: Tensors,
        teacher_targets: TeacherTargets | None = None,
        method: int = LATEST_METHOD,
    ) -> None:
        """`embeddings` are the first values of the tables of words, by their names in the model."""
        self.config = config
        self.corpus = corpus
        self.method = method  # a run keeps the one it began with, or its course would change
        self.embeddings = embeddings
        self.teacher_targets = teacher_targets
        self.objective_weights = self._active_objectives()
        self.dev_objectives = list(self.objective_weights)  # those that are scored on the dev set
        self.dev_weights = self.objective_weights  # of those that make the dev loss
        self.compares_checkpoints = True  # by that loss. Otherwise the last one is the model
        train = config.train
        embedding_size = embeddings[EMBEDDING].shape[1]
        self.batch_size = min(train.batch_size, len(corpus.train))
        self.steps_per_epoch = epoch = len(corpus.train) / self.batch_size
        self.checkpoint_every = min(train.checkpoint_every, max(math.ceil(epoch), _LEAST_INTERVAL))
        self.max_steps = self._auto_steps() if train.max_steps == "auto" else train.max_steps
        limits = [self.max_steps, train.max_epochs and math.ceil(train.max_epochs * epoch)]
        self.last_step = min((int(limit) for limit in limits if limit), default=None)
        size = config.embedding.size or (DEFAULT_SIZE if config.distils else embedding_size)
        decay_steps = train.decay_steps or self.last_step or math.ceil(EPOCHS * epoch)
        self.decay_steps = decay_steps
        self.decays_by_time = bool(train.max_minutes and not train.decay_steps)
        # The run saves these, so that a resume with other limits keeps them.
        self.config = with_overrides(
            config, {"embedding.size": size, "train.decay_steps": decay_steps}
        )
        objectives = set(self.objective_weights)
        if objectives == {"contrastive"} and not (np.diff(corpus.train.spans) > 1).any():
            raise UserError(
                "Every document has one sentence, so there are no neighbours to learn from. Set "
                "objective.decoders above 0, or use the recipe `search`."
            )
        self._stretch = 1  # how many consecutive sentences stand together in a batch
        if "contrastive" in objectives:
            self._stretch = min(_CONTRASTIVE_STRETCH, train.batch_size)
        directions: list[Direction] = ["next"] if corpus.targets else list(DIRECTIONS)
        self.architecture = Architecture(
            vocab_size=len(corpus.vocabulary),
            target_vocab_size=len(corpus.targets.vocabulary) if corpus.targets else None,
            embedding_size=embedding_size,
            decoders=directions if "decoders" in objectives else [],
            projection=config.distilled_size if "teacher" in objectives else None,
            encoder_settings=config.model_dump().get(config.model.encoder, {}),
            **config.model.model_dump(exclude={"word_share"}),
        )
        self._target_ids: list[np.ndarray] = []

    def rate_shares(self) -> dict[str, float]:
        """The weights that learn faster or slower than the rest, by their names."""
        config = self.config
        shape = self.architecture
        shares: dict[str, float] = {}
        if self.method == 1:
            return shares
        is_pretrained = config.has_pretrained_vectors or config.distils or config.train.start_from
        if not is_pretrained and not config.data.label_field:
            shares = dict.fromkeys([EMBEDDING, TARGET_EMBEDDING], _FRESH_EMBEDDING_SHARE)
        # Adam moves every weight by about the rate, so a matrix with more inputs moves its outputs
        # further. A wide thought vector would drown the decoder's own state.
        for direction, part in itertools.product(shape.decoders, ("start", "condition")):
            shares[f"decoder/{direction}/{part}"] = min(1, shape.decoder_size / shape.thought_size)
        return shares

    @property
    def decoder_embedding(self) -> np.ndarray:
        """Its first values."""
        return self.embeddings[TARGET_EMBEDDING if self.corpus.targets else EMBEDDING]

    def _active_objectives(self) -> dict[str, float]:
        return self.config.objective_weights()

    def _auto_steps(self) -> int:
        """Every sentence is read at least once."""
        return max(USUAL_STEPS, math.ceil(self.steps_per_epoch))

    @property
    def teacher_target_ids(self) -> list[np.ndarray]:
        """The text of each of the teacher's targets, as the network reads it."""
        if self.teacher_targets and not self._target_ids:
            tokenize = self.corpus.tokenizer.tokenize
            ids = self.corpus.vocabulary.ids
            rows = (ids(tokenize(text)[:_LONGEST_TARGET]) for text in self.teacher_targets.texts)
            self._target_ids = [np.array(row, np.int32) for row in rows]
        return self._target_ids

    def is_checkpoint(self, step: int) -> bool:
        """An interval that was shortened here may stretch by half, to reach the last step."""
        is_shortened = self.checkpoint_every < self.config.train.checkpoint_every
        if (
            is_shortened
            and self.last_step
            and 0 < self.last_step - step < self.checkpoint_every / 2
        ):
            return False
        return step % self.checkpoint_every == 0

    def batch_numbers(self, step: int) -> np.ndarray:
        """The training sentences of that step."""
        size = len(self.corpus.train)
        return training_batch(size, self.batch_size, self.config.seed, step, self._stretch)

    def dev_numbers(self) -> np.ndarray:
        return dev_sample(len(self.corpus.dev), self._stretch)

    def sample_sentences(self) -> list[list[int]]:
        """Some training sentences, the same in every run, on which channels are fitted."""
        size = len(self.corpus.train)
        rows, _ = self.corpus.train.locate(training_batch(size, min(size, _SAMPLE_SENTENCES), 0, 0))
        return self.source_ids(rows)

    def source_ids(self, rows: np.ndarray) -> list[list[int]]:
        """Those sentences, cut as in training."""
        sentences = self.corpus.sentences.each(rows, self.config.data.max_length)
        return [ids.tolist() for ids in sentences]

    def untrained_weights(self) -> Tensors:
        counts = self.corpus.decoded.counts
        return initial_weights(self.architecture, self.embeddings, counts, self.config.seed)
