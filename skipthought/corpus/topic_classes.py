"""Reads the topics.csv of `topics`, with whatever names the user has given them."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from skipthought.documents.document import Reading
from skipthought.documents.finding import TOPICS_TABLE
from skipthought.documents.labels import as_label
from skipthought.documents.reading import read
from skipthought.documents.writing import unescaped
from skipthought.system.errors import UserError

# It was written in UTF-8, whatever the corpus is in.
_READING = Reading(["topic", "name"], plain_format="table", text_option=None)


def is_topics_table(path: Path, encoding: str) -> bool:
    """Otherwise it is a table of classes, in that encoding."""
    reading = Reading([], encoding="utf-8" if path.name == TOPICS_TABLE else encoding)
    rows = read(path, reading._replace(plain_format="table"), "data.classes", is_logged=False)
    fields = next((row.fields for row in rows if row.fields), {})
    return {"topic", "name"} <= fields.keys() and "label" not in fields


def edited_names(path: Path, first_names: Sequence[str]) -> dict[str, str]:
    """From each topic's first name to its name now. One that was dropped is left out."""
    numbers = {str(number): name for number, name in enumerate(first_names)}
    names = {}
    seen = set()
    for row in read(path, _READING, "data.classes", is_logged=False):
        number = row.cell("topic")
        if not row.is_blank and (number not in numbers or number in seen):
            raise UserError(
                f"{row.place}: the topic {number!r} is repeated, or is not one of the "
                f"{len(numbers)} that were found. Edit only the names. For a new class, label rows."
            )
        seen.add(number)
        name = as_label(unescaped(row.cell("name")))
        if name:
            names[numbers[number]] = name
    return names
