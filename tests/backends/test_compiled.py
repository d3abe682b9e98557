"""The compiled loops, against NumPy in double precision."""

import numpy as np
import pytest

from skipthought.backends.compiled.gates import _tanh
from skipthought.backends.compiled.products import Weights


@pytest.mark.parametrize("rows, size, columns", [(0, 3, 2), (1, 1, 1), (7, 5, 49), (259, 64, 96)])
def test_a_product_of_any_shape_is_numpys(rows, size, columns):
    random = np.random.RandomState(0)
    left = random.randn(rows, size)
    right = random.randn(size, columns)
    product = Weights(right).times(left)
    np.testing.assert_allclose(product[:, :columns], left @ right, atol=2e-5)
    assert not product[:, columns:].any()


def test_the_rational_tanh_is_close_everywhere():
    values = np.linspace(-30, 30, 6001, dtype=np.float32)
    np.testing.assert_allclose(list(map(_tanh, values)), np.tanh(values.astype(float)), atol=4e-7)
