"""Times an index: queries beside bm25s, a whole process, building, and the server under load."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import random
import shutil
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

from measuring import COMMAND, measure, ratios, served, spread

CLIENTS = 16
SECONDS = 20


def write_passages(source: Path, file: Path, count: int) -> None:
    """Each is two sentences drawn from the source's documents."""
    rows = map(json.loads, (source / "corpus.jsonl").read_bytes().splitlines())
    sentences = [each for row in rows for each in row["text"].split(". ")]
    draw = random.Random(0)
    with open(file, "w") as stream:
        for number in range(count):
            row = {"id": number, "text": ". ".join(draw.sample(sentences, 2)), "team": number % 10}
            stream.write(json.dumps(row) + "\n")


def build(model: Path, source: Path, work: Path, count: int, other: Path | None) -> Path:
    folder = work / f"index-{count}"
    file = work / f"passages-{count}.jsonl"
    shutil.rmtree(folder, ignore_errors=True)
    write_passages(source, file, count)
    built = measure(*COMMAND, "index", model, file, "--output", folder, "--field=team")
    size = (folder / "index.sqlite").stat().st_size / 1e6
    print(
        f"{count:,} passages: {built.seconds:.0f} s, peak {built.peak_mb:.0f} MB, "
        f"{size:.0f} MB on disk",
        flush=True,
    )
    rows = list(map(json.loads, file.read_bytes().splitlines()))
    for row in random.Random(1).sample(rows, count // 100):
        row["text"] += " This was added."
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    os.sync()  # or its commit would wait for what the build left to be written
    synced = measure(*COMMAND, "index", file, "--output", folder, "--sync").seconds
    print(f"--sync with 1% changed: {synced:.1f} s, or {synced / built.seconds:.3f} of building")
    if other:
        shutil.rmtree(work / "other", ignore_errors=True)
        theirs = ["env", "-C", other, *COMMAND, "index", model, file, "--output", work / "other"]
        print(
            f"Building takes {built.seconds / measure(*theirs).seconds:.2f} of {other.name}'s time"
        )
    return folder


def whole_process(folder: Path, query: str) -> None:
    line = folder.with_name("line.txt")
    line.write_text(query, "utf-8")
    searches = []
    encodes = []
    for _ in range(7):
        searches.append(measure(*COMMAND, "search", folder, "--query", query).seconds)
        encodes.append(measure(*COMMAND, "encode", folder / "model", line).seconds)
    times = ratios(searches, encodes)
    print(f"A whole search: {spread(searches, 2)} s, which is {times} times encoding one line")


def beside_bm25s(folder: Path, file: Path, queries: list[str]) -> None:
    import bm25s
    import numpy as np
    import Stemmer

    import skipthought

    texts = [json.loads(line)["text"] for line in file.read_bytes().splitlines()]
    index = skipthought.load_index(folder)
    peer = bm25s.BM25()
    options = {"stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    peer.index(bm25s.tokenize(texts, **options), show_progress=False)
    vectors = np.random.default_rng(0).random((len(texts), index.model.dimension), np.float32)

    def theirs(query: str) -> None:
        peer.retrieve(bm25s.tokenize(query, **options), k=10, show_progress=False)
        np.argpartition(vectors @ vectors[0], -10)

    times: dict[object, list[float]] = {index.search: [], theirs: []}
    for first, way in itertools.product(range(0, len(queries), 20), times):
        time.sleep(0.3)  # BLAS's threads go on spinning after the other's products
        for query in queries[first : first + 20]:  # each query is asked once
            start = time.perf_counter()
            way(query)
            times[way].append(1000 * (time.perf_counter() - start))
    medians = (statistics.median(each) for each in times.values())
    print("A query: {:.1f} ms; bm25s and a NumPy product: {:.1f} ms".format(*medians))


def with_a_filter(folder: Path, queries: list[str]) -> None:
    import skipthought

    # Each has an index of its own, so that neither gains from the other's cache.
    ways = [(skipthought.load_index(folder), where, []) for where in ([], ["team=3"])]
    for query, (index, where, times) in itertools.product(queries, ways):
        start = time.perf_counter()
        index.search(query, where=where)
        times.append(time.perf_counter() - start)
    plain, filtered = (statistics.median(times) for *_, times in ways)
    print(f"A query with a filter takes {filtered / plain:.2f} of the time of one without")


def beside_a_slow_search(folder: Path, queries: list[str]) -> None:
    def milliseconds(port: int, **asked: object) -> float:
        connection = HTTPConnection("127.0.0.1", port)
        start = time.perf_counter()
        connection.request("POST", "/search", json.dumps(asked))
        assert json.load(connection.getresponse())["hits"]
        return 1000 * (time.perf_counter() - start)

    with served("serve", folder) as port, ThreadPoolExecutor(1) as pool:
        alone = [milliseconds(port, query=query) for query in queries[:100]][50:]
        slow = pool.submit(
            milliseconds, port, query=" ".join(queries)[:10_000], top=1000, mark=True
        )
        while_slow = itertools.takewhile(lambda _: not slow.done(), queries[100:])
        beside = [milliseconds(port, query=query) for query in while_slow]
    print(
        f"A request takes {spread(alone)} ms alone. Beside one of {slow.result():.0f} ms, "
        f"{len(beside)} were answered, in {spread(beside)} ms each"
    )


def under_load(folder: Path, queries: list[str]) -> None:
    """An answer is right if it is the one that the index gives before the update, or after it."""
    import skipthought

    index = skipthought.load_index(folder)
    answers = []
    errors = []

    def expected() -> dict[str, list[str]]:
        return {query: [hit.id for hit in index.search(query)[0]] for query in queries}

    def ask(port: int, draw: random.Random) -> None:
        connection = HTTPConnection("127.0.0.1", port)
        end = time.time() + SECONDS
        while time.time() < end:
            query = draw.choice(queries)
            start = time.perf_counter()
            try:
                connection.request("POST", "/search", json.dumps({"query": query}))
                hits = [hit["id"] for hit in json.load(connection.getresponse())["hits"]]
                answers.append((query, hits, 1000 * (time.perf_counter() - start)))
            except Exception as error:
                errors.append(error)

    before = expected()
    with served("serve", folder) as port:
        clients = [
            threading.Thread(target=ask, args=(port, random.Random(n))) for n in range(CLIENTS)
        ]
        for client in clients:
            client.start()
        time.sleep(SECONDS / 3)
        index.add({number: queries[number % len(queries)] for number in range(1, 5001)})
        for client in clients:
            client.join()
    after = expected()
    old, new = (
        sum(hits == state[query] for query, hits, _ in answers) for state in (before, after)
    )
    wrong = sum(hits not in (before[query], after[query]) for query, hits, _ in answers)
    times = sorted(milliseconds for *_, milliseconds in answers)
    print(
        f"{len(answers):,} answers ({old:,} old, {new:,} new), {len(errors)} errors, "
        f"{wrong} wrong; median {statistics.median(times):.0f} ms, "
        f"99th percentile {times[len(times) * 99 // 100]:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("collection", type=Path, help="a folder in BEIR's layout")
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--passages", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument(
        "--other", type=Path, help="a checkout of another release, which can load the model"
    )
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    rows = map(json.loads, (options.collection / "queries.jsonl").read_bytes().splitlines())
    queries = [row["text"] for row in rows][:300]
    folder, *_ = (
        build(options.model, options.collection, options.work, n, options.other)
        for n in options.passages
    )
    whole_process(folder, queries[0])
    beside_bm25s(folder, options.work / f"passages-{options.passages[0]}.jsonl", queries)
    with_a_filter(folder, queries)
    beside_a_slow_search(folder, queries)
    under_load(folder, queries[:50])


if __name__ == "__main__":
    main()
