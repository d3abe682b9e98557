"""A command's INPUT, its progress and what it prints."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Sequence

import click

from skipthought.base.console import log, progress_bar
from skipthought.base.reading import PathLike, in_text_chunks
from skipthought.documents.document import Document
from skipthought.documents.given import as_path
from skipthought.documents.reading import read
from skipthought.documents.tables import with_ids
from skipthought.model.member import CHUNK_SENTENCES
from skipthought.model.runtime import Runtime
from skipthought.model.storage.outputs import check_not_read, check_output


class Input:
    """A text file has a text a line, and a table one a row."""

    def __init__(
        self,
        runtime: Runtime,
        lines: str,
        text_fields: Sequence[str],
        encoding: str,
        with_labels: bool = False,
        output: str | None = None,
    ) -> None:
        """`output` is where the command writes, if that is not standard output."""
        reading = runtime.reading if with_labels else runtime.reading.without_labels()
        reading = reading._replace(
            text_field=text_fields or reading.text_field,
            encoding=encoding,
            plain_format="table" if text_fields else "documents",
        )
        self.documents = read(as_path(lines), reading, "INPUT", is_logged=False)
        if output:
            check_output(Path(output), self.documents.files)
        else:
            check_printing(self.documents.files)
        self.has_lines = set(map(self.documents.format_of, self.documents.files)) == {"documents"}

    def rows(self, description: str) -> Iterator[list[Document]]:
        """The rows, in chunks."""
        rows = (row._replace(blocks=list(row.blocks)) for row in with_ids(self.documents))
        is_empty = True
        for chunk in with_progress(description, rows, lambda row: len(row.text)):
            is_empty = False
            yield chunk
        if is_empty:
            log.warning("the input has no rows. Is this the right file?")

    def chunks(self, description: str) -> Iterator[tuple[list[str], list[str]]]:
        """The ids and the texts."""
        for rows in self.rows(description):
            yield [str(row.id) for row in rows], [row.text for row in rows]


def check_printing(inputs: Iterable[PathLike]) -> None:
    """With `>> INPUT`, a command would read its own output, and never end."""
    check_not_read(Path("/dev/stdout"), inputs)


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
