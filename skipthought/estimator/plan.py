"""The sizes and schedule of a run: its architecture, steps and batches."""

from __future__ import annotations

import itertools
import math

import numpy as np

from skipthought.apps.classify.labelled import Labelled
from skipthought.base.errors import UserError
from skipthought.config.resolving import with_overrides
from skipthought.config.schema import DEFAULT_SIZE, EPOCHS, Config
from skipthought.corpus.batches import dev_sample, training_batch
from skipthought.corpus.store import Corpus
from skipthought.model.lexicon import Lexicon
from skipthought.model.storage.run import LATEST_METHOD
from skipthought.network.architecture import DIRECTIONS, Architecture, Direction
from skipthought.network.network import EMBEDDING, TARGET_EMBEDDING, initial_weights
from skipthought.network.weights import Tensors
from skipthought.teachers.targets import TeacherTargets

_LONGEST_TARGET = 100  # tokens
# With `max_steps: auto`. The numbers of tokens keep a classifier's run to a few minutes.
_USUAL_STEPS = 1600
_LEAST_LABEL_STEPS = 60
_LABEL_EPOCHS = 20
_LABEL_TOKENS = 1_500_000
_TEXT_EPOCHS = 10
_TEXT_TOKENS = 400_000
_SAMPLE_ROWS = 1000
WINDOW_TOKENS = 120  # of a longer labelled text, each step reads another stretch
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
        labelled: Labelled | None = None,
        method: int = LATEST_METHOD,
    ) -> None:
        """`embeddings` are the first values of the tables of words, by their names in the model."""
        self.config = config
        self.corpus = corpus
        self.method = (
            method  # a run keeps the version that it began with, or its course would change
        )
        self.embeddings = embeddings
        self.teacher_targets = teacher_targets
        has_unlabelled = not labelled or labelled.unlabelled > 0
        self.objective_weights = config.objective_weights(has_unlabelled)
        if labelled and not labelled.folds:  # descriptions alone are too little for a network
            self.objective_weights.pop("labels", None)
        self.labelled = labelled if "labels" in self.objective_weights else None
        self.is_cross_validated = bool(self.labelled and self.labelled.cross_validation)
        if not self.objective_weights:
            raise UserError(
                "The network has nothing to learn from. Set objective.labels or objective.decoders "
                "above 0, or leave it out with model.word_share=1."
            )
        train = config.train
        embedding_size = embeddings[EMBEDDING].shape[1]
        self.batch_size = min(train.batch_size, len(corpus.train))
        self.steps_per_epoch = epoch = len(corpus.train) / self.batch_size
        self.checkpoint_every = min(train.checkpoint_every, max(math.ceil(epoch), _LEAST_INTERVAL))
        self.max_steps = (
            self._auto_steps(bool(labelled)) if train.max_steps == "auto" else train.max_steps
        )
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
            labels=len(self.labelled.names) if self.labelled else None,
            **config.model.model_dump(exclude={"word_share"}),
        )
        self._target_ids: list[np.ndarray] = []

    def rate_shares(self) -> dict[str, float]:
        """The weights that learn faster or slower than the rest, by their names."""
        config = self.config
        shape = self.architecture
        shares = {}
        if self.labelled and config.distils:
            # Over many epochs, a teacher's word vectors would drift from those of unseen words.
            rows = len(self.labelled.train.texts)
            shares[EMBEDDING] = min(1.0, rows / (self.decay_steps * self.batch_size))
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

    @property
    def dev_weights(self) -> dict[str, float]:
        """Of the objectives in the dev loss. A classifier's best checkpoint classifies best."""
        if self.labelled and not self.is_cross_validated:
            return {"labels": 1.0}
        return {name: weight for name, weight in self.objective_weights.items() if name != "labels"}

    def label_steps(self, tokens: int) -> int:
        """Enough to learn the labels, unless they would read more than that many tokens."""
        assert self.labelled
        texts = self.labelled.train.texts
        sample = texts[:: len(texts) // _SAMPLE_ROWS + 1]
        lengths = [len(self.corpus.tokenizer.tokenize(text)) + 1 for text in sample]
        tokens_a_step = np.minimum(lengths, WINDOW_TOKENS).mean() * min(self.batch_size, len(texts))
        wanted = max(_LEAST_LABEL_STEPS, _LABEL_EPOCHS * len(texts) / self.batch_size)
        return math.ceil(min(wanted, _USUAL_STEPS, tokens / tokens_a_step))

    @property
    def pretraining_steps(self) -> int:
        """On the text alone, before the labels. There are none unless some rows are unlabelled."""
        is_wanted = self.labelled and self.labelled.unlabelled and not self.config.train.start_from
        if not is_wanted or not self.objective_weights.keys() - {"labels"}:
            return 0
        steps = self._text_steps()
        is_limited = self.config.train.max_steps != "auto" or self.config.train.max_epochs
        return min(steps, self.last_step or steps) if is_limited else steps

    def _text_steps(self) -> int:
        counts = self.corpus.statistics["train"]
        length = min(counts["tokens"] / counts["sentences"], self.config.data.max_length) + 1
        tokens = min(_TEXT_TOKENS, _TEXT_EPOCHS * len(self.corpus.train) * length)
        return math.ceil(tokens / (length * self.batch_size))

    def _auto_steps(self, is_a_classifier: bool) -> int:
        """Every row is read at least once, and so is every sentence if an objective reads them."""
        rows = len(self.labelled.train.texts) if self.labelled else 0
        sentences = len(self.corpus.train) if set(self.objective_weights) - {"labels"} else 0
        steps = self._text_steps() if is_a_classifier else _USUAL_STEPS
        if self.labelled:
            steps = self.label_steps(_LABEL_TOKENS // (2 if self.is_cross_validated else 1))
        return max(steps, math.ceil(max(rows, sentences) / self.batch_size))

    @property
    def teacher_target_ids(self) -> list[np.ndarray]:
        """The text of each of the teacher's targets, as the network reads it."""
        if self.teacher_targets and not self._target_ids:
            tokenize = self.corpus.tokenizer.tokenize
            ids = self.corpus.vocabulary.ids
            rows = (ids(tokenize(text)[:_LONGEST_TARGET]) for text in self.teacher_targets.texts)
            self._target_ids = [np.array(row, np.int32) for row in rows]
        return self._target_ids

    @property
    def lexicon(self) -> Lexicon:
        """It reads a whole text as a bundle will, whatever data.max_length is."""
        vocabulary = self.corpus.vocabulary
        return Lexicon(self.corpus.tokenizer, vocabulary, vocabulary, 0, None, None, {})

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
