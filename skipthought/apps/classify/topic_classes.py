"""Reads the table of topics that `topics` wrote, with whatever names the user has given them."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Sequence

from skipthought.base.console import listed, log
from skipthought.base.errors import UserError
from skipthought.documents.document import NotATable, Reading
from skipthought.documents.files import TOPICS_TABLES
from skipthought.documents.labels import as_label
from skipthought.documents.reading import read

# It was written in UTF-8, whatever the corpus is in.
_READING = Reading(["topic", "name"], plain_format="table", text_option=None, encoding_option="")


def is_topics_table(path: Path, encoding: str) -> bool:
    """Otherwise it is a table of classes, in that encoding."""
    reading = _READING if path.name in TOPICS_TABLES else _READING._replace(encoding=encoding)
    rows = read(path, reading, "data.classes", is_logged=False)
    try:
        fields = next((row.fields for row in rows if row.fields), {})
    except NotATable:
        return False
    return {"topic", "name"} <= fields.keys() and "label" not in fields


def edited_names(path: Path, first: Sequence[Any]) -> dict[str, str]:
    """From each topic's first name to its name now. One that was dropped is left out.

    `first` has the name and the size that each was found with.
    """
    unseen = {str(number): topic for number, topic in enumerate(first)}
    names = {}
    for row in read(path, _READING, "data.classes", is_logged=False):
        if row.is_blank:
            continue
        first_name, size = unseen.pop(row.cell("topic"), (None, None))
        if not first_name or row.cell("size") not in ("", str(size)):
            raise UserError(
                f"{row.place}: this is not one of the {len(first)} topics that were found in this "
                "folder, or it is repeated. Edit only the names. For a new class, label some rows."
            )
        names[first_name] = as_label(row.cell("name"))
    if unseen:
        log.warning(
            f"{path} has no row for the topics {listed(list(unseen), 20)}, so they are dropped."
        )
    return {first_name: name for first_name, name in names.items() if name}
