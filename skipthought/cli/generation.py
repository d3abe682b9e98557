"""The commands that use a model's decoders."""

from __future__ import annotations

import itertools
import json
import math
from dataclasses import asdict
from typing import Any

import click

import skipthought
from skipthought.base.console import counted, log, progress_bar
from skipthought.base.errors import UserError
from skipthought.base.reading import read_line_pairs, read_lines
from skipthought.cli import options
from skipthought.cli.options import main
from skipthought.cli.streams import check_printing, print_json, print_line, with_progress
from skipthought.generation.bleu import Bleu


@main.command
@options.model
@options.input_lines
@options.direction
@click.option(
    "--method", type=click.Choice(["greedy", "beam", "best-first", "sample"]), default="greedy"
)
@click.option("--beam-size", type=int, help="beam. Default: 5, or --n-best if that is more.")
@click.option("--n-best", type=int, help="beam, best-first: hypotheses for each line. Default: 1.")
@click.option(
    "--length-penalty",
    type=float,
    help="beam, best-first: divide scores by length to this power. Higher gives longer sentences. "
    "Default: 0.",
)
@click.option("--max-expansions", type=int, help="best-first: for each line. Default: 500.")
@click.option("--samples", type=int, help="sample: hypotheses for each line. Default: 1.")
@click.option(
    "--temperature", type=float, help="sample: below 1 is safer, above 1 wilder. Default: 1."
)
@click.option("--top-k", type=int, help="sample: only from this many likeliest words.")
@click.option("--top-p", type=float, help="sample: only from the likeliest words with this mass.")
@click.option("--seed", type=int, help="sample: to get the same again.")
@click.option("--min-length", type=int, help="Tokens before the sentence may end.")
@click.option(
    "--max-length",
    type=int,
    help="Tokens, with the end of the sentence. Default: 50, or a translator's data.max_length if "
    "that is more.",
)
@click.option("--repetition-penalty", type=float, help="Divide a used word's probability by this.")
@click.option(
    "--no-repeat-ngram", type=int, metavar="N", help="Never write the same N tokens twice."
)
@click.option("--no-unknown", is_flag=True, help="Never write the unknown word.")
@click.option("--prefix", metavar="TEXT", help="Begin with this.")
@click.option(
    "--phrase", "phrases", metavar="TEXT", multiple=True, help="beam: must appear. May be repeated."
)
@click.option("--story", type=int, metavar="N", help="Write N sentences, each from the last.")
@click.option(
    "--raw", is_flag=True, help="Give a translator each line whole, and copy no number or name."
)
@click.option("--references", metavar="FILE", help="The right outputs, a line each: logs BLEU.")
@click.option(
    "--engine",
    type=click.Choice(["numpy", "tensorflow"]),
    default="numpy",
    help="With tensorflow, greedy or beam search runs in its graph, by dynamic_decode.",
)
@options.as_json
@options.device
@options.encoding
def generate(
    model: str,
    lines: str,
    references: str | None,
    as_json: bool,
    device: Any,
    encoding: str,
    **settings: Any,
) -> None:
    """Write the sentence that might follow or precede each line, or its translation.

    Several hypotheses for a line have tabs between them.
    """
    loaded = skipthought.load(model, device=device)
    given = {name: value for name, value in settings.items() if value is not False and value != ()}
    check_printing(filter(None, [lines, references]))
    sources = read_lines(lines, encoding, is_aligned=True)
    bleus = []
    if references:
        if settings["story"]:
            raise UserError("--references scores one sentence a line, and so not a --story.")
        bleus = [Bleu(lowercase=True), Bleu(lowercase=False)]
        pairs, wanted = itertools.tee(read_line_pairs(lines, references, encoding))
        sources = (source for source, _ in pairs)
    with progress_bar("Generating", unit=" lines", delay=2) as bar:
        for source, hypotheses in loaded.generate_stream(sources, **given):
            texts = [hypothesis.text for hypothesis in hypotheses]
            if as_json:
                print_json({"source": source, "hypotheses": list(map(_present_fields, hypotheses))})
            else:
                print_line((" " if settings["story"] else "\t").join(texts))
            if bleus:
                _, reference = next(wanted)
                for bleu in bleus:
                    bleu.add("".join(texts[:1]), reference)
            bar.update()
    for name, bleu in zip(["In lower case", "With case"], bleus):
        log.info(f"{name}: {bleu.report()}")


@main.command
@options.model
@click.argument("sources")
@click.argument("targets")
@options.direction
@options.as_json
@options.device
@options.encoding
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
    check_printing([sources, targets])
    log_prob = 0.0
    tokens = 0
    all_pairs = read_line_pairs(sources, targets, encoding)
    for pairs in with_progress("Scoring", all_pairs, _pair_length):
        source_texts, target_texts = zip(*pairs)
        for scored in loaded.score(source_texts, target_texts, direction=direction):
            log_prob += scored.log_prob
            tokens += len(scored.token_log_probs)
            print_line(json.dumps(asdict(scored)) if as_json else f"{scored.log_prob:.4f}")
    if tokens:
        log.info(f"Perplexity {math.exp(-log_prob / tokens):.2f} over {counted(tokens, 'token')}")


def _pair_length(pair: tuple[str, str]) -> int:
    return sum(map(len, pair))


def _present_fields(result: object) -> dict[str, Any]:
    fields = {name: value for name, value in vars(result).items() if value is not None}
    if "sentences" in fields:
        fields["sentences"] = list(map(_present_fields, fields["sentences"]))
    return fields
