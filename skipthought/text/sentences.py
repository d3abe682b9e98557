"""Text to sentences. Stored models use these rules: correct one only in a new version.

Most stops plainly end a sentence, or plainly do not. syntok is far slower than these rules, so it
gets only the stretches that hold an unclear one. Version 1 gave it everything.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Iterator

import regex

from skipthought.text.paragraphs import (
    CERTAIN_END,
    MAX_PARAGRAPH_CHARACTERS,
    joined_lines,
    paragraphs,
)
from skipthought.text.typography import plain_typography

LATEST_VERSION = 2  # of the tokenisers, which include these rules

# Stops that need no space or capital after them, of Chinese and Japanese, of the Indic scripts, and
# of Arabic, Armenian, Ethiopic, Burmese, Khmer, Tibetan, Mongolian, Syriac and a few others.
_CERTAIN = "。！？｡﹒﹖﹗।॥؟۔։።፧፨။។៕།༎᠃᠉܀܁܂᙮᱾᱿꓿꘎꯫᭞᭟꧈꧉"
_FULL_WIDTH_STOP = r"．(?!(?<=[\d\p{Latin}]．)\d|(?<=\p{Latin}．)\p{Latin})"
_EMOJI = r"(?:(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])(?![©®™‼⁉])\X)"
_NOTE = r"(?:\[[^\[\]]{1,40}\]|［\d+］|【\d+】| \[[\d, –-]{1,20}\]|[⁰¹²³⁴-⁹†‡*][⁰¹²³⁴-⁹†‡*,⁻–˒]*+)"
_TRAIL = rf"(?:{_NOTE}|\s*+{_EMOJI}){{0,50}}+"
_CANDIDATE = regex.compile(
    rf"""
      [.!?…;]++["'”’»«“)\]]{{0,3}}+
      (?P<trail>(?<=\p{{Ll}}{{4}}\.)\d\d?(?=\ \p{{Lu}})|(?-x:{_TRAIL}))
    | (?P<certain>(?:[{_CERTAIN}]|{_FULL_WIDTH_STOP})++(?:\s*+[”’」』）》】)»]|["'](?=\s|$))*+)
      (?P<trail>(?-x:{_TRAIL}))
    | (?P<emoji>{_EMOJI}(?:\s*+{_EMOJI})*+)
    | [(\[](?P<bracketed>[^()\[\]]{{1,70}}+)[)\]]
    """,
    regex.VERBOSE,
)
# A quick search for where a candidate could start.
_START = re.compile(rf"[.!?…;(\[．{_CERTAIN}\u2190-\u2bff\u3030-\u3299\U0001f000-\U0001faff]")
_LAST_STOP = re.compile(r"""[.!?]["'”’]?""")
# The commonest cases, which need nothing more: a short cut, to the same result.
_PLAIN = re.compile(
    r"""[.!?;]["”’]?(?P<trail>)(?=(?P<runs_on> [a-z])|(?<=[a-z]{2}.)(?P<ends> ["“]?[A-Z][a-z ]))"""
)
_LAST_WORD: Any = regex.compile(r"[\w.\pM]*+", regex.REVERSE)
_NEXT_WORD: Any = regex.compile(r"""(\s*+)(["'“‘«„¿¡_—-]{0,3}+)(\w*)""")
_ENDS_LIKE_A_SENTENCE = regex.compile(rf"""[.!?…{_CERTAIN}]["'”’]?$""")
_FLAG = regex.compile(r"\p{Regional_Indicator}")
_UP_TO_CERTAIN_END = regex.compile(rf".*?(?:{CERTAIN_END}|$)", regex.DOTALL)
_LOWERCASE_END = regex.compile(r"""(?<=[.!?]["')]?)(?<!\b(?:\pL|mrs?|dr|st|vs|\.)\.)\s+(?=\w)""")
# Words and commas, with no stop or bracket but at the very end. A semicolon ends nothing before a
# small letter.
_ONE_SENTENCE = regex.compile(r"""(?:[\pL\pN\s,:'"‘’“”—-]++|;(?= [a-z]++[ ,]))*+[.!?]?["”’']?\s*""")
_INNER_WORDS = regex.compile(r"(?<=[\pL,] )\pL[\pL,' -]*(?= \pL)")
_OPENING_BRACKET = regex.compile(r"\p{Ps}")
_MAX_CORRECTIONS = 100


def sentences_of(text: str, version: int = LATEST_VERSION) -> list[str]:
    """The sentences as the text spells them, but for the line breaks inside a paragraph."""
    if len(text) <= MAX_PARAGRAPH_CHARACTERS and text.isprintable():  # so it is one paragraph
        first = _START.search(text)
        if version > 1 and first and _LAST_STOP.fullmatch(text, first.start()):  # a short cut
            return [text.strip()]
        return list(split_sentences(text, version))
    lines = text.splitlines()
    found = joined_lines(lines) if version == 1 else paragraphs(lines)
    return [each for paragraph in found for each in split_sentences(paragraph, version)]


def split_sentences(paragraph: str, version: int = LATEST_VERSION) -> Iterator[str]:
    if version == 1:
        yield from split_by_syntok(paragraph)
        return
    start = 0
    is_unclear = False
    last = len(paragraph.rstrip())
    is_lowercase = paragraph.islower()
    place = _START.search(paragraph)
    while place:
        match: Any = _PLAIN.match(paragraph, place.start())
        if match and match["runs_on"] and not is_lowercase:
            ends: bool | None = False
        elif match and match["ends"] and not _ends_in_abbreviation(paragraph, place.start()):
            ends = True
        else:
            match = _CANDIDATE.match(paragraph, place.start())
            ends = bool(match) and (
                match.end() >= last or _ends_sentence(match, start, is_lowercase)
            )
        if ends is None:
            is_unclear = True
        elif ends:
            yield from _split_stretch(paragraph[start : match.end()], match["trail"], is_unclear)
            start = match.end()
            is_unclear = False
        place = _START.search(paragraph, (match or place).end())
    if start < last:
        yield from _split_stretch(paragraph[start:], None, is_unclear)


def _split_stretch(text: str, trail: str | None, is_unclear: bool) -> list[str]:
    """`trail` is the notes and emoji that end it, of which syntok would make a sentence."""
    if not is_unclear:
        return [text.strip()]
    *earlier, last = split_by_syntok(text[: -len(trail)] if trail else text)
    return [*earlier, last + (trail or "")]


def _ends_sentence(match: Any, start: int, is_lowercase: bool) -> bool | None:
    """Whether this stop ends the sentence that began at `start`, or None if that is unclear."""
    if match["certain"]:
        return True
    if match["bracketed"]:
        return None if _ENDS_LIKE_A_SENTENCE.search(match["bracketed"]) else False
    text = match.string
    space, opening, following = _NEXT_WORD.match(text, match.end()).groups()
    if match["emoji"]:
        words = text[max(start, match.start() - 100) : match.start()].split()
        # Sooner than that it stands for a word, as in "I ❤ Oslo".
        is_late = len(words) > 2 or any(len(word) > 3 for word in words)
        return bool(space and following[:1].isupper() and is_late and not _FLAG.match(match[0]))
    if following[:1].islower() and not opening and not is_lowercase:
        return False
    before = _LAST_WORD.match(text, max(start, match.start() - 40), match.start())[0]
    abbreviations, starters = _syntoks_words()
    if before in abbreviations and match[0] == "." and following.istitle():
        return False if following not in starters else None
    if match["trail"]:
        return bool(space) and (before not in abbreviations or following in starters)
    if not space:
        return False if before[-1:].isdigit() and following[:1].isdigit() else None
    is_a_word = len(before) > 1 and before.isalpha() and not before.isupper()
    is_clear = is_a_word and before not in abbreviations and following[:1].isalpha()
    return True if is_clear and not following[0].islower() else None


def _ends_in_abbreviation(text: str, end: int) -> bool:
    word = text[max(0, end - 40, text.rfind(" ", max(0, end - 40), end) + 1) : end]
    return not word.isalpha() or word in _syntoks_words()[0]


@lru_cache(maxsize=None)
def _syntoks_words() -> tuple[frozenset[str], frozenset[str]]:
    """Abbreviations, and the words that begin a sentence even after one."""
    from syntok.segmenter import State  # slow to import, and many uses of a model split nothing

    return State.abbreviations, State.starters


def split_by_syntok(paragraph: str) -> Iterator[str]:
    if _ONE_SENTENCE.fullmatch(paragraph):  # a short cut, to the same result
        yield from filter(None, [paragraph.strip()])
        return
    for part in filter(str.strip, _UP_TO_CERTAIN_END.findall(paragraph)):
        plain = plain_typography(part)
        start = 0
        plain_start = 0
        for plain_end in _sentence_starts(plain)[1:]:
            end = start + _source_length(part[start:], plain[plain_start:plain_end])
            yield part[start:end].strip()
            start = end
            plain_start = plain_end
        yield part[start:].strip()


def _sentence_starts(plain: str) -> list[int]:
    if plain.islower():  # syntok ends no sentence before a small letter
        return [0, *(match.end() for match in _LOWERCASE_END.finditer(plain))]
    from syntok import segmenter  # slow to import, and many uses of a model split nothing
    from syntok.tokenizer import Tokenizer

    tokens = Tokenizer(replace_not_contraction=False).tokenize(_with_inner_words_joined(plain))
    return [sentence[0].offset for sentence in segmenter.segment(tokens)]


def _source_length(text: str, plain: str) -> int:
    """How many of the first characters of `text` have become `plain`."""
    if text.startswith(plain):
        return len(plain)
    length = len(plain)
    for _ in range(_MAX_CORRECTIONS):
        missing = len(plain) - len(plain_typography(text[:length]))
        if not missing:
            break
        length = max(1, length + missing)
    return length


def _with_inner_words_joined(text: str) -> str:
    """A text of the same length, with fewer words.

    syntok is slow for each word, and looks only at those beside a stop or inside brackets.
    """
    if _OPENING_BRACKET.search(text):
        return text
    return _INNER_WORDS.sub(lambda words: "x" * len(words[0]), text)
