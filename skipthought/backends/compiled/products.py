"""A matrix product whose weights are laid out once, for the widest vectors that the CPU has.

BLAS lays them out again in every call, which is much of a recurrent step, and an old one does not
know a new CPU. Here each row's sum is also made in the same order, whatever its batch.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from skipthought.system.compiling import compiled

_FEATURES = get_host_cpu_features().split(",")
# A tile of the result is rows × vectors × lanes, and fills most of the CPU's vector registers.
_LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
_ROWS = 8 if _LANES == 16 else 4
_VECTORS = 3
_WIDTH = _VECTORS * _LANES
_BLOCK_ROWS = 128  # which stay in the cache while every panel passes


class Weights:
    def __init__(self, matrix: np.ndarray) -> None:
        size, columns = matrix.shape
        padded = np.pad(matrix, [(0, 0), (0, -columns % _WIDTH)])
        self._panels = _aligned((padded.shape[1] // _WIDTH, size, _WIDTH))
        self._panels[:] = padded.reshape(size, -1, _WIDTH).transpose(1, 0, 2)

    def times(self, rows: np.ndarray) -> np.ndarray:
        """rows @ matrix, with some more columns of zeros."""
        products = np.empty((len(rows), len(self._panels) * _WIDTH), np.float32)
        compiled(_multiply)(np.require(rows, np.float32, ["C", "W"]), self._panels, products)
        return products


def _aligned(shape: tuple[int, ...]) -> np.ndarray:
    """So that no vector lies across two of the cache's lines."""
    count = int(np.prod(shape))
    values = np.empty(count + 16, np.float32)
    start = -values.ctypes.data % 64 // 4
    return values[start : start + count].reshape(shape)


def _multiply(rows: np.ndarray, panels: np.ndarray, products: np.ndarray) -> None:
    for block in range(0, len(rows), _BLOCK_ROWS):
        for panel in range(len(panels)):
            for row in range(block, min(block + _BLOCK_ROWS, len(rows)), _ROWS):
                _tile(rows, panels, products, row, panel)  # type: ignore[call-arg]


@intrinsic
def _tile(_: Any, rows: Any, panels: Any, products: Any, row: Any, panel: Any) -> Any:
    """Fills one tile. It is written in LLVM's terms, as Numba has no vectors of its own."""
    return types.void(rows, panels, products, row, panel), _write_tile


def _write_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    rows, panels, products = (
        context.make_array(kind)(context, builder, array)
        for kind, array in zip(signature.args[:3], arguments)
    )
    first_row, panel = arguments[3:]
    row_count, size = cgutils.unpack_tuple(builder, rows.shape)
    columns = builder.extract_value(products.shape, 1)
    number = row_count.type
    vector = ir.VectorType(ir.FloatType(), _LANES)
    lane = ir.IntType(32)
    every_lane = ir.Constant(ir.VectorType(lane, _LANES), None)

    def vectors_at(array: Any, start: Any) -> list[Any]:
        offsets = (builder.add(start, number(_LANES * at)) for at in range(_VECTORS))
        return [builder.bitcast(builder.gep(array.data, [x]), vector.as_pointer()) for x in offsets]

    # Past the end, a tile makes the last row again.
    last = builder.sub(row_count, number(1))
    wanted = (builder.add(first_row, number(at)) for at in range(_ROWS))
    tile_rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in wanted]
    zeros = ir.Constant(vector, None)
    sums = [[cgutils.alloca_once_value(builder, zeros) for _ in range(_VECTORS)] for _ in tile_rows]
    with cgutils.for_range(builder, size) as loop:
        start = builder.mul(builder.add(builder.mul(panel, size), loop.index), number(_WIDTH))
        weights = [builder.load(each, align=4) for each in vectors_at(panels, start)]
        for row, totals in zip(tile_rows, sums):
            place = builder.add(builder.mul(row, size), loop.index)
            value = builder.load(builder.gep(rows.data, [place]))
            values = builder.insert_element(zeros, value, lane(0))
            values = builder.shuffle_vector(values, zeros, every_lane)
            for weight, total in zip(weights, totals):
                term = builder.fmul(values, weight, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    for row, totals in zip(tile_rows, sums):
        start = builder.add(builder.mul(row, columns), builder.mul(panel, number(_WIDTH)))
        for total, target in zip(totals, vectors_at(products, start)):
            builder.store(builder.load(total), target, align=4)
