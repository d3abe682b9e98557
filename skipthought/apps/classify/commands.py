"""The commands of a classifier: classify, suggest and audit."""

from __future__ import annotations

import itertools
import math
from pathlib import Path
from typing import Any, Iterable, Iterator

import click

import skipthought
from skipthought.apps.classify.answer_tables import (
    added_columns,
    answered_labels,
    holds_answers,
    to_fill_in,
    with_answer,
)
from skipthought.apps.classify.classes import edited_topics
from skipthought.apps.classify.classifier import Answer, Classifier, is_unfamiliar
from skipthought.base.console import counted, log, printable
from skipthought.base.errors import UserError
from skipthought.base.reading import Reservoir
from skipthought.base.writing import table_file
from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.streams import Input, print_json, print_line
from skipthought.documents.document import Document
from skipthought.documents.writing import check_table_name, write_table
from skipthought.model.api import LEAST_FAMILIARITY
from skipthought.model.runtime import Runtime, load_runtime
from skipthought.model.storage.outputs import check_output
from skipthought.text.formulas import guarded

UNUSUAL = 0.2  # a familiarity, and so the share of a usual batch that is under it
_MOST_GROUPED = 2000
_SHOWN_GROUPS = 5

_table_output = click.option(
    "--output", metavar="FILE", help="A .csv, .tsv, .xlsx or .jsonl table."
)


@main.command
@options.model
@options.input_lines
@options.text_fields
@click.option("--top", default=1, help="How many of the likeliest labels to give.")
@click.option("--explain", is_flag=True, help="Add the words that spoke most for each answer.")
@click.option(
    "--min-familiarity",
    default=LEAST_FAMILIARITY,
    help="A text that is less like the labelled rows gets no answer. 0 answers every text.",
)
@click.option(
    "--precision",
    type=float,
    help="Mark answers for review, so that this share of the others is right. Try 0.95.",
)
@_table_output
@options.as_json
@options.device
@options.encoding
def classify(
    model: str,
    top: int,
    explain: bool,
    min_familiarity: float,
    precision: float | None,
    output: str | None,
    as_json: bool,
    device: Any,
    **reading: Any,
) -> None:
    """Print the answer and its probability for each line, or for each row of a table.

    A blank or unfamiliar text gets a blank line. With --precision it gets its best guess, and a
    line that a person should check ends in "review". --output writes the input's own table, with
    the answers beside its rows. With --json, each answer has its row's id or number.
    """
    if output and top != 1:
        raise UserError("--output writes each row's answer. For the --top likeliest, use --json.")
    runtime = load_runtime(model, device)
    _warn_of_edited_topics(model, runtime)
    classifier = Classifier(runtime)
    list(classifier.answers([], top, explain, min_familiarity, precision))  # to meet a mistake now
    listed_labels = top if as_json or classifier.head.is_exclusive else len(classifier.labels)
    given = Input(runtime, **reading, output=output)
    may_replace = holds_answers(Path(output)) if output else False
    _check_table_output(output, as_json, may_replace)

    def answered() -> Iterator[tuple[Document, Answer]]:
        unusual = Reservoir(_MOST_GROUPED)
        count = marked = withheld = 0
        for rows in given.rows("Classifying"):
            texts = [row.text for row in rows]
            found = classifier.answers(texts, listed_labels, explain, min_familiarity, precision)
            for row, text, answer in zip(rows, texts, found):
                count += 1
                marked += answer.get("review", False)
                withheld += bool(answer["labels"]) and is_unfamiliar(answer, min_familiarity)
                if answer["labels"] and is_unfamiliar(answer, UNUSUAL):
                    unusual.add(text)
                yield row, answer
        if precision:
            log.info(f"Marked {marked:,} of {counted(count, 'answer')} for review")
        elif withheld:
            log.info(
                f"No answer for {counted(withheld, 'text')} unlike the pile. "
                "--min-familiarity 0 answers them all."
            )
        _warn_of_new_kinds(runtime, unusual, count)

    if output:
        found = answered()
        first = list(itertools.islice(found, 1))
        added = added_columns(first[0][0].cells if first else (), explain, bool(precision))
        rows = (with_answer(classifier, added, *each) for each in itertools.chain(first, found))
        with table_file(Path(output), may_replace) as file:
            write_table(file, rows, added, first[0][0].delimiter if first else ",")
        return
    for row, answer in answered():
        if as_json:
            print_json({"id": row.id, **answer})
        else:
            is_withheld = not precision and is_unfamiliar(answer, min_familiarity)
            print_line("" if is_withheld else _as_line(answer, top))


@main.command
@options.model
@options.input_lines
@click.option("--count", default=50, help="How many rows to pick.")
@_table_output
@options.as_json
@options.text_fields
@options.device
@options.encoding
def suggest(
    model: str, count: int, output: str | None, as_json: bool, device: Any, **reading: Any
) -> None:
    """Pick the unlabelled rows that are most worth labelling.

    MODEL may have no labels yet. --output writes the rows with an empty column to fill in. Then
    give that table to `train --add`. Every third row is drawn at random, to measure the accuracy,
    and has no guess.
    """
    from skipthought.apps.classify.suggesting import suggested_rows

    runtime = load_runtime(model, device)
    given = Input(runtime, **reading, with_labels=True, output=output)
    _check_table_output(output, as_json, may_replace=False)
    found = suggested_rows(model, runtime, given.documents, count)
    if output:
        table = (to_fill_in(runtime, row, guess) for row, guess in found)
        with table_file(Path(output), may_replace=False) as file:
            write_table(file, table, delimiter=found[0][0].delimiter)
        log.info(f"Wrote {counted(len(found), 'row')} to label in {output}")
    else:
        rows = ({"id": row.id, "text": row.text, "guess": guess} for row, guess in found)
        _print_rows(rows, as_json)


@main.command
@click.argument("run", metavar="MODEL")
@click.option("--count", default=50, help="The most rows to list.")
@_table_output
@options.as_json
def audit(run: str, count: int, output: str | None, as_json: bool) -> None:
    """List the training rows whose labels are likeliest to be wrong. MODEL is a run folder.

    Each has its id, its text, its label, the label that the other rows suggest, and its place.
    """
    if output:
        check_output(Path(output))
    _check_table_output(output, as_json, may_replace=False)
    rows = skipthought.audit(run, count=count)
    if output:
        with table_file(Path(output), may_replace=False) as file:
            write_table(file, (list(row.items()) for row in rows))
    else:
        if not as_json:
            log.info("Each line has a row's id, text and label, the label suggested, and its place")
        _print_rows(rows, as_json)


def _check_table_output(output: str | None, as_json: bool, may_replace: bool) -> None:
    if output and as_json:
        raise UserError("Give --output or --json, and not both. --output may end in .jsonl.")
    if output:
        check_table_name(Path(output))
    if output and not may_replace and Path(output).exists():
        raise UserError(f"{output} exists, and may hold your labels. Choose another --output.")


def _warn_of_edited_topics(model: str, runtime: Runtime) -> None:
    table, names = edited_topics(Path(model).expanduser(), runtime) or (None, {})
    if table and names != {name: name for name in Classifier(runtime).labels}:
        log.warning(
            f"{table} has been edited, and this model still gives the first names. To use "
            f"yours, run `label {model}`, or train the recipe `classify` with it as data.classes."
        )


def are_many(unusual: int, count: int) -> bool:
    """By two standard errors over the usual share, which is itself only an estimate."""
    return unusual >= 1.1 * UNUSUAL * count + 2 * math.sqrt(UNUSUAL * (1 - UNUSUAL) * count) + 3


def _warn_of_new_kinds(runtime: Runtime, unusual: Reservoir, count: int) -> None:
    """Shows the largest clusters of the unusual texts, if there are many."""
    if not are_many(unusual.seen, count):
        return
    from skipthought.apps.classify.suggesting import cluster_middles  # scikit-learn is slow to load

    texts = unusual.items
    groups = cluster_middles(runtime.encode(texts), round(math.sqrt(len(texts) / 2)))
    lines = (
        f"\n{round(size * unusual.seen / len(texts)):8,} like {_as_cell(texts[middle])[:100]}"
        for middle, size in groups[:_SHOWN_GROUPS]
        if size
    )
    log.warning(
        f"{unusual.seen:,} of the {count:,} texts are unfamiliar, where a fifth would be "
        "usual. They may be of new kinds, for which no accuracy or --precision holds. Their "
        f"largest groups are:{''.join(lines)}"
    )


def _as_line(answer: Answer, top: int) -> str:
    """The answer's labels or, if `top` asks for several, the likeliest."""
    shown = answer["labels"][:top] if top > 1 else answered_labels(answer)
    cells = [f"{_as_cell(each['label'])}\t{each['probability']:.3f}" for each in shown]
    if shown and "words" in answer:
        cells.append(_as_cell([each["word"] for each in answer["words"]]))
    return "\t".join([*cells, "review"] if answer.get("review") else cells)


def _print_rows(rows: Iterable[dict[str, Any]], as_json: bool) -> None:
    for row in rows:
        if as_json:
            print_json(row)
        else:
            print_line("\t".join(map(_as_cell, row.values())))


def _as_cell(value: Any) -> str:
    text = ", ".join(value) if isinstance(value, list) else value or ""
    return guarded(printable(" ".join(text.split())))
