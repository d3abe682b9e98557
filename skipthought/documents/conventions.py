"""Reads a whole column of dates or amounts by the one convention that fits all its values."""

from __future__ import annotations

from typing import Mapping, TypeVar

from skipthought.base.errors import UserError

Value = TypeVar("Value")


def shared_conventions(readings: Mapping[str, Mapping[str, Value]], subject: str) -> list[str]:
    """`readings` has what each text is under each convention that allows it."""
    shared: list[str] = []
    deciding = ""
    for text, by_convention in readings.items():
        left = [name for name in shared or by_convention if name in by_convention]
        if not left:
            raise UserError(
                f"{subject} mixes two ways of writing: {deciding!r} is written {shared[0]}, and "
                f"{text!r} {next(iter(by_convention))}. Write them all alike."
            )
        if left != shared:
            shared = left
            deciding = text
    return shared


def agreed_value(
    text: str, readings: Mapping[str, Value], conventions: list[str], subject: str
) -> Value:
    """By those conventions or, if none of them allows the text, by the ones that do."""
    names = [name for name in conventions if name in readings] or list(readings)
    first = readings[names[0]]
    for other in names:
        if readings[other] != first:
            raise UserError(
                f"{subject}: {text!r} can be read {names[0]} or {other}. Write dates as "
                "2024-01-31, and amounts as 1200 or 1.2."
            )
    return first
