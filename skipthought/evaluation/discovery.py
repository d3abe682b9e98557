"""Finds and reads the tasks that an evaluation will run."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Iterable, NamedTuple, Sequence

from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.corpus.holdout import read_check_text, read_pair_check, read_passage_check
from skipthought.corpus.store import SIDES
from skipthought.documents.files import table_files
from skipthought.documents.reading import storable
from skipthought.evaluation.search_tasks import (
    PAIRS,
    PASSAGES,
    NeighborCheck,
    check_task,
    search_tasks,
)
from skipthought.evaluation.senteval import standard_tasks
from skipthought.evaluation.tables import read_table_task
from skipthought.evaluation.tasks import CHECKS, TABLE_TASKS, Task, TaskReader
from skipthought.model.runtime import Runtime, classifier_of


class Found(NamedTuple):
    tasks: dict[str, Task]
    unreadable: dict[str, str]  # the standard tasks that were left out, each with the reason


def find_tasks(
    folder: Path | None,
    runtime: Runtime,
    only: str | Iterable[str] | None,
    dev: bool,
    encoding: str,
    columns: Sequence[str],
) -> Found:
    checks = run_checks(runtime)
    if folder is None and not checks:
        reason = "The checks that need none take a run folder, and not its bundle."
        if runtime.run:
            reason = "This run has no held-out text on which its vectors could be checked."
        raise UserError(f"Give a folder of tasks, or a table (--tasks). {reason}")
    readers = _task_readers(folder, runtime, encoding, columns) if folder else {}
    standard = standard_tasks(folder) if folder else {}
    for name in readers.keys() & {*CHECKS.all(), NeighborCheck.name, PAIRS, PASSAGES}:
        raise UserError(f"The task {name} has the name of a built-in check. Rename it.")
    own = {name: check for name, check in checks.items() if name in CHECKS}
    if only is None and (readers or own) and classifier_of(runtime):
        checks = own  # those of a classifier's vectors must be asked for
    names = _choose_names([*readers, *checks], only)
    found = Found({}, {})
    for name in names:
        try:
            task = checks[name] if name in checks else readers[name](dev)
        except UserError as error:
            if name not in standard:
                raise
            found.unreadable[name] = str(error)
        else:
            if task is not None:
                found.tasks[storable(name)] = task
    if found.unreadable and found.tasks.keys() <= checks.keys():
        raise UserError(" ".join(found.unreadable.values()))
    for name, reason in found.unreadable.items():
        log.warning(f"left out {name}. {reason}")
    if not found.tasks:
        raise UserError(f"There is no dev split of {', '.join(names)}.")
    return found


def run_checks(runtime: Runtime) -> dict[str, Task]:
    """The checks that a run's held-out text allows, by their names."""
    if not runtime.run:
        return {}
    folder = runtime.run.prepared / SIDES[0]
    passages = read_passage_check(folder)
    pairs = read_pair_check(runtime.run.prepared)
    stretches = read_check_text(folder)
    checks: list[Task | None] = [
        *(check(runtime) for check in CHECKS.all().values()),
        check_task(passages) if passages else None,
        check_task(pairs)._replace(name=PAIRS) if pairs else None,
        NeighborCheck(stretches) if stretches else None,
    ]
    return {check.name: check for check in checks if check}


def _task_readers(
    folder: Path, runtime: Runtime, encoding: str, columns: Sequence[str]
) -> dict[str, TaskReader]:
    def read_table(file: Path, dev: bool) -> Task:
        own = (read(runtime, file, encoding, columns) for read in TABLE_TASKS.all().values())
        return next(filter(None, own), None) or read_table_task(file, encoding, columns)

    if folder.is_file():
        return {folder.stem: partial(read_table, folder)}
    if not folder.is_dir():
        raise UserError(
            f"{folder} does not exist. Give a table, or the folder that holds the tasks."
        )
    searches, taken = search_tasks(folder, encoding)
    readers: dict[str, TaskReader] = {**standard_tasks(folder), **searches}
    for file in sorted(set(table_files(folder)) - set(taken)):
        if file.stem in readers:
            raise UserError(f"{file} has the name of another task. Rename it.")
        readers[file.stem] = partial(read_table, file)
    if not readers:
        raise UserError(
            f"{folder} holds no tasks: no folder in BEIR's layout, none of SentEval's (MR, SICK, "
            "STS, …), and no CSV or JSONL table."
        )
    return readers


def _choose_names(found: list[str], only: str | Iterable[str] | None) -> list[str]:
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
