"""Times every command, and the same job in Python and by the server, on a small and a large input.

A command is a whole process. Python and the server have done the job once before, on the small
input, and have loaded their model. The training of networks is left to learning.py.
"""

from __future__ import annotations

import argparse
import json
import logging
import shutil
import sys
import time
from collections import Counter
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Callable, NamedTuple

from gensim.models import KeyedVectors
from labelled_sets import read_set, write_table
from measuring import COMMAND, measure, print_table, served

import skipthought

DEMO = Path(__file__).resolve().parent.parent / "configs" / "demo.yaml"
GROWTH = 100
LEAST_ROWS = 5  # of a class
TEXTS_A_REQUEST = 2000
VECTORS_A_TEXT = 10  # for `expand`
TEXTS_A_QUERY = 10  # for `search` and `generate`, whose inputs are seldom as long


class Job(NamedTuple):
    """`command` may name a file of `Inputs`, and {output} is a new path."""

    name: str
    command: str
    call: Callable[[Inputs, Path], object] | None = None
    route: str | None = None
    served: str = ""  # the job whose output the server is given


class Inputs:
    """The files of one size. Each job's output is kept under its name, for the later jobs."""

    def __init__(self, folder: Path, rows: list, network: Path, vectors: Path) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.network = network
        self.texts = [" ".join(text.split()) for text, _ in rows]
        self.queries = self.texts[::TEXTS_A_QUERY]
        write_table(folder / "table.jsonl", rows)
        for name, lines in [("texts", self.texts), ("queries", self.queries)]:
            (folder / f"{name}.txt").write_text("\n".join(lines), "utf-8")
        words = KeyedVectors.load_word2vec_format(
            vectors, binary=True, limit=VECTORS_A_TEXT * len(rows)
        )
        words.save_word2vec_format(folder / "vectors.bin", binary=True)
        self._opened: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Path:
        file = self.network if name == "network" else next(self.folder.glob(f"{name}.*"), None)
        if not file:  # each output is alone in its folder, or a run would borrow another's work
            (self.folder / name).mkdir(exist_ok=True)
        return file or self.folder / name / "output"

    def opened(self, name: str) -> Any:
        if name not in self._opened:
            load = skipthought.load_index if name == "index" else skipthought.load
            self._opened[name] = load(self[name])
        return self._opened[name]


def trained(recipe: str, **settings: object) -> Callable[[Inputs, Path], object]:
    return lambda given, output: skipthought.train(
        recipe, output, overrides={"data.corpus": given["table"], **settings}
    )


JOBS = {
    "prepared": Job(
        "`prepare`",
        "prepare --run-dir {output} --set data.corpus={table}",
        lambda x, output: skipthought.prepare({"data.corpus": x["table"]}, output),
    ),
    "searcher": Job(
        "`train`, by the recipe `search`",
        "train --config search --run-dir {output} --set data.corpus={table}",
        trained("search"),
    ),
    "classifier": Job(
        "`train`, a classifier with no network",
        "train --config classify --run-dir {output} --set data.corpus={table} "
        "--set model.word_share=1",
        trained("classify", **{"model.word_share": 1}),
    ),
    "evaluation": Job(
        "`evaluate --no-controls`",
        "evaluate {network} --tasks {table} --output {output} --no-controls",
        lambda x, output: skipthought.evaluate(x["network"], x["table"], output, controls=False),
    ),
    "encoded": Job(
        "`encode`",
        "encode {network} {texts} --output {output}.npy",
        lambda x, _: x.opened("network").encode(x.texts),
        "/v1/embeddings",
        "network",
    ),
    "tokens": Job(
        "`tokenize`",
        "tokenize {network} {texts}",
        lambda x, _: x.opened("network").tokenize(x.texts),
    ),
    "neighbors": Job(
        "`neighbors`",
        "neighbors {network} {texts} --query thanks",
        lambda x, _: x.opened("network").neighbors(x.texts, ["thanks"]),
    ),
    "generated": Job(
        "`generate`, for a tenth of them",
        "generate {network} {queries}",
        lambda x, _: x.opened("network").generate(x.queries),
    ),
    "scores": Job(
        "`score`",
        "score {network} {texts} {texts}",
        lambda x, _: x.opened("network").score(x.texts, x.texts),
    ),
    "info": Job("`info`", "info {searcher}", lambda x, _: x.opened("searcher").info()),
    "exported": Job(
        "`export`, to ONNX",
        "export {classifier} --format onnx --output {output}.onnx",
        lambda x, output: skipthought.export(x["classifier"], f"{output}.onnx"),
    ),
    "expanded": Job(
        "`expand`, by ten words for each text",
        "expand {network} --vectors {vectors} --output {output}",
        lambda x, output: skipthought.expand(x["network"], x["vectors"], output),
    ),
    "combined": Job(
        "`combine`",
        "combine {network} {searcher} --output {output}",
        lambda x, output: skipthought.combine([x["network"], x["searcher"]], output),
    ),
    "topics": Job(
        "`topics`",
        "topics {texts} --output {output}",
        lambda x, output: skipthought.topics(x.texts).save(output),
    ),
    "suggested": Job(
        "`suggest`",
        "suggest {searcher} {texts}",
        lambda x, _: skipthought.suggest(x.opened("searcher"), x.texts),
    ),
    "answers": Job(
        "`classify`",
        "classify {classifier} {texts}",
        lambda x, _: x.opened("classifier").answer(x.texts),
        "/classify",
        "classifier",
    ),
    "audited": Job(
        "`audit`", "audit {classifier}", lambda x, _: skipthought.audit(x["classifier"])
    ),
    "index": Job(
        "`index`",
        "index {searcher} {table} --output {output}",
        lambda x, output: skipthought.index(x.opened("searcher"), x.texts, output),
    ),
    "hits": Job(
        "`search`, for a tenth of them",
        "search {index} --queries {queries} --json",
        lambda x, _: x.opened("index").search(x.queries),
        "/search",
        "index",
    ),
    "duplicates": Job(
        "`duplicates`", "duplicates {index}", lambda x, _: x.opened("index").duplicates()
    ),
    "served": Job("`serve`, until it listens", "serve {index}"),
    "labelled": Job("`label`, until it listens", "label {output} {texts}"),
}


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def by_command(key: str, given: Inputs) -> float:
    words = JOBS[key].command.replace("{output}", "{" + key + "}").split()
    arguments = [word.format_map(given) for word in words]
    if not JOBS[key].call:
        with ExitStack() as stack:
            return seconds_of(lambda: stack.enter_context(served(*arguments)))
    measured = measure(*COMMAND, *arguments)
    print(f"{' '.join(arguments)}: {measured.cpu_seconds:.1f} s of CPU", file=sys.stderr)
    return measured.seconds


def by_python(key: str, given: Inputs, first: Inputs) -> float:
    job = JOBS[key]
    if given is first:
        job.call(given, given[f"first-{key}"])
    for name in ("network", "searcher", "classifier", "index"):
        if "{" + name + "}" in job.command:
            given.opened(name)
    return seconds_of(lambda: job.call(given, given[f"python-{key}"]))


def by_server(key: str, given: Inputs, first: Inputs) -> float:
    job = JOBS[key]

    def ask(port: int, inputs: Inputs) -> None:
        starts = range(0, len(inputs.texts), TEXTS_A_REQUEST)
        bodies = [{"input": inputs.texts[at : at + TEXTS_A_REQUEST]} for at in starts]
        if job.route == "/search":
            bodies = [{"query": query} for query in inputs.queries]
        connection = HTTPConnection("127.0.0.1", port)
        for body in bodies:
            connection.request("POST", job.route, json.dumps(body))
            response = connection.getresponse()
            answer = response.read()
            if response.status != 200:
                sys.exit(f"{job.route} failed: {answer[:1000]!r}")

    with served("serve", given[job.served]) as port:
        ask(port, first)
        return seconds_of(lambda: ask(port, given))


def cell(seconds: list[float]) -> str:
    return " / ".join(f"{each:.{0 if each >= 10 else 1 if each >= 1 else 2}f}" for each in seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="a folder with a labelled table, named train")
    parser.add_argument("--vectors", type=Path, required=True, help="word2vec's binary format")
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--texts", type=int, default=100, help="in the small input")
    parser.add_argument("--network", type=Path, help="a skip-thought model. Default: the demo's")
    parser.add_argument("--only", nargs="+", choices=list(JOBS), default=list(JOBS))
    parser.add_argument("--commands", action="store_true", help="leave out Python and the server")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    folder = options.labelled.resolve()
    rows = read_set(folder.parent, folder.name, "train")
    # A row keeps its first label. A label that the small input has too few of is left out.
    rows = [(text, label[0] if isinstance(label, list) else label) for text, label in rows if label]
    seen = Counter(label for _, label in rows[: options.texts])
    rows = [(text, label) for text, label in rows if seen[label] >= LEAST_ROWS]
    counts = [options.texts, GROWTH * options.texts]
    if len(rows) < counts[1]:
        parser.error(f"the table has {len(rows):,} rows, and needs {counts[1]:,}")
    network = options.network or options.work / "demo"
    if not options.network:
        measure(*COMMAND, "train", "--config", DEMO, "--run-dir", network)
    sizes = []
    for count in counts:
        shutil.rmtree(options.work / str(count), ignore_errors=True)
        sizes.append(Inputs(options.work / str(count), rows[:count], network, options.vectors))
    table = []
    for key in options.only:
        job = JOBS[key]
        row = [job.name, cell([by_command(key, each) for each in sizes])]
        for door, is_open in [(by_python, job.call), (by_server, job.route)]:
            timed = sizes if is_open and not options.commands else []
            row.append(cell([door(key, each, sizes[0]) for each in timed]))
        print(*row, sep=" | ", file=sys.stderr, flush=True)
        table.append(row)
    print_table(
        ["Seconds for {:,} / {:,} texts".format(*counts), "Command", "Python", "Server"], table
    )


if __name__ == "__main__":
    main()
