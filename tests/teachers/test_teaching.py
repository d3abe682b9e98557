"""The recipes `distilled` and `adapted`."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import skipthought
from skipthought import Model, UserError
from skipthought.model.member import Member
from skipthought.model.storage.run import Run
from skipthought.teachers import distilling as targets
from skipthought.teachers.distilling import TeacherTargets, target_texts
from skipthought.teachers.reading import read_pretrained
from tests import toy
from tests.word_channel.test_word_channel import documents

TEXTS = ["the cat", "A dog is here.", "boats"]
TINY = {
    "data.corpus": documents(40),
    "teacher.model": toy.TEACHERS / "bert",
    "teacher.budget": 20_000,
    "embedding.size": 18,
    "train.max_steps": 3,
}
WORDS_ALONE = {**TINY, "model.word_share": 1}


def test_the_targets_keep_within_the_budget_and_hold_the_teachers_words():
    def cost(text):
        return len(text.split()) + 2

    words = [f"new{number}" for number in range(50)]
    texts, singles = target_texts(documents(400), words, cost, budget=5000)
    assert 4900 < sum(map(cost, texts)) <= 5000
    assert set(words) <= set(texts[:singles]) and "new" in " ".join(texts[singles:])


@pytest.mark.network
def test_a_student_knows_words_that_its_corpus_lacks_and_runs_on_numpy_alone(tmp_path):
    corpus = [*documents(40), "The quick brown fox jumps over the lazy dog."]
    settings = {"data.corpus": corpus, "teacher.model": toy.MINILM, "teacher.budget": 40_000}
    model = skipthought.train(
        "distilled", tmp_path, overrides={**WORDS_ALONE, **settings, "embedding.size": 64}
    )
    cosines = model.encode(["film", "ocean"]) @ model.encode(["movie", "sea"]).T
    assert cosines.diagonal().min() > max(cosines[0, 1], cosines[1, 0]) + 0.15
    card = (tmp_path / "model" / "README.md").read_text("utf-8")
    assert "all-MiniLM-L6-v2" in card and "apache-2.0" in card
    program = (
        "import sys; sys.modules.update(onnxruntime=None, tokenizers=None, tensorflow=None)\n"
        f"import skipthought; skipthought.load({str(tmp_path)!r}).encode('a film')"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_teacher_is_asked_about_each_text_once_even_across_a_stop(tmp_path, monkeypatch):
    asked = []
    vectors = Member.vectors

    def stopping_once(teacher, texts, *others):
        asked.append(len(texts))
        if len(asked) == 4:
            raise KeyboardInterrupt
        return vectors(teacher, texts, *others)

    monkeypatch.setattr(targets, "_SHARD_TEXTS", 100)
    unbroken = skipthought.train("distilled", tmp_path / "a" / "run", overrides=WORDS_ALONE)
    monkeypatch.setattr(Member, "vectors", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        skipthought.prepare("distilled", tmp_path / "b" / "run", overrides=WORDS_ALONE)
    skipthought.prepare("distilled", tmp_path / "b" / "run", overrides=WORDS_ALONE)
    monkeypatch.undo()
    resumed = skipthought.train("distilled", tmp_path / "b" / "run", overrides=WORDS_ALONE)
    assert sum(asked) - asked[3] == resumed.info()["provenance"]["teacher"]["texts"]
    np.testing.assert_array_equal(resumed.encode(TEXTS), unbroken.encode(TEXTS))


def test_a_run_that_is_prepared_again_without_its_teacher_keeps_nothing_of_it(tmp_path):
    settings = {**TINY, "model.hidden_size": 16}
    skipthought.prepare(settings, tmp_path / "run")
    skipthought.prepare({**settings, "teacher.model": None}, tmp_path / "run")
    skipthought.prepare({**settings, "teacher.model": None}, tmp_path / "other" / "run")
    again, fresh = (
        sorted(path.relative_to(run) for path in run.glob("prepared/*/*"))
        for run in (tmp_path / "run", tmp_path / "other" / "run")
    )
    assert again == fresh


@pytest.mark.network
@toy.needs_tensorflow
def test_a_network_learns_the_teachers_vectors_and_is_exported(tmp_path):
    shape = {"model.hidden_size": 16, "train.batch_size": 16, "train.learning_rate": 0.02}
    limits = {"train.max_steps": 100, "train.max_epochs": None}
    settings = {**TINY, **shape, **limits, "teacher.model": toy.MINILM, "teacher.budget": 10_000}
    model = skipthought.train("distilled", tmp_path / "run", overrides=settings)
    wanted = TeacherTargets.open(tmp_path / "run" / "prepared" / "lessons")
    best_constant = np.linalg.norm(wanted.vectors[wanted.split()[1]].mean(axis=0, dtype=float))
    cosine = Run(tmp_path / "run").read_metrics()[-1]["dev_teacher_cosine"]
    assert 1 - cosine < (1 - best_constant) / 2
    assert model.dimension == 3 * 18  # the two tables of terms, and the thought channel
    skipthought.export(model, tmp_path / "model.onnx")  # which checks its vectors


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    teacher = shutil.copytree(toy.TEACHERS / "bert", folder / "teacher")
    skipthought.train("adapted", folder / "run", overrides={**TINY, "teacher.model": teacher})
    shutil.rmtree(teacher)
    return folder / "run"


def test_a_kept_teacher_is_half_of_a_cosine_and_travels_in_the_bundle(adapted, tmp_path):
    skipthought.export(adapted, tmp_path / "bundle")
    teacher = Model(read_pretrained(toy.TEACHERS / "bert", "teacher.model"))
    ours, theirs = (
        each.encode(TEXTS, prompt_name="query")
        for each in (skipthought.load(tmp_path / "bundle"), teacher)
    )
    np.testing.assert_allclose(ours[:, 18:], theirs / np.sqrt(2), atol=1e-6)


def test_an_index_gives_a_kept_teacher_its_prompts(adapted, tmp_path):
    model = skipthought.load(adapted)
    index = skipthought.index(model, dict(zip("abc", TEXTS)), tmp_path / "index")
    (hits,) = index.search("a cat", mode="vectors")
    cosines = np.array(model.embed_documents(TEXTS)) @ model.embed_query("a cat")
    assert [hit.score for hit in hits] == pytest.approx(sorted(cosines)[::-1], abs=1e-5)


@pytest.mark.parametrize("format", ["onnx", "saved-model"])
def test_an_export_that_cannot_carry_the_teacher_says_so(adapted, tmp_path, format):
    with pytest.raises(UserError, match="keeps its teacher"):
        skipthought.export(adapted, tmp_path / "out", format=format)
    assert not list(tmp_path.iterdir())
