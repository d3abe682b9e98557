"""The `skipthought` command: it parses, calls the API, and prints."""

import click

import skipthought
from skipthought.cli.generation import generate, score
from skipthought.cli.models import combine, expand, export, info
from skipthought.cli.searching import duplicates, index, search, serve
from skipthought.cli.training import evaluate, prepare, train
from skipthought.cli.vectors import encode, neighbors, tokenize


@click.group(
    commands=[
        train,
        prepare,
        evaluate,
        index,
        search,
        duplicates,
        serve,
        encode,
        tokenize,
        neighbors,
        generate,
        score,
        expand,
        combine,
        export,
        info,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(skipthought.__version__, prog_name="skipthought")
def main() -> None:
    """Train a sentence encoder on your own text, and use it.

    MODEL is a run folder, a bundle, or hf:OWNER/NAME. INPUT is a file with one text a line,
    or - for standard input.
    """
