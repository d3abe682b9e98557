"""Time and memory on a job and on ten times that job."""

from __future__ import annotations

import argparse
import itertools
import re
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Iterator

from measuring import Measured, measure, metrics_of, print_table

TIMES = 10
SKIPTHOUGHT = (sys.executable, "-m", "skipthought")


def corpus_jobs(corpus: Path, copies: int, work: Path) -> Iterator[tuple[str, str, Measured]]:
    for copy in range(copies):
        shutil.copytree(corpus, work / "text" / str(copy))
    size = f"{sum(file.stat().st_size for file in files_in(work / 'text')) / 1e6:,.0f} MB"
    options = [f"--run-dir={work}/run", f"--set=data.corpus={work}/text"]
    options += ["--set=embedding.init=random", "--set=train.log_every=1"]
    yield "prepare", size, measure(*SKIPTHOUGHT, "prepare", *options)
    has_stepped = partial(metrics_of, work / "run")
    yield (
        "train, to its first step",
        size,
        measure(*SKIPTHOUGHT, "train", *options, until=has_stepped),
    )


def line_jobs(
    corpus: Path, model: Path, count: int, work: Path
) -> Iterator[tuple[str, str, Measured]]:
    sentences = (
        " ".join(sentence.split())
        for file in itertools.cycle(files_in(corpus))
        for sentence in re.split(r"(?<=[.!?])\s", file.read_text("utf-8"))
    )
    lines = work / "lines.txt"
    size = f"{count:,} lines"
    with open(lines, "w", encoding="utf-8") as stream:
        stream.writelines(f"{sentence}\n" for sentence in itertools.islice(sentences, count))
    yield "encode", size, measure(*SKIPTHOUGHT, "encode", model, lines, f"--output={work}/out.npy")
    yield (
        "neighbors",
        size,
        measure(*SKIPTHOUGHT, "neighbors", model, lines, "--query=It was late."),
    )


def files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of UTF-8 text files")
    parser.add_argument("model", type=Path, help="for encode and neighbors")
    parser.add_argument("--lines", type=int, default=2_000_000, help="of the larger job")
    options = parser.parse_args()
    results = []
    for times in (1, TIMES):
        with tempfile.TemporaryDirectory() as work:
            count = options.lines * times // TIMES
            for result in itertools.chain(
                corpus_jobs(options.corpus, times, Path(work)),
                line_jobs(options.corpus, options.model, count, Path(work)),
            ):
                print(f"{result[0]}, {result[1]}: {result[2].seconds:.0f} s", file=sys.stderr)
                results.append(result)
    print_table(
        ["Job", "Input", "Seconds", "Cores busy", "Peak MB"],
        [
            [job, size, f"{each.seconds:,.0f}", f"{each.cpu_seconds / each.seconds:.1f}"]
            + [f"{each.peak_mb:,.0f}"]
            for job, size, each in sorted(results, key=lambda result: result[0])
        ],
    )


if __name__ == "__main__":
    main()
