"""The commands that describe a model, or write a new one from it."""

from __future__ import annotations

import click
import yaml

import skipthought
from skipthought.base.console import log
from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.streams import print_json, print_line
from skipthought.model.exports.api import EXPORT_FORMATS


@main.command
@options.model
@click.option("--vectors", metavar="FILE", required=True, help="Word vectors, or gensim:NAME.")
@options.bundle_output
def expand(model: str, vectors: str, output: str) -> None:
    """Teach the encoder the words of a larger set of word vectors."""
    skipthought.expand(model, vectors, output)
    log.info(f"Wrote {output}")


@main.command
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@options.bundle_output
def combine(models: tuple[str, ...], output: str) -> None:
    """Make one model whose vector joins those of several (combine-skip)."""
    combined = skipthought.combine(models, output)
    log.info(f"Wrote {output}, of dimension {combined.dimension}")


@main.command
@options.model
@click.option(
    "--format",
    type=click.Choice(EXPORT_FORMATS),
    help="Default: onnx if --output ends so, or else bundle.",
)
@click.option("--output", metavar="PATH", required=True)
def export(model: str, format: str | None, output: str) -> None:
    """Write a model to ship."""
    skipthought.export(model, output, format=format)
    log.info(f"Wrote {output}")


@main.command
@options.model
@options.as_json
def info(model: str, as_json: bool) -> None:
    """Say what a model is, and how it was trained."""
    facts = skipthought.load(model).info()
    if as_json:
        print_json(facts)
    else:
        for member in facts.get("members", [facts]):
            member["provenance"].pop("dev_loss_by_position", None)  # the report draws it
        print_line(yaml.safe_dump(facts, sort_keys=False, allow_unicode=True).rstrip())
