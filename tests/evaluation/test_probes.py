"""The probes and metrics, against scikit-learn and SciPy used plainly."""

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import normalize

from skipthought.evaluation import sentence_tasks
from skipthought.evaluation.metrics import share_right
from skipthought.evaluation.regression import fit_and_predict
from skipthought.evaluation.search_tasks import NeighborCheck
from skipthought.evaluation.sentence_tasks import ClassesTask, Examples, RelatednessTask


def blobs(count, classes, size=12):
    random = np.random.RandomState(classes)
    labels = random.randint(0, classes, count)
    noise = random.randn(count, size) * np.linspace(0.2, 4, size)
    return normalize(1 + 0.5 * random.randn(classes, size)[labels] + noise).astype(
        np.float32
    ), labels


def plain(C=1.0):
    return LogisticRegression(C=C, tol=1e-8, max_iter=5000)


def examples(rows, gold):
    return Examples([(str(row),) for row in rows], gold[rows])


def lookup(features):
    return lambda texts: features[list(map(int, texts))]


def searched(features, labels, folds):
    return GridSearchCV(plain(), {"C": sentence_tasks.C_GRID}, cv=PredefinedSplit(folds)).fit(
        features, labels
    )


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("matrix", [np.array, sparse.csr_matrix])
def test_probabilities_match_scikit_learn(classes, matrix):
    features, labels = blobs(400, classes)
    sets = np.arange(400)[:, None] % 3 != [0, 1]
    Cs = np.array([1.0, 256.0])
    ours = list(fit_and_predict(matrix(features), np.eye(classes)[labels], sets, Cs))
    for i, rows in enumerate(sets.T):
        for j, C in enumerate(Cs):
            theirs = plain(C).fit(features[rows], labels[rows]).predict_proba(features)
            np.testing.assert_allclose(ours[i][:, :, j], theirs, atol=0.01)


def test_cross_validation_chooses_the_strength_inside_each_training_part(monkeypatch):
    monkeypatch.setattr(sentence_tasks, "FOLDS", 4)
    features, labels = blobs(240, 2)
    folds = sentence_tasks.folds_of(labels)
    expected = np.empty(240, int)
    for fold in range(4):
        rest = folds != fold
        expected[~rest] = searched(features[rest], labels[rest], folds[rest]).predict(
            features[~rest]
        )
    task = ClassesTask("toy", examples(np.arange(240), labels))
    assert np.mean(task.predict(lookup(features)) == expected) > 0.99


@pytest.mark.parametrize("has_dev", [False, True])
def test_fixed_splits_match_scikit_learn_and_never_read_the_test_labels(has_dev):
    features, labels = blobs(700, 3)
    train, dev, test = np.split(np.arange(700), [200, 400])
    if has_dev:
        fitted = [plain(c).fit(features[train], labels[train]) for c in sentence_tasks.C_GRID]
        best = max(fitted, key=lambda model: model.score(features[dev], labels[dev]))
    else:
        best = searched(features[train], labels[train], sentence_tasks.folds_of(labels[train]))
    parts = [examples(test, np.zeros(700, int)), examples(train, labels), examples(dev, labels)]
    guesses = ClassesTask("toy", *parts[: 2 + has_dev]).predict(lookup(features))
    assert np.mean(guesses == best.predict(features[test])) > 0.99


def test_relatedness_matches_a_softmax_over_spread_scores(monkeypatch):
    monkeypatch.setattr(sentence_tasks, "C_GRID", np.array([8.0]))
    vectors, _ = blobs(600, 2)
    u = vectors[:300]
    v = vectors[300:]
    scores = 3 + 1.9 * (u * v).sum(axis=1)
    pairs = Examples([(str(row), str(row + 300)) for row in range(300)], scores)
    features = np.hstack([u * v, abs(u - v)])
    lower = np.floor(scores)
    theirs = plain(8).fit(
        np.vstack([features, features]),
        np.append(lower, lower + 1),
        sample_weight=np.append(lower + 1 - scores, scores - lower),
    )
    ours = RelatednessTask("toy", pairs, pairs, pairs).predict(lookup(vectors))
    np.testing.assert_allclose(ours, theirs.predict_proba(features) @ theirs.classes_, atol=0.02)


def test_metrics_match_scipy_and_scikit_learn():
    gold, guess = np.random.RandomState(0).randint(1, 6, (2, 50)).astype(float)
    assert RelatednessTask("toy", Examples([], gold)).judge(guess).scores == pytest.approx(
        {
            "pearson": 100 * stats.pearsonr(gold, guess)[0],
            "spearman": 100 * stats.spearmanr(gold, guess)[0],
            "mse": metrics.mean_squared_error(gold, guess),
        }
    )
    gold, guess = np.where([gold > 2, guess > 3], "1", "0")
    outcome = ClassesTask("toy", Examples([], gold), reports_f1=True).judge(guess)
    assert outcome.scores["f1"] == pytest.approx(100 * metrics.f1_score(gold, guess, pos_label="1"))


def test_the_bootstrap_is_paired_and_as_wide_as_theory_says():
    right = np.arange(2500) % 2 == 0
    assert share_right(right).resampled.std() == pytest.approx(100 * 0.5 / 50, rel=0.1)
    one_more = right | (np.arange(2500) == 1)
    assert (share_right(one_more).resampled - share_right(right).resampled).min() == 0


def test_a_quick_cross_validation_chooses_c_on_one_other_fold():
    labels = np.arange(100) % 2
    folds = sentence_tasks.folds_of(labels)

    def fit(targets, trains_on):
        """The first C is right on even folds, and the second on odd ones."""
        for is_trained in trains_on.T:
            assert len(set(folds[~is_trained] // 2)) == 1
            is_right = (folds[:, None] % 2 == np.arange(2))[:, None]
            yield np.where(is_right, targets[:, :, None], 1 - targets[:, :, None])

    # A fold that had chosen by its own rows would get them right.
    assert (sentence_tasks.cross_validated(fit, labels, is_quick=True) != labels).all()


def test_the_neighbour_check_is_at_chance_for_an_encoder_that_knows_only_the_document():
    check = NeighborCheck([[str(row) for row in range(start, start + 120)] for start in (0, 120)])
    assert check.run(lookup(np.eye(2)[np.arange(240) // 120])).main == pytest.approx(1)
    assert check.run(lookup(np.eye(241)[:-1] + np.eye(241)[1:])).main == 100
    assert check.protocol() == {"sentences": 238, "candidates": 100, "share_from_same_document": 1}
