"""The `skipthought` command: it parses, calls the API, and prints."""

from __future__ import annotations

import itertools
import json
import math
import os
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

import click
import yaml

import skipthought
from skipthought.config.parsing import parse_assignments
from skipthought.console import counted, log, progress_bar
from skipthought.errors import UserError
from skipthought.exiting import Command
from skipthought.exports.api import FORMATS
from skipthought.generation.bleu import Bleu
from skipthought.model import CHUNK_SENTENCES
from skipthought.reading import in_text_chunks, read_line_pairs, read_lines
from skipthought.run import Run, check_not_a_runs_own
from skipthought.vector_files import save_for_projector, save_vectors, write_tsv
from skipthought.writing import is_inside


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(skipthought.__version__, prog_name="skipthought")
def main() -> None:
    """Train a sentence encoder on your own text, and use it.

    MODEL is a run folder, a bundle, or hf:OWNER/NAME. INPUT is a file with one sentence a line,
    or - for standard input.
    """


main.command_class = Command

_model = click.argument("model")
_input = click.argument("lines", metavar="INPUT")
_encoding = click.option("--encoding", default="utf-8", help="The input's text encoding.")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_bundle_output = click.option("--output", metavar="FOLDER", required=True, help="The new bundle.")
_device = click.option("--device", type=click.Choice(["cpu", "gpu"]), default="cpu")
_direction = click.option("--direction", type=click.Choice(["next", "previous"]), default="next")


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--config",
            metavar="FILE",
            help="YAML settings, or a recipe's name. Default: the run's own.",
        ),
        click.option("--run-dir", metavar="FOLDER", required=True, help="Where the run is kept."),
        click.option(
            "--set",
            "assignments",
            metavar="KEY=VALUE",
            multiple=True,
            help="Override a setting, such as data.corpus=books/. May be repeated.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@main.command()
@_run_options
def train(config: str | None, run_dir: str, assignments: tuple[str, ...]) -> None:
    """Prepare the corpus if needed, and train or resume."""
    skipthought.train(config, run_dir, overrides=parse_assignments(assignments))


@main.command()
@_run_options
def prepare(config: str | None, run_dir: str, assignments: tuple[str, ...]) -> None:
    """Make only the token ids, vocabulary and initial word vectors."""
    skipthought.prepare(config, run_dir, overrides=parse_assignments(assignments))


@main.command()
@_model
@_input
@click.option(
    "--output", metavar="FILE", help="A .npy, .tsv or .jsonl file. Default: TSV on stdout."
)
@click.option("--thought-only", is_flag=True, help="The encoder's own output, not whitened.")
@click.option(
    "--projector", is_flag=True, help="Make --output a folder for TensorBoard's projector."
)
@_device
@_encoding
def encode(
    model: str,
    lines: str,
    output: str | None,
    thought_only: bool,
    projector: bool,
    device: Any,
    encoding: str,
) -> None:
    """Write a vector for each line."""
    if projector and not output:
        raise UserError("--projector needs a folder, as --output.")
    if output:
        if is_inside(Path("/dev/stdin" if lines == "-" else lines), Path(output)):
            raise UserError(f"{output} is the input, or holds it. Choose another --output.")
        check_not_a_runs_own(Path(output))
    encode = partial(skipthought.load(model, device=device).encode, thought_only=thought_only)
    chunks = _chunks("Encoding", read_lines(lines, encoding))
    if output is None:
        write_tsv(sys.stdout.buffer, map(encode, chunks))
    elif projector:
        save_for_projector(Path(output), ((texts, encode(texts)) for texts in chunks))
    else:
        save_vectors(Path(output), map(encode, chunks), dimension=encode([]).shape[1])


@main.command()
@_model
@_input
@click.option("--ids", is_flag=True, help="Print the tokens' ids.")
@_encoding
def tokenize(model: str, lines: str, ids: bool, encoding: str) -> None:
    """Print each line's tokens, for a SavedModel, or their ids, for ONNX."""
    loaded = skipthought.load(model)
    for texts in _chunks("Tokenising", read_lines(lines, encoding)):
        _print("\n".join(" ".join(map(str, row)) for row in loaded.tokenize(texts, ids=ids)))


@main.command()
@_model
@click.argument("corpus")
@click.argument("more_queries", metavar="", nargs=-1)
@click.option("--query", "queries", metavar="TEXT...", multiple=True, required=True)
@click.option("--top", default=5, help="Lines for each query.")
@_json
@_device
@_encoding
def neighbors(
    model: str,
    corpus: str,
    queries: tuple[str, ...],
    more_queries: tuple[str, ...],
    top: int,
    as_json: bool,
    device: Any,
    encoding: str,
) -> None:
    """Find the lines of CORPUS nearest to each query, by cosine."""
    queries += more_queries
    lines = (line for chunk in _chunks("Searching", read_lines(corpus, encoding)) for line in chunk)
    loaded = skipthought.load(model, device=device)
    for query, found in zip(queries, loaded.neighbors(lines, queries, top=top)):
        if as_json:
            _print_json({"query": query, "neighbors": list(map(asdict, found))})
        else:
            rows = [f"  {each.cosine:6.3f}  line {each.index + 1}: {each.text}" for each in found]
            _print("\n".join([query, *rows]))


@main.command()
@_model
@_input
@_direction
@click.option(
    "--method", type=click.Choice(["greedy", "beam", "best-first", "sample"]), default="greedy"
)
@click.option("--beam-size", type=int, help="beam. Default: 5, or --n-best if that is more.")
@click.option("--n-best", type=int, help="beam, best-first: hypotheses for each line.")
@click.option(
    "--length-penalty",
    type=float,
    help="beam, best-first: divide scores by length to this power. Higher gives longer sentences.",
)
@click.option("--max-expansions", type=int, help="best-first: for each line. Default: 500.")
@click.option("--samples", type=int, help="sample: hypotheses for each line.")
@click.option("--temperature", type=float, help="sample: below 1 is safer, above 1 wilder.")
@click.option("--top-k", type=int, help="sample: only from this many likeliest words.")
@click.option("--top-p", type=float, help="sample: only from the likeliest words with this mass.")
@click.option("--seed", type=int, help="sample: to get the same again.")
@click.option("--min-length", type=int, help="Tokens before the sentence may end.")
@click.option("--max-length", default=50, help="Tokens, with the end of the sentence.")
@click.option("--repetition-penalty", type=float, help="Divide a used word's probability by this.")
@click.option("--no-repeat-ngram", type=int, metavar="N", help="Never repeat N tokens in a row.")
@click.option("--no-unknown", is_flag=True, help="Never write the unknown word.")
@click.option("--prefix", metavar="TEXT", help="Begin with this.")
@click.option(
    "--phrase", "phrases", metavar="TEXT", multiple=True, help="beam: must appear. May be repeated."
)
@click.option("--story", type=int, metavar="N", help="Write N sentences, each from the last.")
@click.option("--references", metavar="FILE", help="The right outputs, a line each: logs BLEU.")
@click.option("--engine", type=click.Choice(["numpy", "tensorflow"]), default="numpy")
@_json
@_device
@_encoding
def generate(
    model: str,
    lines: str,
    references: str | None,
    as_json: bool,
    device: Any,
    encoding: str,
    **options: Any,
) -> None:
    """Write the sentence that might follow or precede each line, or its translation.

    Several hypotheses for a line have tabs between them.
    """
    loaded = skipthought.load(model, device=device)
    given = {name: value for name, value in options.items() if value is not False and value != ()}
    sources, bleu = read_lines(lines, encoding), None
    if references:
        if options["story"]:
            raise UserError("--references scores one sentence a line, and so not a --story.")
        bleu = Bleu(loaded._members[0].tokenizer.lowercase)
        pairs, wanted = itertools.tee(read_line_pairs(lines, references, encoding))
        sources = (source for source, _ in pairs)
    with progress_bar("Generating", unit=" lines", delay=2) as bar:
        for source, hypotheses in loaded.generate_stream(sources, **given):
            texts = [hypothesis.text for hypothesis in hypotheses]
            if as_json:
                _print_json({"source": source, "hypotheses": list(map(_fields, hypotheses))})
            else:
                _print((" " if options["story"] else "\t").join(texts))
            if bleu:
                bleu.add("".join(texts[:1]), next(wanted)[1])
            bar.update()
    if bleu:
        log.info(bleu.report())


@main.command()
@_model
@click.argument("sources")
@click.argument("targets")
@_direction
@_json
@_device
@_encoding
def score(
    model: str,
    sources: str,
    targets: str,
    direction: Any,
    as_json: bool,
    device: Any,
    encoding: str,
) -> None:
    """Print each target's log-probability given its source, and log the perplexity."""
    loaded = skipthought.load(model, device=device)
    log_prob, tokens = 0.0, 0
    for pairs in _chunks("Scoring", read_line_pairs(sources, targets, encoding), _pair_length):
        source_texts, target_texts = zip(*pairs)
        for scored in loaded.score(source_texts, target_texts, direction=direction):
            log_prob += scored.log_prob
            tokens += len(scored.token_log_probs)
            _print(json.dumps(asdict(scored)) if as_json else f"{scored.log_prob:.4f}")
    if tokens:
        log.info(f"Perplexity {math.exp(-log_prob / tokens):.2f} over {counted(tokens, 'token')}")


@main.command()
@_model
@click.option(
    "--tasks", metavar="FOLDER", help="SentEval's folders, and your own .csv or .tsv files."
)
@click.option("--output", metavar="FOLDER", help="Default: evaluation/ in the run folder, or here.")
@click.option("--only", metavar="MR,CR,...", help="The tasks to run. Default: all that are found.")
@click.option(
    "--controls/--no-controls", default=True, help="Also score encoders with no training."
)
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", help="Tune on dev.")
@_device
@_encoding
def evaluate(model: str, tasks: str | None, output: str | None, **options: Any) -> None:
    """Score the vectors, and write results.json and report.html.

    A run folder also gets the neighbour check, which needs no --tasks.
    """
    from skipthought.evaluation.comparison import as_text

    output = output or os.path.join(model if Run(Path(model)).exists() else "", "evaluation")
    _print(as_text(skipthought.evaluate(model, tasks, output, **options)))


@main.command()
@_model
@click.option("--vectors", metavar="FILE", required=True, help="Word vectors, or gensim:NAME.")
@_bundle_output
def expand(model: str, vectors: str, output: str) -> None:
    """Teach the encoder the words of a larger set of word vectors."""
    skipthought.expand(model, vectors, output)
    log.info(f"Wrote {output}")


@main.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@_bundle_output
def combine(models: tuple[str, ...], output: str) -> None:
    """Make one model whose vector joins those of several (combine-skip)."""
    log.info(f"Wrote {output}, of dimension {skipthought.combine(models, output).dimension}")


@main.command()
@_model
@click.option(
    "--format",
    type=click.Choice(FORMATS),
    help="Default: onnx if --output ends so, or else bundle.",
)
@click.option("--output", metavar="PATH", required=True)
def export(model: str, format: str | None, output: str) -> None:
    """Write a model to ship."""
    skipthought.export(model, output, format=format)
    log.info(f"Wrote {output}")


@main.command()
@_model
@_json
def info(model: str, as_json: bool) -> None:
    """Say what a model is, and how it was trained."""
    facts = skipthought.load(model).info()
    if as_json:
        _print_json(facts)
    else:
        _print(yaml.safe_dump(facts, sort_keys=False, allow_unicode=True).rstrip())


def _chunks(
    description: str, lines: Iterable[Any], length: Callable[[Any], int] = len
) -> Iterator[list[Any]]:
    with progress_bar(description, unit=" lines", delay=2) as bar:
        for chunk in in_text_chunks(lines, CHUNK_SENTENCES, length=length):
            yield chunk
            bar.update(len(chunk))


def _pair_length(pair: tuple[str, str]) -> int:
    return sum(map(len, pair))


def _fields(result: object) -> dict[str, Any]:
    return {name: value for name, value in vars(result).items() if value is not None}


def _print(line: str) -> None:
    click.echo(line.encode("utf-8"))  # whatever the locale


def _print_json(value: Any) -> None:
    _print(json.dumps(value, ensure_ascii=False))
