"""Finds and reads the tasks that an evaluation will run."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Callable, Iterable, NamedTuple, Sequence, Union

from skipthought.corpus.contexts import read_pair_check, read_passage_check
from skipthought.corpus.holdout import read_check_text
from skipthought.corpus.labelled import LABELLED_PART, Labelled
from skipthought.corpus.store import SIDES
from skipthought.evaluation.classification import (
    HELD_OUT,
    ClassifierTask,
    held_out_task,
    table_task,
)
from skipthought.evaluation.neighbor_check import NeighborCheck
from skipthought.evaluation.ranking import SearchTask
from skipthought.evaluation.search_tasks import PAIRS, PASSAGES, check_task, search_tasks
from skipthought.evaluation.senteval import standard_tasks
from skipthought.evaluation.tables import own_task_files, read_models_labels, read_own_task
from skipthought.evaluation.tasks import Task
from skipthought.model import Model, bundles_of, run_of
from skipthought.retrieval.file_ids import storable
from skipthought.storage.run import Run
from skipthought.system.console import log
from skipthought.system.errors import UserError

AnyTask = Union[Task, ClassifierTask, SearchTask, NeighborCheck]


class Found(NamedTuple):
    tasks: list[AnyTask]
    own: set[str]  # the names of those that came from the user's tables
    unreadable: dict[str, str]  # the standard tasks that were left out, each with the reason


def find_tasks(
    folder: Path | None,
    model: Model,
    only: str | Iterable[str] | None,
    dev: bool,
    encoding: str,
    columns: Sequence[str],
) -> Found:
    checks = run_checks(run_of(model), model)
    if folder is None and not checks:
        raise UserError(
            "Give a folder of tasks, or a table (--tasks). The checks that need none take a run "
            "folder, and not its bundle."
        )
    readers, own = _task_readers(folder, model, encoding, columns) if folder else ({}, set())
    standard = standard_tasks(folder) if folder else {}
    for name in readers.keys() & {HELD_OUT, NeighborCheck.name, PAIRS, PASSAGES}:
        raise UserError(f"The task {name} has the name of a built-in check. Rename it.")
    if model.labels and only is None:  # the checks of its vectors run only if they are asked for
        checks = {name: check for name, check in checks.items() if name == HELD_OUT} or checks
    names, found = _chosen([*readers, *checks], only), Found([], own, {})
    for name in names:
        try:
            task = checks[name] if name in checks else readers[name](dev)
        except UserError as error:
            if name not in standard:
                raise
            found.unreadable[name] = str(error)
        else:
            if task is not None:
                found.tasks.append(task if name in checks else task._replace(name=storable(name)))  # type: ignore[union-attr]
    if found.unreadable and all(task.name in checks for task in found.tasks):
        raise UserError(" ".join(found.unreadable.values()))
    for name, reason in found.unreadable.items():
        log.warning(f"left out {name}. {reason}")
    if not found.tasks:
        raise UserError(f"There is no dev split of {', '.join(names)}.")
    return found


def run_checks(run: Run | None, model: Model) -> dict[str, AnyTask]:
    """The checks that a run's held-out text allows, by their names."""
    checks: dict[str, AnyTask] = {}
    if run:
        folder = run.prepared / SIDES[0]
        passages, stretches = read_passage_check(folder), read_check_text(folder)
        pairs, labelled = read_pair_check(run.prepared), _labelled_rows(model)
        classifier = bundles_of(model)[0].manifest.classifier
        held_out = labelled and classifier and held_out_task(labelled, run, classifier.parts)
        if held_out:
            checks[HELD_OUT] = held_out
        if passages:
            checks[PASSAGES] = check_task(passages)
        if pairs:
            checks[PAIRS] = check_task(pairs)._replace(name=PAIRS)
        if stretches:
            checks[NeighborCheck.name] = NeighborCheck(stretches)
    return checks


def _task_readers(
    folder: Path, model: Model, encoding: str, columns: Sequence[str]
) -> tuple[dict[str, Callable[[bool], AnyTask | None]], set[str]]:
    """Each takes whether to read the dev split. Beside them are the names of the user's tables."""

    def read_own(file: Path, dev: bool) -> AnyTask:
        examples = read_models_labels(file, encoding, columns, model) if model.labels else None
        if examples:
            return table_task(file.stem, examples, _labelled_rows(model))
        return read_own_task(file, encoding, columns)

    if folder.is_file():
        return {folder.stem: partial(read_own, folder)}, {storable(folder.stem)}
    if not folder.is_dir():
        raise UserError(
            f"{folder} does not exist. Give a table, or the folder that holds the tasks."
        )

    searches, taken = search_tasks(folder, encoding)
    readers: dict[str, Callable[[bool], AnyTask | None]] = {**standard_tasks(folder), **searches}
    tables = sorted(set(own_task_files(folder)) - set(taken))
    for file in tables:
        if file.stem in readers:
            raise UserError(f"{file} has the name of another task. Rename it.")
        readers[file.stem] = partial(read_own, file)
    if not readers:
        raise UserError(
            f"{folder} holds no tasks: no folder in BEIR's layout, none of SentEval's (MR, SICK, "
            "STS, …), and no CSV or JSONL table."
        )
    return readers, {storable(file.stem) for file in tables}


def _labelled_rows(model: Model) -> Labelled | None:
    run = run_of(model)
    if not run or not model.labels or not (run.prepared / LABELLED_PART).exists():
        return None
    return Labelled.open(run.prepared / LABELLED_PART)


def _chosen(found: list[str], only: str | Iterable[str] | None) -> list[str]:
    """A name in `only` is a task's or else, like SICK, the start of several."""
    if only is None:
        return found
    chosen = set()
    for name in filter(None, map(str.strip, only.split(",") if isinstance(only, str) else only)):
        starting = [task for task in found if task.casefold().startswith(name.casefold())]
        if not starting:
            raise UserError(f"There is no task {name!r}. Those found are {', '.join(found)}.")
        chosen.update([task for task in starting if len(task) == len(name)] or starting)
    if not chosen:
        raise UserError(f"Name at least one task of {', '.join(found)}.")
    return [task for task in found if task in chosen]
