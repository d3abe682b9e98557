"""Printing results, and showing progress through a command's input."""

from __future__ import annotations

import json
from typing import Any, Callable, Iterable, Iterator

import click

from skipthought.base.console import progress_bar
from skipthought.base.reading import in_text_chunks
from skipthought.model.member import CHUNK_SENTENCES


def with_progress(
    description: str, lines: Iterable[Any], length: Callable[[Any], int] = len
) -> Iterator[list[Any]]:
    with progress_bar(description, unit=" lines", delay=2) as bar:
        for chunk in in_text_chunks(lines, CHUNK_SENTENCES, length=length):
            yield chunk
            bar.update(len(chunk))


def print_line(line: str) -> None:
    click.echo(line.encode("utf-8", "replace"))  # whatever the locale


def print_json(value: Any) -> None:
    print_line(json.dumps(value, ensure_ascii=False))
