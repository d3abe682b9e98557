"""A command's INPUT, and the check of its --output."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Iterator, Sequence

from skipthought.base.console import log
from skipthought.base.reading import PathLike
from skipthought.cli.printing import with_progress
from skipthought.documents.document import Document
from skipthought.documents.given import as_path
from skipthought.documents.reading import read
from skipthought.documents.rows import with_ids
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
        """In chunks."""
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
