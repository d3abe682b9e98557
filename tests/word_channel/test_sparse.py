import numpy as np
from scipy import sparse

from skipthought.word_channel.table import ByTerm

TEXTS = sparse.random(9, 40, 0.1, "csr", np.float32, random_state=0)
TABLE, VECTORS = (np.random.RandomState(rows).randn(rows, 19).astype("f4") for rows in (40, 9))


def test_the_compiled_products_are_those_of_scipy():
    matrix = ByTerm.of(TEXTS)
    queries = sparse.random(5, 40, 0.3, "csr", random_state=1)
    np.testing.assert_allclose(matrix.times(TABLE), TEXTS @ TABLE, atol=1e-5)
    np.testing.assert_allclose(matrix.transposed_times(VECTORS), TEXTS.T @ VECTORS, atol=1e-5)
    expected = (queries.sign() @ TEXTS.T).toarray()
    np.testing.assert_allclose(matrix.matches(ByTerm.of(queries)), expected, atol=1e-5)


def test_a_step_is_adagrad_with_one_sum_of_squares_for_each_row():
    table = TABLE.copy()
    squares = np.ones(40, "f4")
    gradient = TEXTS.T @ VECTORS
    ByTerm.of(TEXTS).adagrad_step(VECTORS, table, squares, 0.5)
    expected = 1 + (gradient**2).sum(axis=1)
    np.testing.assert_allclose(squares, expected, rtol=1e-5)
    np.testing.assert_allclose(table, TABLE - 0.5 * gradient / expected[:, None] ** 0.5, atol=1e-5)
