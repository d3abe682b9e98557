"""A number as a spreadsheet shows it, by a format code of ECMA-376, part 1, section 18.8.31."""

from __future__ import annotations

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|(?<=[s\]])\.0+|.',
    re.IGNORECASE | re.DOTALL,
)
_CODE = re.compile(r"general|am/pm|a/p|e[+-]|[ymdhs]+|\[[hms]+\]|\.0+|[0#?.,%/@]")
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")
_ORDERS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"=": operator.eq, "<>": operator.ne},
}
_DIGITS = ("0", "#", "?")
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_KEPT_DIGITS = Context(15, ROUND_HALF_UP)  # a spreadsheet shows no more
_EXACT = Context(1000, ROUND_HALF_UP)


class _Token(NamedTuple):
    code: str  # such as 0 or yyyy. It is empty for plain text
    text: str


class _Section(NamedTuple):
    tokens: list[_Token]
    condition: tuple[str, Decimal] | None


def shown_number(written: str, layout: str, epoch: datetime) -> str:
    """`epoch` is day 0. A whole date is given as 2024-01-31, since its look follows the locale."""
    number = Decimal(written)
    if not written.lstrip("-").isdigit():
        number = _KEPT_DIGITS.plus(number)
    tokens, has_own_sign = _section_for(number, layout)
    codes = [token.code for token in tokens]
    if any(code.lstrip("[").startswith(tuple("ymdhs")) for code in codes):
        try:
            return _as_time(number, tokens, epoch)
        except OverflowError:
            return _general(number)
    if "general" in codes or "@" in codes:
        whole = _general(abs(number))
        text = "".join(whole if code in ("general", "@") else text for code, text in tokens)
    elif "/" in codes and "?" in codes:
        text = _as_fraction(abs(number), tokens)
    else:
        text = _as_digits(abs(number), tokens)
    is_signed = number < 0 and not has_own_sign and re.search("[1-9]", text)
    return f"{'-' if is_signed else ''}{text.strip()}"


def shown_text(text: str, layout: str) -> str:
    """A format may add words to a text, or hide it."""
    sections = _sections(layout)
    tokens = sections[-1].tokens
    if len(sections) < 4 and all(token.code != "@" for token in tokens):
        return text
    return "".join(text if code in ("@", "general") else plain for code, plain in tokens)


@lru_cache(maxsize=1024)
def _sections(layout: str) -> list[_Section]:
    """Unless they have conditions, the sections are for positives, negatives, zero and text."""
    sections = [_Section([], None)]
    for text in _TOKEN.findall(layout[:255]):  # Excel's limit
        tokens = sections[-1].tokens
        condition = _CONDITION.fullmatch(text)
        if text == ";":
            sections.append(_Section([], None))
        elif condition:
            sections[-1] = _Section(tokens, (condition[1], Decimal(condition[2])))
        elif _CODE.fullmatch(text.lower()):
            tokens.append(_Token(text.lower(), text))
        elif text.startswith("[$"):  # a currency, and its locale
            tokens.append(_Token("", text[2:-1].partition("-")[0]))
        elif text[0] not in "[_*":  # a colour, or padding
            tokens.append(_Token("", text[1:] if text[0] == "\\" else text.strip('"')))
    return sections


def _section_for(number: Decimal, layout: str) -> tuple[list[_Token], bool]:
    """The number's section, and whether that marks a negative one by more than a colour."""
    sections = _sections(layout)[:3]
    if len(sections) > 1 and any(token.code == "@" for token in sections[-1].tokens):
        sections = sections[:-1]
    usual = {1: [], 2: [(">=", 0), ("<", 0)], 3: [(">", 0), ("<", 0)]}[len(sections)]
    for section, default in zip(sections, usual):
        sign, bound = section.condition or default
        if _ORDERS[sign](number, bound):
            is_marked = _marks(section) - _marks(sections[0]) if default[0] == "<" else True
            return section.tokens, sign in ("<", "<=") and bound <= 0 and bool(is_marked)
    return sections[-1].tokens, False


def _marks(section: _Section) -> set[str]:
    return {text for code, text in section.tokens if not code and text.strip()}


def _general(number: Decimal) -> str:
    number = number.normalize(_EXACT)
    return format(number, "f" if -10 < number.adjusted() < 21 else "E")


def _as_digits(number: Decimal, tokens: list[_Token]) -> str:
    codes = [token.code for token in tokens]
    end = next((at for at, code in enumerate(codes) if code in ("e+", "e-")), len(codes))
    point = codes.index(".") if "." in codes[:end] else end
    places = [at for at in range(end) if codes[at] in _DIGITS]
    if not places:
        return "".join(token.text for token in tokens)
    wholes = sum(at < point for at in places)
    # A comma among the digits groups them, and one after them divides by a thousand.
    is_grouped = "," in codes[places[0] : min(point, places[-1])]
    commas = re.match(",*", "".join(code or " " for code in codes[places[-1] + 1 :]))
    number = number.scaleb(2 * codes.count("%") - 3 * len(commas[0] if commas else ""), _EXACT)
    exponent = ""
    if end < len(codes):
        step = max(wholes, 1)
        power = number.adjusted() // step * step if number else 0
        number = number.scaleb(-power, _EXACT)
        sign = "-" if power < 0 else codes[end][1].strip("-")
        exponent = f"E{sign}{_filled(str(abs(power)), tokens[end + 1 :])}"
    rounded = number.quantize(Decimal(1).scaleb(wholes - len(places)), context=_EXACT)
    whole, _, fraction = format(rounded, ",f" if is_grouped else "f").partition(".")
    before = _filled(whole.lstrip("0"), tokens[:point])
    if point == end:
        return before + exponent
    digits = iter(fraction.rstrip("0"))
    after = (
        next(digits, "0" if code == "0" else "") if code in _DIGITS else text
        for code, text in tokens[point:end]
        if code != ","
    )
    return before + "".join(after) + exponent


def _filled(digits: str, tokens: list[_Token]) -> str:
    """Fills the places from the right. The first place takes all the digits that are left."""
    places = sum(token.code in _DIGITS for token in tokens)
    parts = [] if places else [digits]
    for code, text in reversed(tokens):
        if code in _DIGITS:
            places -= 1
            cut = -1 if places else 0
            parts.append(digits[cut:] or ("0" if code == "0" else ""))
            digits = digits[:cut]
        elif code != ",":
            parts.append(text)
    return "".join(reversed(parts))


def _as_fraction(number: Decimal, tokens: list[_Token]) -> str:
    layout = "".join(token.text for token in tokens).strip()
    above, _, below = layout.partition("/")
    whole, rest = divmod(Fraction(number), 1) if " " in above else (0, Fraction(number))
    nearest = rest.limit_denominator(10 ** max(below.count("?"), 1) - 1)
    denominator = int(below) if below.isdecimal() else nearest.denominator
    numerator = round(rest * denominator)
    if " " in above and numerator in (0, denominator):
        return str(whole + numerator // denominator)
    return f"{whole or ''} {numerator}/{denominator}"


def _as_time(days: Decimal, tokens: list[_Token], epoch: datetime) -> str:
    letters = {token.code[:1] for token in tokens}
    decimals = next((code for code, _ in tokens if code.startswith(".0")), "")
    if {"y", "d"} <= letters:
        time = f" hh:mm:ss{decimals}" if "s" in letters else " hh:mm" if "h" in letters else ""
        tokens = _sections(f"yyyy-mm-dd{time}")[0].tokens
    codes = [token.code for token in tokens]
    seconds = (days * 86400).quantize(Decimal(decimals or 1), context=_EXACT)
    sign = "-" if seconds < 0 and "[" in letters else ""
    seconds = abs(seconds) if sign else seconds
    is_early = epoch.year == 1899 and days < 60  # Excel counts a 29 February in 1900
    moment = epoch + timedelta(days=is_early, seconds=float(seconds))
    hour = (moment.hour - 1) % 12 + 1 if {"am/pm", "a/p"} & set(codes) else moment.hour
    units = [
        (at, code.lstrip("[")[0]) for at, code in enumerate(codes) if re.search("[ymdhs]", code)
    ]
    # An m means minutes after an hour or before a second.
    minutes = {at for (_, before), (at, _) in zip(units, units[1:]) if before == "h"}
    minutes |= {at for (at, _), (_, after) in zip(units, units[1:]) if after == "s"}
    parts = [sign]
    for at, (code, text) in enumerate(tokens):
        unit = code[:1]
        if unit == "[":
            text = str(int(seconds) // _SECONDS[code[1]]).zfill(len(code) - 2)
        elif unit == "a":
            text = text.split("/")[moment.hour >= 12]
        elif code == decimals != "":
            text = f".{moment.microsecond:06}"[: len(code)]
        elif unit == "y":
            text = str(moment.year)[-2 if len(code) < 3 else 0 :]
        elif unit in ("m", "d") and len(code) > 2:
            names, index = (_MONTHS, moment.month - 1) if unit == "m" else (_DAYS, moment.weekday())
            text = names.split()[index][: {3: 3, 5: 1}.get(len(code))]
        elif unit in ("m", "d", "h", "s"):
            month = moment.minute if at in minutes else moment.month
            value = {"m": month, "d": moment.day, "h": hour, "s": moment.second}[unit]
            text = str(value).zfill(len(code))
        parts.append(text)
    return "".join(parts).strip()
