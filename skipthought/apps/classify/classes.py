"""Reads data.classes: the classes' names, and their descriptions."""

from __future__ import annotations

from pathlib import Path

from skipthought.base.errors import UserError
from skipthought.config.schema import DataConfig
from skipthought.documents.document import Reading
from skipthought.documents.labels import as_label, label_key
from skipthought.documents.reading import read

MAX_LABELS = 1000


def read_descriptions(data: DataConfig) -> dict[str, str]:
    """Each class of data.classes, with the text that stands for it."""
    if not data.classes:
        return {}
    reading = Reading(["label"], encoding=data.encoding, plain_format="table", text_option=None)
    texts: dict[str, str] = {}
    for row in read(Path(data.classes), reading, "data.classes", is_logged=False):
        name = as_label(row.text)
        description = row.cell("description")
        others = [key for key in row.fields if key not in ("label", "id") and row.cell(key)]
        if others and "description" not in row.fields:
            raise UserError(
                f"data.classes has the column {others[0]!r}, and no 'description'. Rename it if it "
                "describes the classes, or else remove it."
            )
        if description and not name:
            raise UserError(f"{row.place}: the description has no label.")
        if label_key(name) in map(label_key, texts):
            raise UserError(
                f"{row.place}: {name!r} is listed twice. data.classes has a row a class."
            )
        if len(texts) >= MAX_LABELS:
            raise UserError(f"data.classes is over the limit of {MAX_LABELS:,} classes.")
        if name:
            texts[name] = ": ".join(filter(None, [name.replace("_", " "), description]))
    if not texts:
        raise UserError(f"data.classes: {data.classes} lists no class.")
    return texts
