"""The corpus formats, each read as a stream of passages."""

from __future__ import annotations

import itertools
import json
from collections import Counter
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, Sequence

from skipthought.config.schema import DataConfig
from skipthought.corpus.sources import lee_corpus
from skipthought.files.reading import read_line_pairs, read_lines
from skipthought.system.console import counted
from skipthought.system.errors import UserError
from skipthought.text.sentences import paragraphs


class Passage(NamedTuple):
    text: str
    starts_document: bool
    is_one_sentence: bool
    is_paired: bool = False  # then it keeps its row even if it has no tokens


def read_passages(file: Path, data: DataConfig) -> Iterator[Passage]:
    built_in = file == lee_corpus()
    format = "documents" if built_in else data.format
    if ".jsonl" in file.suffixes and format != "jsonl":
        raise UserError(f"{file} is JSONL, but data.format is {format}. Set data.format=jsonl.")
    lines = read_lines(file, "utf-8" if built_in else data.encoding, "data.encoding")
    documents: Iterable[Iterable[str]]
    if format == "text":
        documents = [paragraphs(lines)]
    elif format == "documents":
        documents = (paragraphs([line]) for line in lines)
    elif format == "jsonl":
        texts = _json_texts(lines, file, data.text_field)
        documents = (paragraphs(text.splitlines()) for text in texts)
    else:
        stretches = itertools.groupby(map(str.strip, lines), key=bool)
        documents = (sentences for has_text, sentences in stretches if has_text)
    for document in documents:
        for index, text in enumerate(document):
            yield Passage(text, index == 0, format == "sentences")


def read_side(files: Sequence[Path], data: DataConfig, side: int) -> Iterator[Passage]:
    """The sources (0) or targets (1), as one document. A pair with a blank side is left out."""
    whole = (pair for pair in _line_pairs(files, data) if all(map(str.strip, pair)))
    return (Passage(pair[side], index == 0, True, True) for index, pair in enumerate(whole))


def count_blank_pairs(files: Sequence[Path], data: DataConfig, key: str) -> int:
    """Also finds unequal or empty files, long before tokenising would."""
    whole = Counter(all(map(str.strip, pair)) for pair in _line_pairs(files, data))
    if whole[True] < 2:
        raise UserError(
            f"{key}: found {counted(whole[True], 'pair')} with text on both sides, and "
            f"{whole[False]:,} without. At least 2 are needed."
        )
    return whole[False]


def _line_pairs(files: Sequence[Path], data: DataConfig) -> Iterator[tuple[str, str]]:
    return read_line_pairs(files[0], files[1], data.encoding, "data.encoding")


def _json_texts(lines: Iterable[str], file: Path, field: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line.lstrip("\ufeff"), strict=False)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(
                f"{file}, line {number}: expected one JSON object on the line, "
                f'such as {{"{field}": "…"}}.'
            )
        if not isinstance(record.get(field), str):
            raise UserError(
                f"{file}, line {number}: no text under {field!r}. The keys are "
                f"{', '.join(record)[:200] or 'none'}; choose one with data.text_field."
            )
        yield record[field]
