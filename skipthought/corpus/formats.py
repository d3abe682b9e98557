"""The corpus formats, each read as a stream of passages."""

from __future__ import annotations

import itertools
import json
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from skipthought.config.schema import DataConfig
from skipthought.corpus.sources import lee_corpus
from skipthought.errors import UserError
from skipthought.reading import read_lines
from skipthought.text.sentences import paragraphs


class Passage(NamedTuple):
    text: str
    starts_document: bool
    is_one_sentence: bool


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
