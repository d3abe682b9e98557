"""The commands that make, score, describe and export a model."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click
import yaml

import skipthought
from skipthought.base.console import log, without_controls
from skipthought.base.errors import UserError
from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.streams import print_json, print_line
from skipthought.config.parsing import parse_assignments, parse_prompts
from skipthought.documents.given import as_path
from skipthought.model.exports.api import EXPORT_FORMATS
from skipthought.model.storage.run import Run

_config = click.option(
    "--config",
    metavar="FILE",
    help="YAML settings, or a recipe: skip-thought, books, classify, search, adapted, distilled, "
    "translation and others. Default: the run's own, or skip-thought for a new run.",
)
_run_dir = click.option("--run-dir", metavar="FOLDER", required=True, help="Where the run is kept.")
_assignments = click.option(
    "--set",
    "assignments",
    metavar="KEY=VALUE",
    multiple=True,
    help="Override a setting, such as data.corpus=books/. May be repeated.",
)


@main.command
@_config
@_run_dir
@_assignments
@click.option("--add", is_flag=True, help="Add the FILEs' texts and labels to a classifier's run.")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--device", type=click.Choice(["cpu", "gpu"]), default="cpu", help="For a teacher.")
def train(
    config: str | None,
    run_dir: str,
    assignments: tuple[str, ...],
    add: bool,
    files: tuple[str, ...],
    device: Any,
) -> None:
    """Prepare the corpus if needed, and train or resume."""
    if add != bool(files):
        raise click.UsageError("Name files after --add, or else by --set data.corpus=PATH.")
    added = list(map(as_path, files)) or None
    overrides = parse_assignments(assignments)
    skipthought.train(config, run_dir, overrides=overrides, add=added, device=device)


@main.command
@_config
@_run_dir
@_assignments
def prepare(config: str | None, run_dir: str, assignments: tuple[str, ...]) -> None:
    """Make only the token ids, vocabulary and initial word vectors."""
    skipthought.prepare(config, run_dir, overrides=parse_assignments(assignments))


@main.command
@options.model
@click.option(
    "--tasks",
    metavar="PATH",
    help="A labelled table; or a folder of tables, or in BEIR's or SentEval's layout.",
)
@click.option(
    "--output",
    metavar="FOLDER",
    help="Default: evaluation/ in the run folder, or ./evaluation if MODEL is not a run.",
)
@click.option("--only", metavar="MR,CR,...", help="The tasks to run. Default: all that are found.")
@click.option(
    "--controls/--no-controls", default=True, help="Also score encoders with no training."
)
@click.option(
    "--against", metavar="MODEL", multiple=True, help="Rank it with another model, or hf:NAME."
)
@click.option(
    "--prompts", metavar="YAML", help='For --against: {query: "query: ", document: "passage: "}.'
)
@click.option(
    "--thought-only", is_flag=True, help="Score the encoder's raw vector, as the paper does."
)
@click.option("--columns", metavar="TEXT,LABEL", help="Of your own tables; or TEXT,TEXT,SCORE.")
@click.option(
    "--split",
    type=click.Choice(["test", "dev"]),
    default="test",
    help="Which examples of each task to score. Use dev while you choose settings.",
)
@options.device
@options.encoding
def evaluate(
    model: str, tasks: str | None, output: str | None, columns: str | None, **settings: Any
) -> None:
    """Score the vectors or the classifier, and write results.json and report.html.

    A run folder is also checked on its held-out text, which needs no --tasks.
    """
    from skipthought.evaluation.comparison import as_text

    if settings["prompts"]:
        settings["prompts"] = parse_prompts(settings["prompts"], "--prompts")
    output = output or os.path.join(model if Run(Path(model)).exists() else "", "evaluation")
    results = skipthought.evaluate(model, tasks, output, columns=columns or (), **settings)
    print_line(without_controls(as_text(results)))
    if "unreadable" in results:
        raise UserError(f"The results lack {', '.join(results['unreadable'])}: see the warnings.")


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
