"""The classifiers that the report sets beside the model's, against scikit-learn's own."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline

import skipthought
from skipthought.apps.classify.baselines import tuned_decisions
from skipthought.apps.classify.heads import OneLabel
from skipthought.apps.classify.labelled import Fold
from tests import toy
from tests.apps.classify import pile
from tests.apps.classify.test_labels import WORDS_ALONE, table, train
from tests.evaluation.test_probes import blobs
from tests.word_channel.test_word_channel import made_up_words

TUNING = {"C": [2, 16, 128], "class_weight": [None, "balanced"]}


def uneven_rows(count, seed):
    """Each text has two words of its class among ten others, and one class is far the largest."""
    random = np.random.RandomState(seed)
    words = np.reshape(made_up_words(6 * 12, seed=6), (6, 12))
    labels = random.choice(5, count, p=[0.4, 0.15, 0.15, 0.15, 0.15])
    texts = [[*random.choice(words[label], 2), *random.choice(words[5], 10)] for label in labels]
    return [(" ".join(text), f"class {label}") for text, label in zip(texts, labels)]


def test_the_tuned_regression_is_that_of_a_grid_search():
    features, labels = blobs(700, 4)
    labels[:120] = 0
    fold_of = np.arange(300) % 5
    folds = [Fold(np.flatnonzero(fold_of != n), np.flatnonzero(fold_of == n)) for n in range(5)]
    plain = LogisticRegression(tol=1e-8, max_iter=5000)
    search = GridSearchCV(plain, TUNING, cv=PredefinedSplit(fold_of)).fit(
        features[:300], labels[:300]
    )
    head = OneLabel(4)
    final = Fold(np.arange(300), np.arange(300, 700))
    ours = tuned_decisions([lambda _: features], head.targets(labels[:300]), folds, head, final)
    assert np.mean(ours.argmax(axis=1) == search.predict(features[300:])) > 0.98


def test_the_controls_do_as_well_as_scikit_learn_with_all_the_labels(tmp_path):
    rows = uneven_rows(60, seed=0)
    test = uneven_rows(1000, seed=1)
    train(tmp_path, rows, **WORDS_ALONE)
    other = skipthought.Model(
        toy.random_bundle(made_up_words(72, seed=6), embedding_size=64, word_share=1)
    )
    results = skipthought.evaluate(
        tmp_path / "run", table(tmp_path / "test.csv", test), against=other
    )
    regression = GridSearchCV(LogisticRegression(max_iter=1000), TUNING)
    for name, features in [
        ("tfidf", TfidfVectorizer(sublinear_tf=True)),
        ("Other model 1", skipthought.SkipThoughtTransformer(other)),
    ]:
        theirs = make_pipeline(features, regression).fit(*zip(*rows)).score(*zip(*test))
        assert results["controls"][name]["test"]["accuracy"] == pytest.approx(100 * theirs, abs=3)


@pytest.mark.parametrize("count", [0, 8], ids=["names alone", "and labels"])
def test_tfidf_learns_the_classes_that_the_model_had_only_described(tmp_path, count):
    described = [(name, " ".join(pile.OWN[name])) for name in pile.NAMES]
    classes = table(tmp_path / "classes.csv", described, ["label", "description"])
    rows = pile.rows(count, 0, ["ant", "bee"]) + pile.with_few_labels(30, 0)
    train(tmp_path, rows, **pile.SETTINGS, **{"data.classes": str(classes)})
    cows = [(" ".join(pile.OWN["cow"][start:]), "cow") for start in (1, 2, 3)]
    tested = table(tmp_path / "test.csv", cows)  # too few to learn from
    results = skipthought.evaluate(tmp_path / "run", tested)
    assert results["controls"]["tfidf"]["test"]["accuracy"] == 100
