"""The text of one paragraph of a Word file, with its symbols and equations."""

from __future__ import annotations

import re
from typing import Any
from xml.etree.ElementTree import Element

from skipthought.documents.word_styles import attribute, setting

# XML cannot hold these. They mark raised or lowered text, and the edges of an equation's parts.
_RAISED, _LOWERED, _LEVEL, _EDGE = "\x01\x02\x03\x04"
_SCRIPTS = {"superscript": _RAISED, "subscript": _LOWERED}
_SCRIPT_IN_RUNS = re.compile(r"([\x01\x02])[^\x01-\x03]*(?:\x03\1[^\x01-\x03]*)+")
_SCRIPT_AFTER_A_DIGIT = re.compile(r"(?<=\d)[\x01\x02](?=[-−]?\d)")
_GAP = re.compile(r"(?<=\d)[\x01-\x04]+(?=\d)|(?<=[^\W_])\x04+(?=[^\W_])")
_MARKS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# What stands before each part of an equation, when that is written on one line.
_SIGNS = {"num": "", "den": "/", "sup": "^", "sub": "_", "lim": "_"}
_UNITS = {"oMath", "e", "f", "sSup", "sSub", "sSubSup", "sPre", "limLow", "limUpp"}
# These fonts draw other characters than the ones that are stored.
_FONTS: dict[str, Any] = {
    "Symbol": str.maketrans(
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
        "\"$'-@\\^~¢£¤¥«¬\xad®¯²³´µ¶·¸¹º»¼ÆÇÈÉÊÌÍÎÏÐÑÒÓÔÕÖ×ØÙÚÛÜÞâãäåò"
        "¡¦§¨©ª¿ÀÁÂÃÄÅËÝßàáñ",
        "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖαβχδεφγηιϕκλμνοπθρστυϖωξψζ"
        "∀∃∋−≅∴⊥∼′≤⁄∞↔←↑→↓″≥×∝∂•÷≠≡≈…∅∩∪⊃⊇⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇒®©™∑∫"
        "ϒƒ♣♦♥♠↵ℵℑℜ℘⊗⊕⊄⇑⇓◊⟨⟩",
    ),
    "Wingdings": {
        **dict.fromkeys(range(256), " "),
        **str.maketrans("JKLûüýþo¨ßàçè", "☺😐☹✗✓☒☑☐☐←→←→"),
    },
}
_SYMBOL_CODES = {0xF000 + code: code for code in range(0x20, 0x100)}  # as Word may store them


def paragraph_text(paragraph: Element) -> str:
    """Numbers that stand apart on the page stay apart, so that 10² is not 102."""
    text = _inner_text(paragraph)
    text = _SCRIPT_IN_RUNS.sub(lambda runs: runs[0].replace(_LEVEL + runs[1], ""), text)
    text = _SCRIPT_AFTER_A_DIGIT.sub(lambda mark: "^" if mark[0] == _RAISED else "_", text)
    return re.sub("[\x01-\x04]", "", _GAP.sub(" ", text)).strip()


def _inner_text(element: Element) -> str:
    return "".join(_text(child) for child in element if child.tag not in ("p", "pPr", "rPr"))


def _text(element: Element) -> str:
    tag = element.tag
    if tag == "t":
        return element.text or ""
    if tag == "r":
        return _run_text(element)
    if tag in ("sym", "symEx"):
        character = chr(int(attribute(element, "char") or "20", 16))
        shown = _in_font(character, attribute(element, "font"))
        return " " if ord(shown) in _SYMBOL_CODES else shown
    return _MARKS.get(tag) or _equation_text(element)


def _run_text(run: Element) -> str:
    text = _inner_text(run)
    properties = run.find("rPr")
    if properties is None or not text:
        return text
    fonts = properties.find("rFonts")
    if fonts is not None and run.find("t") is not None:
        text = _in_font(text, attribute(fonts, "ascii"))
    script = _SCRIPTS.get(setting(properties, "vertAlign") or "")
    return f"{script}{text}{_LEVEL}" if script else text


def _in_font(text: str, font: str) -> str:
    return text.translate(_SYMBOL_CODES).translate(_FONTS[font]) if font in _FONTS else text


def _equation_text(element: Element) -> str:
    """As it would be typed, such as (a+b)/2 or x^2. Any other element gives its text."""
    tag = element.tag
    if tag == "d":
        opening, between, closing = (
            _sign(element, *each) for each in [("begChr", "("), ("sepChr", "|"), ("endChr", ")")]
        )
        return opening + between.join(map(_inner_text, element.findall("e"))) + closing
    if tag in ("m", "mr", "eqArr"):
        parts = map(_text, element.findall("mr" if tag == "m" else "e"))
        return _EDGE + (", " if tag == "mr" else "; ").join(parts) + _EDGE
    if tag == "f" and _sign(element, "type", "bar") == "noBar":  # such as a binomial
        return "; ".join(_inner_text(part) for part in element if part.tag in _SIGNS)
    if tag in ("rad", "nary", "func"):
        body = "".join(map(_inner_text, element.findall("e")))
        head = "".join(_text(child) for child in element if child.tag != "e")
        if tag == "rad":
            return f"root({head}, {body})" if head else f"√({body})"
        return f"{_sign(element, 'chr', '∫') if tag == 'nary' else ''}{head} {body}{_EDGE}"
    text = _inner_text(element)
    if tag in _SIGNS and text:
        is_one_unit = re.fullmatch(r"[-−]?(?:[\d.,]+|[^\W\d]+)|.", text)
        return _SIGNS[tag] + (text if is_one_unit else f"({text})")
    return f"{_EDGE}{text}{_EDGE}" if tag in _UNITS else text


def _sign(element: Element, name: str, default: str) -> str:
    value = setting(element, f"{element.tag}Pr", name)
    return default if value is None else value
