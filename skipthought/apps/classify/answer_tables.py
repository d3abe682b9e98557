"""The rows that `classify` and `suggest` write: the user's own cells, and some more."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from skipthought.apps.classify.classifier import Answer
from skipthought.base.errors import UserError
from skipthought.base.reading import MAX_LINE_CHARACTERS
from skipthought.base.schemas import as_list
from skipthought.documents.document import Cells, Document, field_key
from skipthought.documents.files import table_format
from skipthought.documents.labels import as_label
from skipthought.documents.tables import first_rows
from skipthought.documents.writing import making_way
from skipthought.model.runtime import Runtime

ANSWER_COLUMNS = ("predicted", "probability", "familiarity")
WORDS_COLUMN = "words"


def answered_labels(answer: Answer) -> list[dict[str, Any]]:
    return [each for each in answer["labels"] if each["label"] in answer["answer"]]


def holds_answers(path: Path) -> bool:
    """Whether an earlier `classify` wrote that file."""
    if not path.is_file():
        return False
    with open(path, "rb") as stream:
        first_line = stream.readline(MAX_LINE_CHARACTERS)
    if first_line and table_format(path) == "xlsx":
        return any(set(ANSWER_COLUMNS) <= set(row.keys) for row in first_rows(path, "utf-8", 1))
    return not first_line or all(name.encode() in first_line for name in ANSWER_COLUMNS)


def with_answer(runtime: Runtime, row: Document, answer: Answer, is_exclusive: bool) -> Cells:
    predicted: Any = answer["answer"]
    probability: Any = [each["probability"] for each in answered_labels(answer)]
    if is_exclusive:
        predicted = next(iter(predicted), None)
        probability = next(iter(probability), None)
    added = dict(zip(ANSWER_COLUMNS, [predicted, probability, answer["familiarity"]]))
    if "words" in answer:
        added[WORDS_COLUMN] = ", ".join(each["word"] for each in answer["words"])
    cells = _cells_of(runtime, row)
    for name, _ in cells:
        if field_key(name) in added:
            raise UserError(f"{row.place}: --output adds the column {name!r}. Rename yours.")
    return [*cells, *added.items()]


def to_fill_in(runtime: Runtime, row: Document, guess: Any) -> Cells:
    fields = as_list(runtime.reading.label_field or "label")
    keys = list(map(field_key, fields))
    cells = [cell for cell in _cells_of(runtime, row) if field_key(cell[0]) not in keys]
    if "id" not in (field_key(name) for name, _ in cells):
        cells.insert(0, ("id", row.id))
    if runtime.has_classifier:
        cells = [*making_way(cells, "guess"), ("guess", guess)]
    # A model that was trained without labels may pick a row that has one.
    labels = (label if as_label(label) else None for label in map(row.fields.get, keys))
    return [*cells, *zip(fields, labels)]


def _cells_of(runtime: Runtime, row: Document) -> Cells:
    if row.cells or row.lacks_text:
        return row.cells
    return [("id", row.id), (runtime.reading.text_field[0], row.text)]
