"""The rows that `classify` and `suggest` write: the user's own cells, and some more."""

from __future__ import annotations

import zlib
from collections import Counter
from pathlib import Path
from typing import Any, Container, Iterable, Iterator, Sequence

from skipthought.apps.classify.classifier import Answer, Classifier
from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.base.reading import MAX_LINE_CHARACTERS
from skipthought.base.schemas import as_list
from skipthought.documents.document import Cells, Document, Reading, field_key, fields_of
from skipthought.documents.files import table_format
from skipthought.documents.labels import as_label, label_key, labels_in
from skipthought.documents.tables import first_rows
from skipthought.documents.writing import making_way
from skipthought.model.runtime import Runtime

ANSWER_COLUMNS = ("predicted", "probability", "familiarity")
BEST_GUESS = "best_guess"  # even of a withheld answer
_CHECK = "answer_check"  # by which a person's change is told from the model's answer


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


def added_columns(cells: Cells, has_words: bool, has_review: bool) -> list[str]:
    """A table of reviews may well have its texts under `review`, and keeps them there."""
    columns = [*ANSWER_COLUMNS, BEST_GUESS, _CHECK, *(["words"] if has_words else [])]
    if "review" in (field_key(name) for name, _ in cells):
        return [*columns, "needs_review"]  # even if it is empty, so that theirs is not read as it
    return [*columns, "review"] if has_review else columns


def with_answer(classifier: Classifier, columns: list[str], row: Document, answer: Answer) -> Cells:
    """`answer` lists every label, if a text may have several."""
    head = classifier.head
    probability = [each["probability"] for each in answered_labels(answer)]
    least = -1 if head.is_exclusive else head.threshold
    guess = [each["label"] for each in answer["labels"] if each["probability"] > least]
    guess = answer["answer"] or (guess[:1] if head.is_exclusive else guess)
    lists = [answer["answer"], probability, guess]
    predicted, shown, best = (next(iter(x), None) if head.is_exclusive else x for x in lists)
    words = [", ".join(each["word"] for each in answer["words"])] if "words" in answer else []
    # The letter is for answered or withheld. It also keeps a spreadsheet from reading a number.
    check = ("a" if answer["answer"] else "w") + _checksum(guess)
    values = [predicted, shown, answer["familiarity"], best, check, *words, answer.get("review")]
    added = dict(zip(columns, values))
    cells = _cells_of(classifier.runtime, row)
    for name, _ in cells:
        if field_key(name) in added:
            raise UserError(f"{row.place}: --output adds the column {name!r}. Rename yours.")
    return [*cells, *added.items()]


def as_reviewed(
    documents: Iterable[Document], reading: Reading, known: Container[Path] = ()
) -> Iterator[Document]:
    """In a table that `classify` wrote, only what a person changed or confirmed is a label.

    The user has been told so of the `known` files.
    """
    unchecked: Counter[Path | None] = Counter()
    unclear: list[str] = []
    for row in documents:
        marks = row.fields.keys() & {*ANSWER_COLUMNS, _CHECK}
        if BEST_GUESS in row.fields:
            # So that it counts as a table with the labels' column.
            fields = {**dict.fromkeys(map(field_key, as_list(reading.label_field))), **row.fields}
            row = row._replace(labels=_persons_labels(row, reading, unclear), fields=fields)
            unchecked[row.file] += row.labels is None and row.file not in known
        elif row.labels and marks >= {"probability", "familiarity"} and marks != {*ANSWER_COLUMNS}:
            raise UserError(
                f"{row.place}: these are a model's answers, and without the column {BEST_GUESS!r} "
                "a person's corrections cannot be told from them. Keep only the rows that a "
                "person checked, and delete the column 'familiarity'."
            )
        yield row
    if unclear:
        log.warning(
            f"left out {counted(len(unclear), 'answer')} that a person or a spreadsheet may have "
            f"changed: {'; '.join(unclear[:5])}. To confirm one, write ok under 'review'."
        )
    for file, count in (+unchecked).items():
        log.info(
            f"{file or 'The table'}: {counted(count, 'answer')} that nobody changed or confirmed "
            "taken as unlabelled. To confirm one, write ok under 'review'"
        )


def _persons_labels(row: Document, reading: Reading, unclear: list[str]) -> Sequence[str] | None:
    field = field_key(reading.label_field) if isinstance(reading.label_field, str) else "label"
    cells = list(row.cells)
    renamed = [at for at, (name, _) in enumerate(cells) if field_key(name) == field]
    if renamed and "predicted" not in row.fields:  # any earlier one of that name is the user's own
        cells[renamed[-1]] = ("predicted", cells[renamed[-1]][1])
    fields = fields_of(cells)
    predicted, guess = (
        labels_in(fields, reading._replace(label_field=name), row.place)
        for name in ("predicted", BEST_GUESS)
    )
    own = None if field in ("predicted", BEST_GUESS) else labels_in(fields, reading, row.place)
    verdict = as_label(fields.get("needs_review", fields.get("review"))).lower()
    if verdict not in ("", "true", "false", "ok"):
        raise UserError(
            f"{row.place}: 'review' holds {verdict[:60]!r}. Write ok there to confirm an answer, "
            "or put the right label in the answer's place."
        )
    check = as_label(fields.get(_CHECK))
    is_guess_kept = check[1:] == _checksum(guess)
    changed = None
    if check.startswith("w"):
        changed = predicted or None
    elif predicted is not None and _keys(predicted) != _keys(guess):
        if not is_guess_kept and check[1:] != _checksum(predicted):
            raise UserError(
                f"{row.place}: the answer and {BEST_GUESS!r} differ, and {_CHECK!r} does not show "
                "which a person changed. Put the right label in both, and ok under 'review'."
            )
        changed = predicted if is_guess_kept else guess
    if changed is None:
        if own is None and verdict == "ok":
            return predicted if guess is None else guess
        # A spreadsheet turns 007 into 7, and Replace All renames a class, with no row checked.
        unclear += [row.place] if own is None and guess and not is_guess_kept else []
        return own
    if own is not None and _keys(own) != _keys(changed):
        raise UserError(
            f"{row.place}: the answer was changed to {listed(changed or ['none'])}, but the row "
            f"also has the label {listed(own or ['none'])}. Make them agree."
        )
    return changed


def _checksum(labels: Sequence[str] | None) -> str:
    return f"{zlib.crc32(ascii(sorted(_keys(labels))).encode()):08x}"


def _keys(labels: Sequence[str] | None) -> set[str]:
    return set(map(label_key, labels or ()))


def to_fill_in(runtime: Runtime, row: Document, guess: Any) -> Cells:
    fields = as_list(runtime.reading.label_field or "label")
    keys = list(map(field_key, fields))
    cells = [cell for cell in _cells_of(runtime, row) if field_key(cell[0]) not in keys]
    if "id" not in (field_key(name) for name, _ in cells):
        cells.insert(0, ("id", row.id))
    return [*making_way(cells, "guess"), ("guess", guess), *((name, None) for name in fields)]


def _cells_of(runtime: Runtime, row: Document) -> Cells:
    if row.cells or row.lacks_text:
        return row.cells
    return [("id", row.id), (runtime.reading.text_field[0], row.text)]
