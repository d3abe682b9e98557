"""Scores and times the `classify` recipe on public sets, with all their labels or with few."""

import argparse
import json
import random
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from labelled_sets import SETS, Rows, read_set, write_table
from measuring import Measured, measure, print_table, ratios, spread

import skipthought

COMMAND = [sys.executable, "-m", "skipthought"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEACHER = "teacher.model={teacher}"
NO_NETWORK = "model.word_share=1"
SETTINGS = {
    "plain": [],
    "vectors": ["embedding.init={vectors}"],
    "teacher": [TEACHER],
    "500": [],
    "ten-each": [],
    "ten-each-teacher": [TEACHER],
    "ten-each-kept": [TEACHER, "teacher.keep=true"],
    "names": [TEACHER, NO_NETWORK],
    "suggested": [TEACHER],
    "wrong-labels": [NO_NETWORK],
}


class Trial:
    """One variant on one set, in a folder of its own so that no run borrows from another."""

    def __init__(self, folder: Path, rows: Rows, tested: Rows, settings: list[str]) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self.folder = folder
        self.run = folder / "run"
        self.rows = rows
        self.tested = tested
        self.settings = settings
        self.names = sorted({label for _, label in rows if isinstance(label, str)})

    def train(self, rows: Rows, *settings: str) -> Measured:
        corpus = f"data.corpus={write_table(self.folder / 'train.jsonl', rows)}"
        assignments = (f"--set={each}" for each in [corpus, *self.settings, *settings])
        return measure(*COMMAND, "train", "--config=classify", *assignments, "--run-dir", self.run)

    def keeping(self, kept: set[int]) -> Rows:
        return [(text, label if at in kept else None) for at, (text, label) in enumerate(self.rows)]

    def first_of_each(self, count: int) -> Rows:
        seen = Counter()
        kept = set()
        for at, (_, label) in enumerate(self.rows):
            seen[label] += 1
            if seen[label] <= count:
                kept.add(at)
        return self.keeping(kept)

    def by_names(self) -> Measured:
        classes = self.folder / "classes.jsonl"
        classes.write_text("".join(f"{json.dumps({'label': name})}\n" for name in self.names))
        return self.train(self.keeping(set()), f"data.classes={classes}")

    def by_suggestion(self) -> Measured:
        """Half are picked by an encoder that has no labels, and the rest in three more rounds."""
        total = 10 * len(self.names)
        corpus = write_table(self.folder / "pile.jsonl", self.keeping(set()))
        model = self.folder / "encoder"
        encoder = (
            f"--set={each}"
            for each in [f"data.corpus={corpus}", *self.settings, "teacher.keep=true"]
        )
        measure(*COMMAND, "train", "--config=search", *encoder, "--run-dir", model)
        kept: set[int] = set()
        for sixths in (3, 4, 5, 6):
            count = total * sixths // 6 - len(kept)
            found = skipthought.suggest(model, [text for text, _ in self.rows], count=count)
            kept.update(int(each["id"]) - 1 for each in found)
            if sixths < 6:  # between the rounds, the quick model is enough
                self.train(self.keeping(kept), NO_NETWORK)
                model = self.run
        self.run = self.folder / "last"
        return self.train(self.keeping(kept))

    def wrong_labels(self) -> tuple[Measured, str]:
        """5% of the labels are changed. The figure is their share of as many audited rows."""
        chance = random.Random(0)
        changed = set(chance.sample(range(len(self.rows)), len(self.rows) // 20))
        rows = list(self.rows)
        for at in sorted(changed):
            text, label = rows[at]
            rows[at] = (text, chance.choice([name for name in self.names if name != label]))
        trained = self.train(rows)
        found = skipthought.audit(self.run, count=len(changed))
        share = sum(int(each["id"]) - 1 in changed for each in found) / len(changed)
        return trained, f"found {100 * share:.1f}"

    def scores(self) -> list[str]:
        measure(
            *COMMAND,
            "evaluate",
            self.run,
            "--tasks",
            write_table(self.folder / "test.jsonl", self.tested),
        )
        results = json.loads((self.run / "evaluation" / "results.json").read_text())
        columns = [
            results["model"],
            *(results["controls"].get(name) for name in ("word_channel", "tfidf")),
        ]
        return [*(_main_scores(each) for each in columns), f"{results['model']['test']['ece']:.1f}"]

    def row(self, variant: str) -> list[str]:
        if variant == "wrong-labels":
            trained, figure = self.wrong_labels()
            return [figure, "", "", "", *_costs(trained)]
        if variant == "names":
            trained = self.by_names()
        elif variant == "suggested":
            trained = self.by_suggestion()
        elif variant == "500":
            trained = self.train(
                self.keeping(set(random.Random(0).sample(range(len(self.rows)), 500)))
            )
        else:
            trained = self.train(self.first_of_each(10) if "ten-each" in variant else self.rows)
        return [*self.scores(), *_costs(trained)]


def _main_scores(results: Any) -> str:
    scores = results["test"] if results else {}
    names = ["micro_f1", "macro_f1"] if "micro_f1" in scores else ["accuracy"]
    return "; ".join(f"{scores[name]:.1f}" for name in names if name in scores)


def _costs(trained: Measured) -> list[str]:
    return [f"{trained.seconds:.0f}", f"{trained.peak_mb:.0f}"]


def beside_minilm(run: Path, texts: list[str], python: str) -> None:
    lines = run.parent / "lines.txt"
    script = Path(__file__).with_name("probes.py")
    lines.write_text("\n".join(" ".join(text.split()) for text in texts), "utf-8")
    jobs = [(sys.executable, run), (python, MINILM)]
    rounds = (
        [measure(own, script, "classify", model, lines).result["rate"] for own, model in jobs]
        for _ in range(3)
    )
    ours, theirs = zip(*rounds)
    print(f"{run.parent.name}: {spread(ours)} texts/s, or {ratios(ours, theirs)} times MiniLM's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder that holds the sets: see labelled_sets.py"
    )
    parser.add_argument("--work", type=Path, required=True, help="a scratch folder")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=["sst2", "trec", "banking77"])
    parser.add_argument("--variants", nargs="+", choices=SETTINGS, default=["plain"])
    parser.add_argument("--vectors", help="a file of English word vectors, for that variant")
    parser.add_argument("--teacher", default=f"hf:{MINILM}", help="for the variants that have one")
    parser.add_argument("--minilm", help="a Python with sentence-transformers, to time beside")
    options = parser.parse_args()
    if "vectors" in options.variants and not options.vectors:
        parser.error("the variant `vectors` needs --vectors")
    table = []
    for variant in options.variants:
        settings = [each.format(**vars(options)) for each in SETTINGS[variant]]
        for name in options.sets:
            rows, tested = (read_set(options.data, name, split) for split in ("train", "test"))
            trial = Trial(options.work / f"{name}-{variant}", rows, tested, settings)
            table.append([variant, name, *trial.row(variant)])
            print(*table[-1], sep=" | ", file=sys.stderr)
            if options.minilm:
                beside_minilm(trial.run, [text for text, _ in tested], options.minilm)
    header = ["Variant", "Set", "Score", "Without the network", "TF-IDF", "ECE", "Seconds", "MB"]
    print_table(header, table)


if __name__ == "__main__":
    main()
