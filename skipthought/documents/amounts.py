"""Numbers and amounts of money, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal

import regex

_UNIT = regex.compile(r"(?:\b[A-Z]{1,2})?\p{Sc}|%|(?<![A-Za-z])[A-Z]{3}(?![A-Za-z-])")
_MARKS = {"with a decimal point": (".", ","), "with a decimal comma": (",", ".")}
_LAYOUTS = {
    name: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}(?:[{group} '’]\d\d\d?)*[{group} '’]\d{{3}}|\d+|(?=[{point}]\d))"
        rf"(?:[{point}]\d*)?(?:[eE][+-]?\d{{1,3}})?"
    )
    for name, (point, group) in _MARKS.items()
}


def amount_readings(text: str) -> dict[str, Decimal]:
    """The number that it is under each convention that allows it."""
    text = unicodedata.normalize("NFKC", text[:100])  # for full-width digits
    bare = " ".join(_UNIT.sub("", text, 1).replace("−", "-").split())
    bare = re.sub(r"^\((.*)\)$|^- (.*)", lambda negative: f"-{negative[1] or negative[2]}", bare)
    return {
        name: Decimal(re.sub(f"[{group} '’]", "", bare).replace(point, "."))
        for name, (point, group) in _MARKS.items()
        if _LAYOUTS[name].fullmatch(bare)
    }


def unit_of(text: str) -> str:
    """Such as $, EUR or %. It is empty if there is none."""
    return "".join(_UNIT.findall(text)[:1])
