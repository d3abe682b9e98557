"""`train.start_from`."""

import shutil

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from skipthought.text.vocab import hashed
from tests import toy
from tests.word_channel.test_word_channel import TOPICS, documents


def test_a_word_channel_keeps_its_topics_and_gains_those_of_the_new_text(tmp_path):
    halves = [[text for n, text in enumerate(documents()) if n % 2 == half] for half in (0, 1)]
    skipthought.train(
        "search", tmp_path / "old", overrides={"data.corpus": halves[0], "embedding.size": 96}
    )
    with pytest.raises(UserError, match="train.start_from="):
        skipthought.train(run_dir=tmp_path / "old", overrides={"data.corpus": halves[1]})
    settings = {"data.corpus": halves[1], "train.start_from": tmp_path / "old"}
    model = skipthought.train(settings, tmp_path / "new")
    terms = set((tmp_path / "new" / "model" / "terms.txt").read_text().split())
    assert all({word, hashed(word)} & terms for word in TOPICS.ravel())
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
    model = skipthought.train(settings, tmp_path / "run")
    old = skipthought.load(trained_run)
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


@pytest.mark.slow
def test_a_kept_teacher_and_a_subword_tokeniser_are_taken_from_the_model(tmp_path):
    teacher = shutil.copytree(toy.TEACHERS / "bert", tmp_path / "teacher")
    own = {"teacher.model": teacher, "data.tokenizer": teacher, "embedding.size": 8}
    old = skipthought.train(
        "adapted", tmp_path / "old", overrides={"data.corpus": documents(20), **own}
    )
    shutil.rmtree(teacher)
    settings = {"data.corpus": documents(30), "train.start_from": tmp_path / "old"}
    for recipe in (None, "adapted"):
        for _ in range(2):  # and it resumes
            new = skipthought.train(recipe, tmp_path / str(recipe), overrides=settings)
        assert new.info()["tokenizer"]["name"] == "subwords"
        np.testing.assert_allclose(new.encode("a cat")[8:], old.encode("a cat")[8:], atol=1e-6)


@pytest.mark.slow
def test_a_model_that_learnt_from_a_folder_is_refused_until_its_teacher_is_named(tmp_path):
    old = toy.ROOT / "tests" / "stored" / "format-3" / "distilled-run"
    settings = {"data.corpus": documents(20), "train.start_from": old, "model.word_share": 1}
    with pytest.raises(UserError, match="Give it again as teacher.model"):
        skipthought.train(settings, tmp_path / "run")
    named = {"teacher.model": toy.TEACHERS / "bert", "teacher.budget": 2000}
    assert skipthought.train({**settings, **named}, tmp_path / "run").info()["terms"]["taught_size"]
