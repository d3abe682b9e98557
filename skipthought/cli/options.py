"""The arguments and options that several commands share."""

from typing import Callable

import click

from skipthought.cli.exit_codes import Command


def command(function: Callable[..., None]) -> click.Command:
    # A decorator of click's keeps the first docstring that it sees, so each command needs its own.
    return click.command(cls=Command)(function)


model = click.argument("model")
input_lines = click.argument("lines", metavar="INPUT")
encoding = click.option("--encoding", default="utf-8", help="The input's text encoding.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
bundle_output = click.option("--output", metavar="FOLDER", required=True, help="The new bundle.")
device = click.option("--device", type=click.Choice(["cpu", "gpu"]), default="cpu")
direction = click.option("--direction", type=click.Choice(["next", "previous"]), default="next")
text_fields = click.option(
    "--text-field",
    "text_fields",
    metavar="NAME",
    multiple=True,
    help="Read this field of each row of a CSV or JSONL file. Repeat it to join several.",
)
