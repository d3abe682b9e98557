"""The standard tasks, in the folders and files that SentEval's download script makes."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Callable, Iterable, Sequence

import numpy as np

from skipthought.base.errors import UserError
from skipthought.base.reading import read_line_pairs, read_lines
from skipthought.documents.document import as_number
from skipthought.evaluation.sentence_tasks import (
    ClassesTask,
    Examples,
    RelatednessTask,
    SimilarityTask,
)
from skipthought.evaluation.tasks import Task, TaskReader

FIVE = ("MR", "CR", "SUBJ", "MPQA", "TREC")
_LATIN_1 = "latin-1"  # as those five are distributed, and as SentEval reads them

# Makes a task from its name and folder. For the dev split it gives None if the task has none.
Reader = Callable[[str, Path, bool], "Task | None"]


def standard_tasks(folder: Path) -> dict[str, TaskReader]:
    """The tasks that are in the folder, by their names."""
    found: dict[str, TaskReader] = {}
    for name, (subfolder, read) in _READERS.items():
        for root in (folder / "downstream", folder):
            if (root / subfolder).is_dir():
                found[name] = partial(read, name, root / subfolder)
    return found


def _read_two_files(
    positive: str, negative: str, name: str, folder: Path, dev: bool
) -> Task | None:
    if dev:
        return None
    # Blank rows count, as they do in the published scores.
    sides = [list(read_lines(folder / file, _LATIN_1, None)) for file in (negative, positive)]
    if min(map(len, sides)) < 3:
        raise UserError(f"{folder} has too few examples in {positive} or in {negative}.")
    labels = np.repeat([0, 1], list(map(len, sides)))
    return ClassesTask(name, Examples([(text,) for side in sides for text in side], labels))


def _read_trec(name: str, folder: Path, dev: bool) -> Task:
    def read(file: str) -> Examples:
        examples = _read_columns(folder / file, [1], 0, separator=" ", encoding=_LATIN_1)
        return examples._replace(gold=np.array([label.split(":")[0] for label in examples.gold]))

    train = read("train_5500.label")
    return ClassesTask(name, train) if dev else ClassesTask(name, read("TREC_10.label"), train)


def _read_sst(name: str, folder: Path, dev: bool) -> Task:
    def read(split: str) -> Examples:
        path = folder / f"sentiment-{split}"
        if name == "SST2":
            return _read_columns(path, [0], 1)
        return _read_columns(path, [1], 0, separator=" ")

    return ClassesTask(name, read("dev" if dev else "test"), read("train"), read("dev"))


def _read_mrpc(name: str, folder: Path, dev: bool) -> Task | None:
    if dev:
        return None
    test, train = (
        _read_columns(folder / f"msr_paraphrase_{split}.txt", [3, 4], 0, header=True)
        for split in ("test", "train")
    )
    return ClassesTask(name, test, train, reports_f1=True)


def _read_sick(name: str, folder: Path, dev: bool) -> Task:
    scores = name == "SICKRelatedness"
    kind = RelatednessTask if scores else ClassesTask

    def read(split: str) -> Examples:
        path = folder / f"SICK_{split}.txt"
        return _read_columns(path, [1, 2], 3 if scores else 4, header=True, scores=scores)

    return kind(name, read("trial" if dev else "test_annotated"), read("train"), read("trial"))


def _read_sts_year(name: str, folder: Path, dev: bool) -> Task | None:
    if dev:
        return None
    rows: list[tuple[str, list[str]]] = []
    for inputs in sorted(folder.glob("STS.input.*.txt")):
        gold = inputs.with_name(inputs.name.replace("input", "gs", 1))
        # Paired first: a blank score still has its line.
        for number, (score, pair) in enumerate(read_line_pairs(gold, inputs, "utf-8"), 1):
            if score.strip():
                rows.append((f"{inputs}, line {number}", [score, *pair.split("\t")]))
    return SimilarityTask(name, _parse_rows(folder, rows, [1, 2], 0, scores=True))


def _read_sts_benchmark(name: str, folder: Path, dev: bool) -> Task:
    path = folder / f"sts-{'dev' if dev else 'test'}.csv"
    return SimilarityTask(name, _read_columns(path, [5, 6], 4, scores=True))


def _read_columns(
    path: Path,
    texts: Sequence[int],
    gold: int,
    *,
    separator: str = "\t",
    encoding: str = "utf-8",
    header: bool = False,
    scores: bool = False,
) -> Examples:
    """Split plainly: these files hold bare quotes, which a CSV reader would take for quoting."""
    rows = [
        (f"{path}, line {number}", line.split(separator, 1 if separator == " " else -1))
        for number, line in enumerate(read_lines(path, encoding, None), 1)
        if line.strip()
    ]
    return _parse_rows(path, rows[1:] if header else rows, texts, gold, scores)


def _parse_rows(
    path: Path, rows: Iterable[tuple[str, list[str]]], texts: Sequence[int], gold: int, scores: bool
) -> Examples:
    all_texts = []
    values = []
    for place, cells in rows:
        if len(cells) <= max(*texts, gold) or (scores and as_number(cells[gold]) is None):
            raise UserError(f"{place}: the row is not laid out as this task's files are published.")
        all_texts.append(tuple(cells[column] for column in texts))
        values.append(as_number(cells[gold]) if scores else cells[gold].strip())
    if not values:
        raise UserError(f"{path} holds no examples.")
    return Examples(all_texts, np.array(values))


_READERS: dict[str, tuple[str, Reader]] = {
    "MR": ("MR", partial(_read_two_files, "rt-polarity.pos", "rt-polarity.neg")),
    "CR": ("CR", partial(_read_two_files, "custrev.pos", "custrev.neg")),
    "SUBJ": ("SUBJ", partial(_read_two_files, "subj.subjective", "subj.objective")),
    "MPQA": ("MPQA", partial(_read_two_files, "mpqa.pos", "mpqa.neg")),
    "TREC": ("TREC", _read_trec),
    "SST2": ("SST/binary", _read_sst),
    "SST5": ("SST/fine", _read_sst),
    "MRPC": ("MRPC", _read_mrpc),
    "SICKRelatedness": ("SICK", _read_sick),
    "SICKEntailment": ("SICK", _read_sick),
    **{f"STS{year}": (f"STS/STS{year}-en-test", _read_sts_year) for year in range(12, 17)},
    "STSBenchmark": ("STS/STSBenchmark", _read_sts_benchmark),
}
