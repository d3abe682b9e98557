"""Times a distilled model beside its teacher, and holds teachers to sentence-transformers."""

from __future__ import annotations

import argparse
import json
import sys
import time
from pathlib import Path

from measuring import measure, print_table, ratios, spread

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
LIBRARY = "sentence-transformers"
RUNNER = "This project's runner"


def encoder(kind: str, name: str):
    if kind == LIBRARY:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(name)
    from skipthought.model.api import Model, load
    from skipthought.teachers.reading import read_pretrained

    if kind == RUNNER:
        return Model(read_pretrained(f"hf:{name}", "teacher"))
    (bundle,) = load(name).runtime.bundles
    return Model(bundle if kind == "whole" else bundle.changed(channels={"terms": 1.0}))


def probe(kind: str, name: str, lines: str, count: str) -> None:
    """Prints the rate on the first `count` lines, from raw text, and some of their vectors."""
    model = encoder(kind, name)
    texts = Path(lines).read_text("utf-8").splitlines()[: int(count)]
    model.encode(["A start."])
    start = time.perf_counter()
    vectors = model.encode(texts, normalize_embeddings=True)
    rate = len(texts) / (time.perf_counter() - start)
    print(json.dumps({"rate": rate, "values": vectors[:50].ravel().tolist()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a distilled model")
    parser.add_argument("lines", help="a file of 10,000 sentences")
    parser.add_argument("--python", required=True, help="a Python with sentence-transformers")
    parser.add_argument("--check", nargs="*", default=[], help="more pretrained models, by name")
    options = parser.parse_args()

    def run(kind: str, name: str, count: int) -> dict:
        python = options.python if kind == LIBRARY else sys.executable
        return measure(python, __file__, "probe", kind, name, options.lines, count).result

    jobs = [(kind, TEACHER, 2000) for kind in (LIBRARY, RUNNER)]
    jobs += [(kind, options.model, 10_000) for kind in ("whole", "word channel")]
    rates = list(zip(*([run(*job)["rate"] for job in jobs] for _ in range(3))))
    print_table(
        ["Who", "Sentences/s", f"Times {LIBRARY}", "Times the runner"],
        [
            [job[0], spread(each), ratios(each, rates[0]), ratios(each, rates[1])]
            for job, each in zip(jobs, rates)
        ],
    )
    for name in options.check:
        ours, theirs = (run(kind, name, 50)["values"] for kind in (RUNNER, LIBRARY))
        print(f"{name}: differs by at most {max(abs(a - b) for a, b in zip(ours, theirs)):.1e}")


if __name__ == "__main__":
    probe(*sys.argv[2:]) if sys.argv[1:2] == ["probe"] else main()
