"""Rows of a table, for the vocabulary's words and for expanded ones."""

from __future__ import annotations

import numpy as np

from skipthought.modeling.ops import Table
from skipthought.system.devices import module_of


def table_rows(table: Table, ids: np.ndarray) -> np.ndarray:
    """`ids` are on the CPU. Only the rows asked for are read from a memory-mapped table."""
    own, extra, mapping = table
    xp, is_extra = module_of(own), ids >= len(own)
    rows = own[xp.asarray(np.where(is_extra, 0, ids))]
    if is_extra.any():
        found = extra[xp.asarray(ids[is_extra] - len(own))]
        mapped = found if mapping is None else found @ mapping[:-1] + mapping[-1]
        rows[xp.asarray(np.flatnonzero(is_extra))] = mapped
    return rows
