"""One training, from the user's files to the model. An application may extend its steps."""

from __future__ import annotations

from functools import partial
from typing import Any, Sequence

import numpy as np

from skipthought.base.cluster import Cluster
from skipthought.base.console import log
from skipthought.base.devices import Device, release_freed_memory
from skipthought.base.errors import UserError
from skipthought.base.writing import write_text
from skipthought.config.parsing import config_yaml
from skipthought.config.schema import Config
from skipthought.estimator.plan import Plan
from skipthought.generation.generator import Generator
from skipthought.generation.rules import checked_options
from skipthought.model.api import Model
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.loading import load_bundles
from skipthought.model.storage.run import Run
from skipthought.model.storage.saving import check_bundle_target, save_bundles
from skipthought.network.network import check_encoder
from skipthought.network.tensorflow import require_tensorflow
from skipthought.network.weights import Tensors
from skipthought.training import TRAINERS
from skipthought.training.bundler import Bundler, with_teacher
from skipthought.training.expansion import expand_vocabulary
from skipthought.training.preparation import Preparation, prepared_parts
from skipthought.training.settings import has_started
from skipthought.training.sources import Texts, check_sources, find_sources, find_texts
from skipthought.training.starting import first_weights
from skipthought.training.summary import log_corpus, log_embedding, log_model, summarize

_CLASSIFIER = "classifier"


class Trainer:
    """Making one prepares the corpus. The run must be locked."""

    def __init__(
        self,
        run: Run,
        config: Config,
        device: Device = "cpu",
        texts: Texts | None = None,
        is_resumed: bool | None = None,
    ) -> None:
        """`texts` take the place of those that data.corpus and data.dev name."""
        self.run = run
        self.config = config
        self.plan: Plan | None = None  # the network's, once it is prepared
        sources = find_sources(config, texts or find_texts(config.data))
        is_resumed = has_started(run) if is_resumed is None else is_resumed
        check_sources(run, config.data, sources, is_resumed)
        self.preparation = Preparation(run, config, sources, device, is_resumed)
        log_corpus(summarize(self.preparation.corpus, config), config)

    def prepare(self) -> dict[str, Any]:
        """Returns the statistics of the corpus and of the first word vectors."""
        coverage = None
        if self.config.distils:
            # A folder with no config would go at a stop, with the teacher's work.
            self._write_first_config()
            self.preparation.teacher_targets()
        if self.config.trains_network:
            self.prepare_network()
            coverage = self.preparation.coverage()
        self._write_first_config()
        return summarize(self.preparation.corpus, self.config, coverage)

    def train(self, cluster: Cluster | None = None, hooks: Sequence[Any] = ()) -> bool:
        """Returns False if it was interrupted."""
        run = self.run
        has_network = self.config.trains_network
        if hooks and not has_network:
            raise UserError("hooks need a network, and model.word_share=1 trains none.")
        if has_network:
            require_tensorflow("Training a network", " The recipe `search` needs none.")
        check_bundle_target(run.model, "Move your own files out of it: training replaces it.")
        self._write_first_config()
        if not has_network:
            log_model(self.config, None)
        bundler = Bundler(self.preparation, run)
        self.fit_words(bundler)
        keeps_earlier = has_network and run.has_earlier_model()
        if bundler.words and not run.progress().step and not keeps_earlier:
            save_bundles([self.finished(bundler.without_network())], run.model)
            later = " You can use it while the network trains." if has_network else ""
            log.info(f"The word channel is ready, as the model in {run.model}.{later}")
        if not has_network:
            self.write_config(self.config)
            return True
        plan = self.prepare_network()
        log_model(self.config, plan)
        self.write_config(plan.config)
        release_freed_memory()
        return self.train_network(plan, bundler, cluster, hooks)

    def fit_words(self, bundler: Bundler) -> None:
        """For what stands on the word channel, and is fitted once, before any network."""

    def prepare_network(self) -> Plan:
        self.preparation.prepare_network()
        self.plan = self.prepared_plan(self.run, self.config)
        log_embedding(self.preparation.coverage(), self.config)
        check_encoder(self.plan.architecture)
        return self.plan

    def train_network(
        self, plan: Plan, bundler: Bundler, cluster: Cluster | None, hooks: Sequence[Any]
    ) -> bool:
        """Returns False if it was interrupted."""
        from skipthought.estimator.train import train_network
        from skipthought.network.tensorflow.compat import RUNTIME

        run = self.run

        def export(weights: Tensors, row: dict[str, Any], is_best: bool, losses: Any) -> list[str]:
            bundle = bundler.with_network(plan, weights, {"runtime": RUNTIME, **row})
            bundle = self.finished(bundle, is_best)
            save_bundles([bundle], run.model_at(row["step"]))
            if is_best:
                save_bundles([bundle], run.model)
            return _decoded_samples(Model(bundle), plan, losses)

        if not train_network(run, plan, partial(self.first_weights, plan), export, cluster, hooks):
            return False
        embedding = plan.config.embedding
        if embedding.expand:
            (best,) = load_bundles(run.model)
            if not best.manifest.expansion:
                save_bundles([expand_vocabulary(best, embedding.init, "embedding.init")], run.model)
        return True

    def finished(self, bundle: Bundle, is_best: bool = True) -> Bundle:
        """The bundle as it is saved."""
        if self.config.teacher.keep is True:
            return with_teacher(bundle, self.preparation.teacher())
        return bundle

    def write_config(self, config: Config) -> None:
        write_text(self.run.config, config_yaml(config))

    def _write_first_config(self) -> None:
        if not has_started(self.run):
            self.write_config(self.config)

    # These need only the run's folder, so the other workers of a cluster can call them too.

    @staticmethod
    def prepared_plan(run: Run, config: Config) -> Plan:
        return Plan(config, *prepared_parts(run, config), run.progress().method)

    @staticmethod
    def first_weights(plan: Plan) -> Tensors:
        return first_weights(plan)

    @staticmethod
    def report(run: Run, plan: Plan | None, device: Device) -> None:
        from skipthought.training.check import log_checks  # scikit-learn is slow to import

        log_checks(run, plan, device)


def trainer_for(config: Config) -> type[Trainer]:
    return TRAINERS[_CLASSIFIER]() if config.data.label_field else Trainer


def prepared_plan(run: Run, config: Config) -> Plan:
    """From what is in the folder already. It writes nothing."""
    return trainer_for(config).prepared_plan(run, config)


def _decoded_samples(model: Model, plan: Plan, losses: np.ndarray) -> list[str]:
    """`losses` is [sentences, decoders], of the true neighbours."""
    corpus = plan.corpus
    rows, _ = corpus.dev.locate(plan.dev_numbers()[: len(losses)])
    # A young decoder's likeliest sentence is mostly unknown words, and one phrase over and over.
    rules = {"no_unknown": True, "no_repeat_ngram": 2, "max_length": plan.config.data.max_length}
    lines = []
    for ids, source_losses in zip(plan.source_ids(rows), losses):
        source = corpus.tokenizer.detokenize(corpus.vocabulary.spell(ids))
        lines.append(f"  {source}")
        for direction, loss in zip(plan.architecture.decoders, source_losses):
            if not loss:  # its document has no such neighbour
                continue
            side = "output:" if corpus.targets else f"{direction}:"
            options = checked_options(direction=direction, raw=bool(corpus.targets), **rules)
            # Not `model.generate`, which would warn of limits that the user did not set.
            for found in Generator(model.runtime.members, options).generate([source])[0]:
                lines.append(f"    {side:9} {found.text}  [loss on the true one: {loss:.2f}]")
    return lines
