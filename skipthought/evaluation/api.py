"""`evaluate`, and the check that ends every training."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterable, Union

from sklearn.preprocessing import normalize

from skipthought.corpus.holdout import read_check_text
from skipthought.corpus.passages import read_passage_check
from skipthought.corpus.store import SIDES
from skipthought.evaluation import protocol
from skipthought.evaluation.bm25 import by_bm25
from skipthought.evaluation.comparison import Outcomes, compare
from skipthought.evaluation.controls import TITLES, controls_for
from skipthought.evaluation.hybrid import judge_hybrid
from skipthought.evaluation.metrics import judge
from skipthought.evaluation.neighbor_check import NeighborCheck
from skipthought.evaluation.outcomes import RESAMPLES, Outcome
from skipthought.evaluation.ranking import SearchTask, by_cosine, judge_ranking
from skipthought.evaluation.search_tasks import PASSAGES, check_task, search_tasks
from skipthought.evaluation.senteval import standard_tasks
from skipthought.evaluation.tables import own_task_files, read_own_task
from skipthought.evaluation.tasks import Task
from skipthought.files.reading import PathLike
from skipthought.files.writing import atomic_files, folder_made, write_json, write_text
from skipthought.model import Model, as_model, bundles_of, run_of
from skipthought.storage.run import Run, check_not_a_runs_own
from skipthought.system.console import log, progress_bar, showing_log
from skipthought.system.devices import Device
from skipthought.system.errors import UserError

AnyTask = Union[Task, SearchTask, NeighborCheck]


@showing_log()
def evaluate(
    model: Model | PathLike,
    tasks: PathLike | None = None,
    output: PathLike | None = None,
    *,
    only: str | Iterable[str] | None = None,
    controls: bool = True,
    against: Model | PathLike | Iterable[Model | PathLike] = (),
    split: str = "test",
    encoding: str = "utf-8",
    device: Device | None = None,
) -> dict[str, Any]:
    """Score a model on the tasks found in a folder, and on its run's held-out text.

    Returns what `results.json` holds. With `output`, writes it and `report.html` in that folder.
    `against` names other models to score beside it.
    Without `device`, it runs where a loaded model already is, or else on the CPU.
    """
    if split not in ("test", "dev"):
        raise UserError(f"split cannot be {split!r}. Choose test or dev.")
    model = as_model(model, device)
    others = _other_models(against, model.device)
    checks = label_free_checks(run_of(model))
    if tasks is None and not checks:
        raise UserError(
            "Give a folder of tasks (--tasks). The checks that need none take the run folder, not "
            "the bundle, of a model that was not trained on pairs."
        )
    readers = {} if tasks is None else _task_readers(Path(tasks).expanduser(), encoding)
    names = _chosen([*readers, *checks], only)
    found = [checks[name] if name in checks else readers[name](split == "dev") for name in names]
    loaded = [task for task in found if task is not None]
    if not loaded:
        raise UserError(f"There is no dev split of {', '.join(names)}.")
    if output is None:
        return _score(model, loaded, controls, others, split)

    from skipthought.evaluation.report import render_report  # its t-SNE is slow to import

    folder = Path(output).expanduser()
    check_not_a_runs_own(folder)
    with folder_made(folder):  # first, so that a bad path is met before the work
        results = _score(model, loaded, controls, others, split)
        page = render_report(model, results, loaded)
        with atomic_files(folder / "report.html") as partial_folder:
            write_json(partial_folder / "results.json", results)
            write_text(partial_folder / "report.html", page)
    log.info(f"Wrote the report {folder / 'report.html'}, and results.json beside it")
    return results


def label_free_checks(run: Run | None) -> dict[str, AnyTask]:
    """The checks that a run's held-out text allows, by their names."""
    checks: dict[str, AnyTask] = {}
    if run:
        folder = run.prepared / SIDES[0]
        passages, stretches = read_passage_check(folder), read_check_text(folder)
        if passages:
            checks[PASSAGES] = check_task(passages)
        if stretches:
            checks[NeighborCheck.name] = NeighborCheck(stretches)
    return checks


def _other_models(against: Any, device: Device) -> dict[str, Model]:
    """By the names of their columns."""
    others = {}
    for number, other in enumerate(
        [against] if isinstance(against, (str, os.PathLike, Model)) else against, 1
    ):
        name = f"Other model {number}" if isinstance(other, Model) else str(other)
        others[f"./{name}" if name in ("model", *TITLES) else name] = as_model(other, device)
    return others


def _task_readers(folder: Path, encoding: str) -> dict[str, Callable[[bool], AnyTask | None]]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder that holds the tasks.")

    def read_own(file: Path, dev: bool) -> Task:
        return read_own_task(file, encoding)

    searches, taken = search_tasks(folder, encoding)
    readers: dict[str, Callable[[bool], AnyTask | None]] = {**standard_tasks(folder), **searches}
    for file in sorted(set(own_task_files(folder)) - set(taken)):
        if file.stem in (*readers, NeighborCheck.name, PASSAGES):
            raise UserError(f"{file} has the name of another task. Rename it.")
        readers[file.stem] = partial(read_own, file)
    if not readers:
        raise UserError(
            f"{folder} holds no tasks: no folder in BEIR's layout, none of SentEval's (MR, SICK, "
            "STS, …), and no .csv or .tsv file."
        )
    return readers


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


def _score(
    model: Model, tasks: list[AnyTask], controls: bool, others: dict[str, Model], split: str
) -> dict[str, Any]:
    members = bundles_of(model)
    encoders = {"model": model.encode, **(controls_for(members) if controls else {})}
    encoders.update({name: other.encode for name, other in others.items()})
    outcomes: dict[str, Outcomes] = {name: {} for name in encoders}
    hybrid: Outcomes = {}
    with progress_bar("Evaluating", total=len(tasks) * len(encoders)) as bar:
        for number, task in enumerate(tasks, 1):
            for name, encode in encoders.items():
                bar.set_postfix_str(f"{task.name}, {name}")
                outcomes[name][task.name] = _run(task, encode, members[0].xp)
                bar.update()
            if isinstance(task, SearchTask):
                hybrid[task.name] = judge_hybrid(task, model.encode)
            if controls and isinstance(task, SearchTask):
                outcomes.setdefault("bm25", {})[task.name] = judge_ranking(task, by_bm25(task))
            if len(tasks) > 2:
                score = outcomes["model"][task.name].main
                log.info(f"{task.name}: {score:.1f} ({number} of {len(tasks)})")
    settings: dict[str, Any] = {
        "split": split,
        "folds": protocol.FOLDS,
        "C": protocol.STRENGTHS.tolist(),
        "bootstrap_resamples": RESAMPLES,
        "examples": {},
        "documents": {},
    }
    for task in tasks:
        if isinstance(task, NeighborCheck):
            settings["neighbor_check"] = task.protocol()
        elif isinstance(task, SearchTask):
            settings["examples"][task.name] = len(task.queries)
            settings["documents"][task.name] = len(task.documents)
        else:
            settings["examples"][task.name] = len(task.test.gold)
    return {**compare(outcomes.pop("model"), outcomes, hybrid), "protocol": settings}


def _run(task: AnyTask, encode: protocol.Encoder, xp: Any) -> Outcome:
    if isinstance(task, NeighborCheck):
        return task.run(encode)
    if isinstance(task, SearchTask):
        vectors = normalize(encode([*task.documents, *task.queries]))
        return judge_ranking(task, by_cosine(task, vectors))
    return judge(task, protocol.predict(task, encode, xp))
