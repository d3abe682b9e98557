"""A corpus of pairs: two files, line beside line."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Iterator, Sequence

from skipthought.base.console import counted
from skipthought.base.errors import UserError
from skipthought.base.reading import read_line_pairs


def read_side(files: Sequence[Path], encoding: str, side: int) -> Iterator[str]:
    """The sources (0) or the targets (1). A pair with a blank side is left out."""
    return (pair[side] for pair in _line_pairs(files, encoding) if all(map(str.strip, pair)))


def count_blank_pairs(files: Sequence[Path], encoding: str, key: str) -> int:
    """Also finds unequal or empty files, long before tokenising would."""
    whole = Counter(all(map(str.strip, pair)) for pair in _line_pairs(files, encoding))
    if whole[True] < 2:
        raise UserError(
            f"{key}: found {counted(whole[True], 'pair')} with text on both sides, and "
            f"{whole[False]:,} without. At least 2 are needed."
        )
    return whole[False]


def _line_pairs(files: Sequence[Path], encoding: str) -> Iterator[tuple[str, str]]:
    return read_line_pairs(files[0], files[1], encoding, "data.encoding")
