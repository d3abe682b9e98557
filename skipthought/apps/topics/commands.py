"""The command `topics`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import skipthought
from skipthought.base.console import log, printable
from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.streams import print_line
from skipthought.documents.files import SHEET_FORMATS
from skipthought.documents.given import as_path
from skipthought.model.storage.outputs import check_new_folder


@main.command
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--output", metavar="FOLDER", required=True, help="A new folder for the results.")
@click.option(
    "--count", type=int, help="How many topics. Default: chosen from the texts, up to 50."
)
@click.option("--model", metavar="MODEL", help="Cluster its vectors. Default: train on the input.")
@click.option("--teacher", metavar="hf:NAME", help="Join this pretrained encoder to the model.")
@click.option(
    "--stop-word",
    "stop_words",
    metavar="WORD",
    multiple=True,
    help="Keep these words out of the names, with any regular ending.",
)
@options.text_fields
@click.option("--date-field", metavar="NAME", help="Show each topic's share over these dates.")
@options.document_format
@click.option(
    "--table-format", type=click.Choice(SHEET_FORMATS), default="csv", help="Of the two tables."
)
@options.encoding
@click.option("--seed", default=1, help="Another seed shows which topics are firm.")
def topics(
    inputs: tuple[str, ...],
    output: str,
    text_fields: tuple[str, ...],
    table_format: str,
    **given: Any,
) -> None:
    """Find and name the topics of some texts, and print each one's number, size and name.

    INPUT is tables, folders of documents, or files with one text a line. FOLDER gets report.html,
    each row's topic in documents.csv, the names to edit in topics.csv, and a model, so that
    `classify FOLDER` assigns new texts.
    """
    folder = Path(output).expanduser()
    check_new_folder(folder)  # before the work
    found = skipthought.topics(
        list(map(as_path, inputs)), text_field=text_fields or "text", **given
    )
    found.save(folder, table_format=table_format)
    for topic in found.topics:
        print_line(f"{topic.topic}\t{topic.size}\t{printable(topic.name)}")
    log.info(f"Open {folder / 'report.html'} to read the topics")
