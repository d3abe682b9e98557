"""`evaluate`, and the check that ends every training."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterable

from skipthought.corpus.holdout import read_check_text
from skipthought.evaluation import neighbor_check, protocol
from skipthought.evaluation.comparison import Outcomes, compare
from skipthought.evaluation.controls import controls_for
from skipthought.evaluation.metrics import RESAMPLES, Outcome, judge
from skipthought.evaluation.neighbor_check import NeighborCheck
from skipthought.evaluation.senteval import standard_tasks
from skipthought.evaluation.tables import own_task_files, read_own_task
from skipthought.evaluation.tasks import Task
from skipthought.files.reading import PathLike
from skipthought.files.writing import atomic_files, folder_made, write_json, write_text
from skipthought.model import Model, as_model, bundles_of, run_of
from skipthought.storage.run import check_not_a_runs_own
from skipthought.system.console import log, progress_bar, showing_log
from skipthought.system.devices import Device
from skipthought.system.errors import UserError


@showing_log()
def evaluate(
    model: Model | PathLike,
    tasks: PathLike | None = None,
    output: PathLike | None = None,
    *,
    only: str | Iterable[str] | None = None,
    controls: bool = True,
    split: str = "test",
    encoding: str = "utf-8",
    device: Device | None = None,
) -> dict[str, Any]:
    """Score a model on the tasks found in a folder, and on its run's held-out text.

    Returns what `results.json` holds. With `output`, writes it and `report.html` in that folder.
    Without `device`, it runs where a loaded model already is, or else on the CPU.
    """
    if split not in ("test", "dev"):
        raise UserError(f"split cannot be {split!r}. Choose test or dev.")
    model = as_model(model, device)
    run = run_of(model)
    held_out = run and read_check_text(run.prepared / "corpus")
    if tasks is None and not held_out:
        raise UserError(
            "Give a folder of tasks (--tasks). The check that needs none takes the run folder, not "
            "the bundle, of a model that was not trained on pairs."
        )
    readers = {} if tasks is None else _task_readers(Path(tasks).expanduser(), encoding)
    names = _chosen([*readers, *[neighbor_check.NAME] * bool(held_out)], only)
    loaded = list(
        filter(None, (readers[name](split == "dev") for name in names if name in readers))
    )
    check = NeighborCheck(held_out) if held_out and neighbor_check.NAME in names else None
    if not loaded and not check:
        raise UserError(f"There is no dev split of {', '.join(names)}.")
    if output is None:
        return _score(model, loaded, check, controls, split)

    from skipthought.evaluation.report import render_report  # matplotlib is slow to import

    folder = Path(output).expanduser()
    check_not_a_runs_own(folder)
    with folder_made(folder):  # first, so that a bad path is met before the work
        results = _score(model, loaded, check, controls, split)
        page = render_report(model, results, check, loaded)
        with atomic_files(folder / "report.html") as partial_folder:
            write_json(partial_folder / "results.json", results)
            write_text(partial_folder / "report.html", page)
    log.info(f"Wrote results.json and report.html in {folder}")
    return results


def _task_readers(folder: Path, encoding: str) -> dict[str, Callable[[bool], Task | None]]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder that holds the tasks.")

    def read_own(file: Path, dev: bool) -> Task:
        return read_own_task(file, encoding)

    readers = standard_tasks(folder)
    for file in own_task_files(folder):
        if file.stem in (*readers, neighbor_check.NAME):
            raise UserError(f"{file} has the name of another task. Rename it.")
        readers[file.stem] = partial(read_own, file)
    if not readers:
        raise UserError(
            f"{folder} holds no tasks: neither SentEval's folders (MR, SICK, STS, …) nor a .csv or "
            ".tsv file."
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
    model: Model, tasks: list[Task], check: NeighborCheck | None, controls: bool, split: str
) -> dict[str, Any]:
    xp = bundles_of(model)[0].xp

    def run_task(task: Task, encode: protocol.Encoder) -> Outcome:
        return judge(task, protocol.predict(task, encode, xp))

    jobs: dict[str, Callable[[protocol.Encoder], Outcome]]
    jobs = {task.name: partial(run_task, task) for task in tasks}
    if check:
        jobs[neighbor_check.NAME] = check.run
    encoders = {"model": model.encode, **(controls_for(bundles_of(model)) if controls else {})}
    outcomes: dict[str, Outcomes] = {name: {} for name in encoders}
    with progress_bar("Evaluating", total=len(jobs) * len(encoders)) as bar:
        for number, (task, job) in enumerate(jobs.items(), 1):
            for name, encode in encoders.items():
                bar.set_postfix_str(f"{task}, {name}")
                outcomes[name][task] = job(encode)
                bar.update()
            if tasks:
                log.info(f"{task}: {outcomes['model'][task].main:.1f} ({number} of {len(jobs)})")
    settings = {
        "split": split,
        "folds": protocol.FOLDS,
        "C": protocol.STRENGTHS.tolist(),
        "bootstrap_resamples": RESAMPLES,
        "examples": {task.name: len(task.test.gold) for task in tasks},
        **({"neighbor_check": check.protocol()} if check else {}),
    }
    return {**compare(outcomes.pop("model"), outcomes), "protocol": settings}
