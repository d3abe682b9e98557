"""Numbers and names that a translator copies, because its training never saw them.

It reads and writes the unknown word in their place (Luong et al. 2015).
"""

from __future__ import annotations

from collections import Counter
from typing import Any, Callable, Iterable, Mapping, NamedTuple

import regex

from skipthought.text.sentences import sentences_of
from skipthought.text.tokens import UNSPACED_SCRIPTS
from skipthought.text.vocab import UNKNOWN_MARK

Knows = Callable[[str], bool]

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]"
_CODE = r"[\p{Lu}\d]++"
# Such as 3.5, 12:30 and AB-1234, or else a plain word.
WORD = rf"{_CODE}(?:[-.,:/_]{_CODE})+(?!{_LETTER})|{_LETTER}+"
_WORDS = regex.compile(f"(?V1){WORD}|{UNKNOWN_MARK}")
_SPACE = r"[ \xa0\u2009\u202f]"
_UNIT = rf"[\p{{Sc}}%‰℃℉]|(?:°[CF]?|km/h|[kcm]?m[²³]?|[km]?g|m?l|kWh?|[kMGT]B)(?!{_LETTER}|['’])"
_ADDRESS = (
    r"(?:https?://|www\.)[[!-~\p{Latin}]--[\"<>]]*[\w/=]|\w[\w.+-]{0,63}+@[\w-]+(?:\.[\w-]+)+"
    # Handles, hashtags, a template's fields, and the names of files.
    rf"|(?<!\w)[@\#](?=\p{{L}})(?:{_LETTER}|_)+|\{{\w+\}}"
    rf"|(?<![\w-])(?:{_LETTER}|[_-])++\.(?:pdf|docx?|xlsx?|pptx?|csv|txt|jpe?g|png|zip|html?)\b"
)
# What a translation takes whole. Training replaces only plain words, which both sides share.
_WHOLES = regex.compile(
    rf"""(?V1x) {_ADDRESS}
    | (?<!\w)(?:\+|0)\d+(?:(?:{_SPACE}|[-/])\d+){{2,}}  # a telephone number
    | (?:(?<![\w)])[-+−±])? (?:\p{{Sc}}{_SPACE}?)? (?=\d)(?:{WORD})
      (?:[-–.,:/'’](?=\d)(?:{WORD}) | {_SPACE}\d{{3,}})* (?:{_SPACE}?(?:{_UNIT}))?
    | {WORD} | {UNKNOWN_MARK} | [{UNSPACED_SCRIPTS}]+ | (?:(?=\p{{S}})\X)+"""
)
_HYPHENATED = regex.compile(f"{UNKNOWN_MARK}(?:-{UNKNOWN_MARK})*")
_SMALL_NUMBERS = set(map(str, range(21)))
_SHORTEST_STEM = 4
_LONGEST_STEM = 30
_LEAST_WHOLE_PAIRS = 0.8
_LEAST_COPIED_NUMBERS = 0.5
# German has a capital on every noun, so even in a translation few such words are copied.
_LEAST_COPIED_NAMES = 0.02


class PairTraits(NamedTuple):
    """What a corpus's targets keep of their sources. Translations keep all, and summaries not."""

    keeps_sentences: bool = True
    keeps_numbers: bool = True
    keeps_names: bool = True

    @classmethod
    def of_pairs(cls, pairs: Iterable[tuple[str, str]]) -> PairTraits:
        """A trait holds unless the pairs show that it does not."""
        is_whole = []
        uses: Counter[str] = Counter()
        copied = set()
        for source, target in pairs:
            count = len(sentences_of(source))
            is_whole.append(count == 1 or len(sentences_of(target)) >= count)
            words = set(words_in(source))
            uses.update(words)
            copied.update(words.intersection(words_in(target)))
        rare = [word for word, count in uses.items() if count == 1]
        numbers = [word in copied for word in rare if is_number(word)]
        names = [word in copied for word in rare if word[0].isupper() and not is_number(word)]
        return cls(
            _may_reach(is_whole, _LEAST_WHOLE_PAIRS),
            _may_reach(numbers, _LEAST_COPIED_NUMBERS),
            _may_reach(names, _LEAST_COPIED_NAMES),
        )

    @classmethod
    def recorded_in(cls, provenance: Mapping[str, Any]) -> PairTraits:
        """A model that has no record of them counts as a translator."""
        return cls(**provenance.get("corpus", {}).get("pair_traits", {}))

    def copies(self, word: str, knows: Knows) -> bool:
        """Whether a source's word is an unseen number or name, which its target should have."""
        if is_number(word):
            return self.keeps_numbers and not knows(word)
        has_a_capital = any(map(str.isupper, word))  # as iPhone has
        return self.keeps_names and has_a_capital and not _has_known_stem(word, knows)


def words_in(text: str) -> list[str]:
    return _WORDS.findall(text)


def is_number(word: str) -> bool:
    return any(map(str.isdigit, word))


def is_address(word: str) -> bool:
    return bool(regex.fullmatch(f"(?V1){_ADDRESS}", word))


def numbers_differ(source: str, output: str) -> bool:
    """Whether their digits differ by more than small numbers, which one of them may spell out."""
    given, written = (
        Counter("".join(str(int(digit)) for digit in run) for run in regex.findall(r"\d+", text))
        for text in (source, output)
    )
    lost, added = given - written, written - given
    return bool((lost and added) or added & given or set(lost + added) - _SMALL_NUMBERS)


def with_placeholders(
    text: str, is_copied: Callable[[str], bool], pattern: Any = _WHOLES
) -> tuple[str, list[str]]:
    """The text with the unknown word for each copied one, and what each of those stands for."""
    words = []

    def replace(match: Any) -> str:
        if match[0] != UNKNOWN_MARK and not is_copied(match[0]):
            return match[0]
        words.append(match[0])
        return UNKNOWN_MARK

    masked = pattern.sub(replace, text)
    parts = iter(words)
    runs = _HYPHENATED.findall(masked)  # a double name is one word
    names = ["-".join(next(parts) for _ in run.split("-")) for run in runs]
    return _HYPHENATED.sub(UNKNOWN_MARK, masked), names


def pair_with_placeholders(
    source: str, target: str, traits: PairTraits, knows: Knows
) -> tuple[str, str]:
    """As training reads it. Only a word that both sides have is replaced."""
    shared = set(words_in(source)).intersection(words_in(target))
    is_copied = {word for word in shared if traits.copies(word, knows)}.__contains__
    source, target = (with_placeholders(side, is_copied, _WORDS)[0] for side in (source, target))
    return source, target


def _has_known_stem(word: str, knows: Knows) -> bool:
    """Whether it is a known word in any case, or with an ending, or a compound that ends in one."""
    inflected = [word[:-size] for size in (1, 2) if len(word) - size > _SHORTEST_STEM]
    sizes = range(_SHORTEST_STEM, min(len(word) - 2, _LONGEST_STEM))
    heads = [word[-size:].capitalize() for size in sizes]
    return any(map(knows, [word, word.lower(), word.capitalize(), *inflected, *heads]))


def _may_reach(outcomes: list[bool], share: float) -> bool:
    """Whether that share of them are true, or there are too few to tell."""
    return sum(outcomes) + 2 > share * len(outcomes)
