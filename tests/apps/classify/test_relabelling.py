"""Until a classifier has learnt its new labels, the earlier one stays and works."""

import os
import signal

import pytest

import skipthought
from skipthought import UserError
from skipthought.model.storage.run import Run
from skipthought.training.trainer import Trainer
from tests import toy
from tests.apps.classify import pile
from tests.apps.classify.test_labels import SMALL, table, train

ROWS = pile.with_few_labels(120, 30)
RELABELLED = [(text, label and f"{label}s") for text, label in pile.with_few_labels(120, 45)]
KIND = {"data.label_field": "kind"}
NETWORK = {**SMALL, "train.max_steps": 2, "data.dev": "dev.csv"}


def uses_of(run):
    scores = skipthought.evaluate(run, controls=False)["model"]
    return sorted(toy.snapshot(run / "model").values()), scores, skipthought.audit(run)


def stop(*_):
    raise KeyboardInterrupt


def interrupt(*_):
    os.kill(os.getpid(), signal.SIGINT)


def test_prepare_leaves_the_earlier_model_working_and_train_then_replaces_it(tmp_path):
    run = tmp_path / "run"
    pool = table(tmp_path / "pool.csv", ROWS)
    skipthought.train("classify", run, overrides={**pile.SETTINGS, **KIND, "data.corpus": pool})
    before = uses_of(run)
    for name, rows in [("first.csv", pile.with_few_labels(120, 40)), ("second.csv", RELABELLED)]:
        skipthought.prepare(None, run, overrides={"data.corpus": table(tmp_path / name, rows)})
        assert uses_of(run) == before
    assert skipthought.train(None, run).labels == ["ants", "bees", "cows"]
    assert skipthought.evaluate(run, controls=False)["protocol"]["examples"]["HeldOutRows"] == 45
    assert uses_of(run / "earlier") == before


@toy.needs_tensorflow
def test_an_interrupted_network_leaves_the_earlier_model_working(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = tmp_path / "run"
    table(tmp_path / "dev.csv", pile.rows(9, 1))
    train(tmp_path, ROWS, **NETWORK)
    before = uses_of(run)
    table(tmp_path / "dev.csv", [(text, f"{label}s") for text, label in pile.rows(9, 1)])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "train_network", stop)
        train(tmp_path, RELABELLED, **NETWORK)
    assert uses_of(run) == before
    with monkeypatch.context() as patch:  # Ctrl-C in the first step, which saves a checkpoint
        patch.setattr("skipthought.estimator.hooks.CheckpointHook.before_run", interrupt)
        skipthought.train(None, run)
    assert Run(run).progress().step == 1 and uses_of(run) == before
    with pytest.raises(UserError, match="Cannot resume"):
        skipthought.train(None, run, overrides={"model.hidden_size": 6})
    assert skipthought.train(None, run).labels == ["ants", "bees", "cows"]
    assert uses_of(run / "earlier") == before
