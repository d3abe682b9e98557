"""The naive Bayes that is added to the regression on terms."""

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.naive_bayes import ComplementNB

from skipthought.apps.classify.features import Examples
from skipthought.apps.classify.linear import _bayes


def test_its_weights_are_scikit_learns_with_balanced_classes():
    terms = csr_matrix(np.random.RandomState(0).poisson(0.7, (60, 12)).astype(np.float32))
    labels = np.repeat([0, 1, 2], [40, 15, 5])
    balance = 20 / np.bincount(labels)[labels]
    expected = ComplementNB(alpha=0.1).fit(terms, labels, balance).feature_log_prob_.T
    found = _bayes(terms, Examples(np.arange(60), np.eye(3)[labels]))
    np.testing.assert_allclose(found, expected - expected.mean(axis=1, keepdims=True), atol=1e-5)
