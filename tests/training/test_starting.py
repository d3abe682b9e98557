"""`train.start_from`."""

import shutil

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from tests import toy
from tests.training.test_word_channel import TOPICS, documents


def test_a_word_channel_keeps_its_topics_and_gains_those_of_the_new_text(tmp_path):
    halves = [[text for n, text in enumerate(documents()) if n % 2 == half] for half in (0, 1)]
    skipthought.train(
        "search", tmp_path / "old", overrides={"data.corpus": halves[0], "embedding.size": 96}
    )
    with pytest.raises(UserError, match="train.start_from="):
        skipthought.train(run_dir=tmp_path / "old", overrides={"data.corpus": halves[1]})
    settings = {"data.corpus": halves[1], "train.start_from": tmp_path / "old"}
    model = skipthought.train(settings, tmp_path / "new")
    assert set(TOPICS.ravel()) <= set(
        (tmp_path / "new" / "model" / "terms.txt").read_text().split()
    )
    cosines = model.encode(TOPICS[:, 0]) @ model.encode(map(" ".join, TOPICS[:, 1:4])).T
    is_right = cosines.argmax(axis=1) == range(20)
    assert min(is_right[::2].mean(), is_right[1::2].mean()) >= 0.5  # chance is 0.05
    shutil.rmtree(tmp_path / "old")
    assert skipthought.train(settings, tmp_path / "new").dimension == 96


@toy.needs_tensorflow
def test_a_network_keeps_its_rule_under_another_vocabulary(trained_run, tmp_path):
    (tmp_path / "in.txt").write_text("new words\nf f e\n\n" * 40)
    data = {"data.corpus": [tmp_path / "in.txt", toy.write_corpus(tmp_path / "toy.txt", 20)]}
    still = {"train.max_steps": 1, "train.learning_rate": 1e-9, "model.word_share": 0}
    settings = {**data, **still, "data.format": "sentences", "train.start_from": trained_run}
    model, old = skipthought.train(settings, tmp_path / "run"), skipthought.load(trained_run)
    assert model.tokenize("a f", ids=True) != old.tokenize("a f", ids=True)
    np.testing.assert_allclose(
        *(each.encode("a f", thought_only=True) for each in (model, old)), atol=1e-5
    )
    assert model.generate("a b")[0][0].text == "b c"


def test_a_run_that_has_lost_its_checkpoints_is_refused_and_keeps_its_model(run_copy):
    shutil.rmtree(run_copy / "checkpoints")
    before = toy.snapshot(run_copy)
    with pytest.raises(UserError, match="no checkpoints.*train.start_from"):
        skipthought.train(run_dir=run_copy)
    assert toy.snapshot(run_copy) == before
