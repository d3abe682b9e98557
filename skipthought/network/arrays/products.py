"""A matrix product whose weights are laid out once, for the widest vectors that the CPU has.

BLAS lays them out again in every call, which is much of a recurrent step, and an old one does not
know a new CPU. Here each row's sum is also made in the same order, whatever its batch.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, register_jitable

from skipthought.base.compiling import compiled

# Those that Numba compiles for, which NUMBA_CPU_FEATURES may name.
_NAMED_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = (get_host_cpu_features() if _NAMED_FEATURES is None else _NAMED_FEATURES).split(",")
# Only VNNI multiplies eight bits much faster than floats. Without AVX-512, it has another encoding.
HAS_VNNI = ("+avx512vnni" if "+avx512f" in _FEATURES else "+avxvnni") in _FEATURES
_VNNI = "vpdpbusd $2, $1, $0" if "+avx512f" in _FEATURES else "{vex} vpdpbusd $2, $1, $0"
# A tile of the result is rows × vectors × lanes, and fills most of the CPU's vector registers.
_LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
_ROWS = 8 if _LANES == 16 else 4
_VECTORS = 3
WIDTH = _VECTORS * _LANES
BLOCK_ROWS = 128  # which stay in the cache while every panel passes


def float_panels(matrix: np.ndarray) -> np.ndarray:
    """[panels, size, WIDTH]: the columns, with zeros to fill the last panel."""
    return _panels(np.asarray(matrix, np.float32))


def eight_bit_panels(matrix: np.ndarray) -> np.ndarray:
    """Panels with four rows in each 32 bits, for rows that `quantize` has written.

    Two more rows hold what each column's sum starts from, and the bits of its scale.
    """
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / 127
    whole = np.pad(np.round(matrix / scales).astype(np.int8), [(0, -len(matrix) % 4), (0, 0)])
    packed = np.ascontiguousarray(whole.T).view(np.int32).T
    starts = -128 * whole.sum(axis=0, dtype=np.int32)
    return _panels(np.vstack([packed, starts, (scales / 127).astype(np.float32).view(np.int32)]))


def product(rows: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """rows @ matrix, with some more columns of zeros."""
    products = np.empty((len(rows), len(panels) * WIDTH), np.float32)
    compiled(multiply)(np.require(rows, np.float32, ["C", "W"]), panels, products)
    return products


def _panels(matrix: np.ndarray) -> np.ndarray:
    padded = np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % WIDTH)])
    room = np.empty(padded.size + 16, matrix.dtype)
    start = -room.ctypes.data % 64 // 4  # so that no vector lies across two of the cache's lines
    panels = room[start : start + padded.size].reshape(-1, len(matrix), WIDTH)
    panels[:] = padded.reshape(len(matrix), -1, WIDTH).transpose(1, 0, 2)
    return panels


@register_jitable
def quantize(rows: np.ndarray, codes: np.ndarray) -> None:
    """A cell's output is within ±1. With that fixed scale, no row depends on its batch."""
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            codes[row, column] = np.int32(rows[row, column] * np.float32(127) + np.float32(128.5))


@register_jitable
def multiply(rows: np.ndarray, panels: np.ndarray, products: np.ndarray) -> None:
    for block in range(0, len(rows), BLOCK_ROWS):
        for panel in range(len(panels)):
            for row in range(block, min(block + BLOCK_ROWS, len(rows)), _ROWS):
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
    panel_size = builder.extract_value(panels.shape, 1)
    columns = builder.extract_value(products.shape, 1)
    number = row_count.type
    lane = ir.IntType(32)
    is_quantized = signature.args[0].dtype == types.int32
    if is_quantized:  # LLVM's own name for the instruction takes other types in each version
        binding.initialize_native_asmparser()
    floats = ir.VectorType(ir.FloatType(), _LANES)
    vector = ir.VectorType(lane, _LANES) if is_quantized else floats
    zeros = ir.Constant(vector, None)
    every_lane = ir.Constant(ir.VectorType(lane, _LANES), None)

    def vectors_at(array: Any, start: Any, kind: Any) -> list[Any]:
        offsets = (builder.add(start, number(_LANES * at)) for at in range(_VECTORS))
        return [builder.bitcast(builder.gep(array.data, [x]), kind.as_pointer()) for x in offsets]

    def panel_row(index: Any, kind: Any = vector) -> list[Any]:
        start = builder.mul(builder.add(builder.mul(panel, panel_size), index), number(WIDTH))
        return [builder.load(each, align=4) for each in vectors_at(panels, start, kind)]

    def multiply_add(values: Any, weights: Any, total: Any) -> Any:
        if is_quantized:
            kind = ir.FunctionType(vector, [vector] * 3)
            return builder.asm(kind, _VNNI, "=v,v,v,0", [values, weights, total], False)
        term = builder.fmul(values, weights, flags=["contract"])
        return builder.fadd(total, term, flags=["contract"])

    # Past the end, a tile makes the last row again.
    last = builder.sub(row_count, number(1))
    wanted = (builder.add(first_row, number(at)) for at in range(_ROWS))
    tile_rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in wanted]
    starts = panel_row(size) if is_quantized else [zeros] * _VECTORS
    sums = [[cgutils.alloca_once_value(builder, start) for start in starts] for _ in tile_rows]
    with cgutils.for_range(builder, size) as loop:
        weights = panel_row(loop.index)
        for row, totals in zip(tile_rows, sums):
            place = builder.add(builder.mul(row, size), loop.index)
            value = builder.load(builder.gep(rows.data, [place]))
            values = builder.insert_element(zeros, value, lane(0))
            values = builder.shuffle_vector(values, zeros, every_lane)
            for weight, total in zip(weights, totals):
                builder.store(multiply_add(values, weight, builder.load(total)), total)
    scales = panel_row(builder.add(size, number(1)), floats) if is_quantized else []
    for row, totals in zip(tile_rows, sums):
        results = list(map(builder.load, totals))
        if is_quantized:
            results = [builder.fmul(builder.sitofp(x, floats), y) for x, y in zip(results, scales)]
        start = builder.add(builder.mul(row, columns), builder.mul(panel, number(WIDTH)))
        for result, target in zip(results, vectors_at(products, start, floats)):
            builder.store(result, target, align=4)
