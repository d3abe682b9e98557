"""The compiled loops, against NumPy in double precision."""

import numpy as np
import pytest

from skipthought.base.compiling import compiled
from skipthought.network.arrays.compiled import _tanh
from skipthought.network.arrays.products import (
    HAS_VNNI,
    WIDTH,
    eight_bit_panels,
    float_panels,
    multiply,
    product,
    quantize,
)


@pytest.mark.parametrize("rows, size, columns", [(0, 3, 2), (1, 1, 1), (7, 5, 49), (259, 64, 96)])
def test_a_product_of_any_shape_is_numpys(rows, size, columns):
    random = np.random.RandomState(0)
    left = random.randn(rows, size)
    right = random.randn(size, columns)
    found = product(left, float_panels(right))
    np.testing.assert_allclose(found[:, :columns], left @ right, atol=2e-5)
    assert not found[:, columns:].any()


def test_the_rational_tanh_is_close_everywhere():
    values = np.linspace(-30, 30, 6001, dtype=np.float32)
    np.testing.assert_allclose(list(map(_tanh, values)), np.tanh(values.astype(float)), atol=4e-7)


@pytest.mark.skipif(not HAS_VNNI, reason="This CPU has no VNNI")
def test_an_eight_bit_product_is_exact_for_whole_numbers():
    random = np.random.RandomState(0)
    left = random.randint(-127, 128, (11, 7))
    right = np.vstack([random.randint(-127, 128, (6, 50)), np.full(50, 127)])
    codes = np.zeros((11, 8), np.uint8)
    quantize(np.float32(left / 127), codes)
    panels = eight_bit_panels(right)
    found = np.empty((11, len(panels) * WIDTH), np.float32)
    compiled(multiply)(codes.view(np.int32), panels, found)
    np.testing.assert_allclose(found[:, :50], left @ right / 127, rtol=1e-6)
