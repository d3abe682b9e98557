"""The text of one paragraph of a Word file, with its symbols and equations."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

from skipthought.documents.word_styles import attribute, setting

# XML cannot hold these. They mark where raised or lowered text starts, and where a unit ends.
_RAISED, _LOWERED, _EDGE = "\x01", "\x02", "\x03"
_SCRIPTS = {"superscript": _RAISED, "subscript": _LOWERED}
_SCRIPT_AFTER_A_DIGIT = re.compile(r"(?<=\d)[\x01\x02](?=[-−]?\d)")
_EDGE_INSIDE_A_NUMBER = re.compile(r"(?<=\d)[\x01-\x03]+(?=\d)")
_MARKS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# What stands before each part of an equation, when that is written on one line.
_SIGNS = {"num": "", "den": "/", "sup": "^", "sub": "_", "lim": "_"}
_UNITS = {"oMath", "e", "f", "sSup", "sSub", "sSubSup", "sPre", "limLow", "limUpp"}
# These fonts draw other characters than the ones that are stored.
_FONTS = {
    "Symbol": str.maketrans(
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
        "\"$'-@\\^~¢£¤¥«¬\xad®¯²³´µ¶·¸¹º»¼ÆÇÈÉÊÌÍÎÏÐÑÒÓÔÕÖ×ØÙÚÛÜÞâãäåò",
        "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖαβχδεφγηιϕκλμνοπθρστυϖωξψζ"
        "∀∃∋−≅∴⊥∼′≤⁄∞↔←↑→↓″≥×∝∂•÷≠≡≈…∅∩∪⊃⊇⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇒®©™∑∫",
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
    if _EDGE in text:
        for start in _SCRIPTS.values():  # one script may be several runs
            text = re.sub(f"{start}[^\x01-\x03]*(?:{_EDGE}{start}[^\x01-\x03]*)+", _as_one, text)
        text = _SCRIPT_AFTER_A_DIGIT.sub(lambda mark: "^" if mark[0] == _RAISED else "_", text)
        text = re.sub("[\x01-\x03]", "", _EDGE_INSIDE_A_NUMBER.sub(" ", text))
    return text.strip()


def _as_one(runs: re.Match[str]) -> str:
    return runs[0].replace(_EDGE + runs[0][0], "")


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
    return f"{script}{text}{_EDGE}" if script else text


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
    if tag in ("rad", "nary", "func"):
        body = "".join(map(_inner_text, element.findall("e")))
        head = "".join(_text(child) for child in element if child.tag != "e")
        if tag == "rad":
            return f"root({head}, {body})" if head else f"√({body})"
        return f"{_sign(element, 'chr', '∫') if tag == 'nary' else ''}{head} {body}{_EDGE}"
    text = _inner_text(element)
    if tag in _SIGNS and text:
        is_one_unit = re.fullmatch(r"[-−]?[\w.,\x03]+|.", text)
        return _SIGNS[tag] + (text if is_one_unit else f"({text})")
    return f"{_EDGE}{text}{_EDGE}" if tag in _UNITS else text


def _sign(element: Element, name: str, default: str) -> str:
    value = setting(element, f"{element.tag}Pr", name)
    return default if value is None else value
