"""Takes out of texts what says nothing of their subject: markup, stack traces and signatures."""

from __future__ import annotations

import html
import re
from collections import Counter
from typing import Iterator, Sequence

from skipthought.text.paragraphs import unbroken

_MACHINE_TEXT = re.compile(
    r"""
      \bat\ (?:async\ )?[\w$/<>`-]+(?:\.[\w$/<>`-]+)+\ ?\([^()\n]*\)   # a frame of Java or .NET
    | \bFile\ "[^"\n]+",\ line\ \d+.*(?:\n\ {4}.*)?                    # of Python
    | ^\s*(?:\#\d+\ +0x|at\ \S+:\d+|from\ \S+:\d+:in\ |\S+\.go:\d+).* # of C, Node, Ruby or Go
    | ^\W?\d[\d/-]{5,9}[\ T]\d\d:\d\d\S*\ .{0,40}\b(?:TRACE|DEBUG|INFO|WARN|ERROR)\b.*  # of a log
    | ^\s*\[(?:INFO|WARN|WARNING|ERROR)\].*                            # of a build's log
    | (?<![!-~])[!-.0-~]*(?:/[!-.0-~]+){3,}                            # a long path
    | \b(?:https?://|www\.)[!-~]+
    | (?<![\w.+-])[\w.+-]+@[a-z0-9-]+\.[a-z0-9.-]+
    | &?(?:\b(?:quot|amp|lt|gt|nbsp)|\#\d+);                           # HTML's entities
    | \{(?:code|noformat|quote|panel|color)(?::[^{}\n]*)?\}           # Jira's markup
    | \[/?(?i:b|i|u|url|img|quote|code|color|size)(?:=[^][\n]*)?\]     # BBCode
    """,
    re.VERBOSE | re.MULTILINE | re.ASCII,
)
_SIGN_OF_MARKUP = re.compile(r"</\w+>|<(?:br|hr|p)[ />]|<\w+ [\w-]+=", re.I)  # not List<String>
_TAG = re.compile(
    r"<(?:style|script)\b[^<]*|<[!?][^<>]*>"
    r"|</?(?:(?P<inline>[abiu]|em|strong|span|font)|[a-z][\w:.-]*)(?:\s[^<>=]*=[^<>]*|\s?/?)>",
    re.I,
)
_BLANK_LINES = re.compile(r"\n\s*\n")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?:])\s|(?<=[。！？])")
_DIGITS = re.compile(r"\d+")
_RUN = 6  # so many words in a row are rarely shared by chance
_COMMON_SHARE = 0.005  # of the texts
_LEAST_COMMON = 5
_LEAST_KEPT = 4  # words


def without_boilerplate(texts: Sequence[str], most_characters: int) -> list[str]:
    """The start of each text, less the sentences and runs of words that many of the texts share."""
    starts = [_prose(text, most_characters) for text in texts]
    counts: Counter[int] = Counter()
    for text in starts:
        counts.update({key for key, _, _ in _stretches(_sentences(text))})
    common = max(_LEAST_COMMON, _COMMON_SHARE * len(texts))
    shared = {key: count for key, count in counts.items() if count >= common}
    return [_without_shared(text, shared) for text in starts]


def without_markup(text: str) -> str:
    """Without the tags of HTML or XML, even escaped ones. It is never empty."""
    text = html.unescape(re.sub(r"&#\d{8,}", " ", text))  # int() refuses a very long number
    if _SIGN_OF_MARKUP.search(text):
        text = _TAG.sub(lambda tag: "" if tag["inline"] else "\n\n", text)
    return text if text.strip() else "-"


def _prose(text: str, most_characters: int) -> str:
    # A pattern that starts with white space would read a run of blank lines once for each.
    prose = _MACHINE_TEXT.sub(" ", _BLANK_LINES.sub("\n\n", text)[: 20 * most_characters])
    kept = prose if any(map(str.isalpha, prose)) else text
    return unbroken(kept.strip()[:most_characters])


def _sentences(text: str) -> list[list[str]]:
    return list(filter(None, map(str.split, _SENTENCE_END.split(text))))


def _stretches(sentences: list[list[str]]) -> Iterator[tuple[int, int, int]]:
    """Each sentence and each run of words: its hash, its first word's place, and its end."""
    words = _DIGITS.sub("0", " ".join(map(" ".join, sentences))).lower().split()
    start = 0
    for sentence in sentences:
        end = start + len(sentence)
        yield hash(tuple(words[start:end])), start, end
        start = end
    for start, run in enumerate(zip(*(words[shift:] for shift in range(_RUN)))):
        yield hash(run), start, start + _RUN


def _without_shared(text: str, shared: dict[int, int]) -> str:
    sentences = _sentences(text)
    words = [word for sentence in sentences for word in sentence]
    counts = [0] * len(words)  # how many texts share each word's commonest stretch
    for key, start, end in _stretches(sentences):
        if key in shared:
            counts[start:end] = [max(count, shared[key]) for count in counts[start:end]]
    if not any(counts):
        return text
    limit = sorted(counts)[:_LEAST_KEPT][-1]  # a text that is all shared keeps its rarest part
    return " ".join(word for word, count in zip(words, counts) if count <= limit)
