"""`SkipThoughtClassifier`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_checks

from skipthought import SkipThoughtClassifier, UserError
from tests.apps.classify import pile
from tests.apps.classify.test_answers import several

TEXTS = [text for text, _ in pile.rows(120, 0)]


def classifier():
    return SkipThoughtClassifier(settings=pile.SETTINGS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_checks_and_works_in_its_tools():
    estimator_checks.check_estimator(classifier())
    for name in ["no_attributes_set_in_init", "get_params_invariance", "set_params"]:
        getattr(estimator_checks, f"check_{name}")("SkipThoughtClassifier", classifier())
    with pytest.raises(NotFittedError):
        classifier().predict(TEXTS)
    assert cross_val_score(classifier(), TEXTS, [0, 1, 2] * 40, cv=2).min() > 0.8


@pytest.mark.parametrize(
    "values, dtype",
    [
        ([10, 9, 2], "Int64"),
        ([1.0, 2.0, 3.0], float),
        (["b", "A", "c"], object),
        ([True, False, False], object),
    ],
)
def test_labels_come_back_as_they_were_given_and_missing_values_are_allowed(values, dtype):
    texts = pd.Series([*TEXTS, None, TEXTS[0] + " again"])
    labels = pd.Series([*values * 40, values[0], None], dtype=dtype)
    fitted = pickle.loads(pickle.dumps(classifier().fit(texts, labels)))
    assert fitted.classes_.tolist() == sorted(set(values))
    assert fitted.score(texts, labels) >= 120 / 121
    found = fitted.predict(texts).tolist()
    assert found[:120] == values * 40 and type(found[0]) is type(values[0])
    assert fitted.predict_proba(TEXTS[:1])[0, sorted(set(values)).index(values[0])] > 0.5


def test_several_labels_come_back_as_lists_or_as_a_matrix():
    texts, labels = zip(*several(300, 0))
    assert classifier().fit(texts, labels).predict(texts[:20]).tolist() == list(labels[:20])
    matrix = np.array([[name in row for name in ["none", *pile.NAMES]] for row in labels], int)
    np.testing.assert_array_equal(classifier().fit(texts, matrix).predict(texts[:20]), matrix[:20])


def test_labels_that_would_be_merged_are_refused():
    with pytest.raises(UserError, match="would be one"):
        classifier().fit(TEXTS, ["a", "A", "b"] * 40)


def test_nested_lists_of_zeros_and_ones_are_a_matrix():
    texts, labels = zip(*several(300, 0))
    flags = [[int(name in row) for name in pile.NAMES] for row in labels]
    fitted = classifier().fit(texts, flags)
    assert fitted.predict(texts[:20]).tolist() == flags[:20]
    assert fitted.score(texts[:20], flags[:20]) == 1


def test_any_string_is_a_label_and_the_probabilities_sum_to_one():
    labels = ["[1]", "['a', 'b']", "two\nlines"] * 40
    fitted = classifier().fit(TEXTS, labels)
    assert fitted.predict(TEXTS).tolist() == labels
    np.testing.assert_allclose(fitted.predict_proba([*TEXTS, ""]).sum(axis=1), 1, rtol=1e-12)


def test_labels_of_different_types_are_refused():
    with pytest.raises(UserError, match="different types, such as 1, 'a'"):
        classifier().fit(TEXTS, [1, "a"] * 60)
