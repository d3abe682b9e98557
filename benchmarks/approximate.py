"""Times an `adapted` model's exact and approximate vectors, and scores both on a collection."""

from __future__ import annotations

import argparse
import time
from pathlib import Path

from measuring import measure, print_table

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a model of the recipe adapted")
    parser.add_argument("collection", type=Path, help="a folder in BEIR's layout")
    parser.add_argument("--python", required=True, help="a Python with sentence-transformers")
    options = parser.parse_args()

    import skipthought
    from skipthought.evaluation.search_tasks import judge_ranking, search_tasks

    (read,) = search_tasks(options.collection, "utf-8")[0].values()
    model = skipthought.load(options.model)
    task = read(False)
    rows = []
    probe = [Path(__file__).with_name("probes.py"), "documents", MINILM]
    for approximate in (True, False):
        theirs = measure(options.python, *probe, options.collection / "corpus.jsonl", 4).result
        queries = model.encode(task.queries, prompt_name="query", approximate=approximate)
        start = time.perf_counter()
        documents = model.encode(task.documents, prompt_name="document", approximate=approximate)
        rate = len(documents) / (time.perf_counter() - start)
        score = judge_ranking(task, (queries @ documents.T).__getitem__).main
        rows.append([approximate, f"{rate:.1f}", f"{rate / theirs['rate']:.2f}", f"{score:.2f}"])
    print_table(["Approximate", "Documents/s", "Times sentence-transformers", "nDCG@10"], rows)


if __name__ == "__main__":
    main()
