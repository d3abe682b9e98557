"""A recurrent cell that reads a sentence forward, or one for each direction."""

from __future__ import annotations

from skipthought.modeling.cells import Cell
from skipthought.modeling.ops import Ops, Pooling, Tokens
from skipthought.modeling.weights import Source


class RecurrentLayer:
    def __init__(
        self,
        cell: type[Cell],
        source: Source,
        scope: str,
        input_size: int,
        size: int,
        bidirectional: bool,
    ) -> None:
        directions = ["forward", "backward"] if bidirectional else ["forward"]
        cell_size = size // len(directions)
        self.cells = {
            direction: cell.take(source, f"{scope}/{direction}", input_size, cell_size)
            for direction in directions
        }

    def __call__(self, ops: Ops, inputs: Tokens) -> list[tuple[Tokens, Pooling]]:
        parts: list[tuple[Tokens, Pooling]] = [(ops.recur(self.cells["forward"], inputs), "last")]
        if "backward" in self.cells:
            parts.append((ops.recur(self.cells["backward"], inputs, backward=True), "first"))
        return parts
