"""Scores and times the `search` recipe on collections of documents."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from pathlib import Path

from measuring import Measured, measure, print_table, ratios, spread

HERE = Path(__file__).resolve().parent
COMMAND = [sys.executable, "-m", "skipthought"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
# Weaker models, to see whether the passage check ranks models as real queries do.
VARIANTS = {
    "32": ["embedding.size=32"],
    "128, 1 step": ["embedding.size=128", "train.max_steps=1"],
    "128": ["embedding.size=128"],
}


def train(corpus: Path, run: Path, *settings: str) -> Measured:
    shutil.rmtree(run, ignore_errors=True)
    options = [f"--set={each}" for each in (f"data.corpus={corpus}", *settings)]
    return measure(*COMMAND, "train", "--config=search", *options, "--run-dir", run)


def train_and_score(folder: Path, run: Path, *settings: str) -> tuple[Measured, dict]:
    trained = train(folder / "corpus.jsonl", run, "data.text_field=[title, text]", *settings)
    measure(*COMMAND, "evaluate", run, "--tasks", folder)
    return trained, json.loads((run / "evaluation" / "results.json").read_text())


def collections(folders: list[Path], work: Path) -> None:
    rows = []
    for folder in folders:
        trained, results = train_and_score(folder, work / folder.name)
        name = folder.name
        gap = results["search_over_bm25"][folder.name]
        size = sum(file.stat().st_size for file in (work / name / "model").iterdir())
        rows.append(
            [
                name,
                *(f"{score:.1f}" for score in results["model"][name].values()),
                f"{results['controls']['bm25'][name]['ndcg@10']:.1f}",
                "{:+.1f} ({:+.1f} to {:+.1f})".format(gap["difference"], *gap["interval"]),
                f"{results['search'][name]['ndcg@10']:.1f}",
                *(f"{figure:.0f}" for figure in (trained.seconds, trained.peak_mb, size / 1e6)),
            ]
        )
    metrics = ["nDCG@10", "Recall@100", "MRR@10", "BM25", "Hybrid over BM25 (95%)", "Hybrid"]
    print_table(["Collection", *metrics, "Seconds", "Peak MB", "Bundle MB"], rows)


def passage_check(folders: list[Path], work: Path) -> None:
    from scipy.stats import spearmanr

    rows = []
    for folder in folders:
        full = json.loads((work / folder.name / "evaluation" / "results.json").read_text())
        scored = [
            train_and_score(folder, work / "variant", *settings)[1]["model"]
            for settings in VARIANTS.values()
        ]
        scored += [full["controls"]["untrained"], full["model"]]
        pairs = [[each[task]["ndcg@10"] for task in ("Passages", folder.name)] for each in scored]
        cells = ("{:.1f} / {:.1f}".format(*pair) for pair in pairs)
        rows.append([folder.name, *cells, f"{spearmanr(pairs)[0]:.2f}"])
    print_table(["Check / queries", *VARIANTS, "512, untrained", "512", "Spearman"], rows)


def shorter_vectors(folders: list[Path], work: Path) -> None:
    import skipthought
    from skipthought.evaluation.search_tasks import judge_ranking, search_tasks

    rows = [[size] for size in (256, 128)]
    for folder in folders:
        (read,) = search_tasks(folder, "utf-8")[0].values()
        model = skipthought.load(work / folder.name)
        task = read(False)
        for row in rows:
            size = row[0]
            queries = model.encode(task.queries, truncate_dim=size)
            documents = model.encode(task.documents, truncate_dim=size)
            row.append(f"{judge_ranking(task, (queries @ documents.T).__getitem__).main:.1f}")
    print_table(["truncate_dim", *(folder.name for folder in folders)], rows)


def beside_minilm(folder: Path, work: Path, python: str) -> None:
    """MiniLM's time grows with the documents, so a sample gives its rate."""
    corpus = folder / "corpus.jsonl"
    run = work / "timed" / "run"
    probe = [HERE / "probes.py", "documents"]
    count = len(corpus.read_bytes().splitlines())
    trained = []
    ours = []
    theirs = []
    for _ in range(3):
        trained.append(train(corpus, run, "data.text_field=[title, text]").seconds)
        theirs.append(count / measure(python, *probe, MINILM, corpus, 16).result["rate"])
        ours.append(count / measure(sys.executable, *probe, run, corpus).result["rate"])
    print(f"MiniLM encodes {folder.name} in {spread(theirs)} s")
    print(f"From the file to the report: {spread(trained)} s, or {ratios(trained, theirs)} of that")
    print(f"Encoding it: {spread(ours, 2)} s, or {ratios(theirs, ours)} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", type=Path, nargs="*", help="folders in BEIR's layout")
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--check", action="store_true", help="also test the passage check")
    parser.add_argument("--minilm", help="only time the first, beside this Python's MiniLM")
    options = parser.parse_args()
    if options.minilm:
        beside_minilm(options.collections[0], options.work, options.minilm)
        return
    collections(options.collections, options.work)
    if options.check:
        passage_check(options.collections, options.work)
    shorter_vectors(options.collections, options.work)  # last, because it makes this process large


if __name__ == "__main__":
    main()
