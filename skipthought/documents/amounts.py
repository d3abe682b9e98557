"""Numbers and amounts of money, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal

import regex

# ISO 4217's codes, and RMB. Any other letters make a value a code, such as INV100.
_CURRENCIES = """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP
    BYN BZD CAD CDF CHF CLP CNY COP CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP
    GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES
    KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR
    MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RMB RON RSD
    RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP
    TRY TTD TWD TZS UAH UGX USD UYU UZS VED VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG
    ZWL
"""
_UNIT = regex.compile(r"(?:\b[A-Z]{1,2})?\p{Sc}|%|(?<![A-Za-z])([A-Z]{3})(?![A-Za-z-])")
_RAISED_DIGIT = regex.compile(r"\p{No}")  # NFKC would make 10² into 102
_LONGEST = 100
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
    if len(text) > _LONGEST or _RAISED_DIGIT.search(text):
        return {}
    text = unicodedata.normalize("NFKC", text)  # for full-width digits
    bare = " ".join(text.replace(unit_of(text), "", 1).replace("−", "-").split())
    bare = re.sub(r"^\((.*)\)$|^- (.*)", lambda negative: f"-{negative[1] or negative[2]}", bare)
    return {
        name: Decimal(re.sub(f"[{group} '’]", "", bare).replace(point, "."))
        for name, (point, group) in _MARKS.items()
        if _LAYOUTS[name].fullmatch(bare)
    }


def unit_of(text: str) -> str:
    """Such as $, EUR or %. It is empty if there is none."""
    unit = _UNIT.search(unicodedata.normalize("NFKC", text))
    return unit[0] if unit and (not unit[1] or unit[1] in _CURRENCIES) else ""
