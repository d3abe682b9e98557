"""`evaluate`, which also runs the checks that end every training."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable, Iterable, List, Mapping, Sequence, Union

from typing_extensions import Protocol

from skipthought.base.console import log, showing_log
from skipthought.base.devices import Device
from skipthought.base.errors import UserError, check_choice
from skipthought.base.reading import PathLike
from skipthought.base.writing import (
    atomic_files,
    folder_made,
    keeping_earlier,
    write_json,
    write_text,
)
from skipthought.documents.given import is_frame
from skipthought.evaluation.discovery import Found, find_tasks
from skipthought.evaluation.scoring import has_network, made_by, score_tasks
from skipthought.evaluation.search_tasks import PAIRS
from skipthought.evaluation.tasks import MODEL, TITLES
from skipthought.evaluation.verdict import TRANSLATION_ADVICE
from skipthought.model.api import Model, as_runtime
from skipthought.model.runtime import Runtime
from skipthought.model.storage.outputs import check_output
from skipthought.teachers.external import is_encoder, name_of
from skipthought.teachers.reading import is_pretrained, read_object, read_pretrained


class Encodes(Protocol):
    def encode(self, __texts: Any) -> Any: ...


Evaluated = Union[Model, PathLike, Encodes, Callable[[List[str]], Any]]


@showing_log()
def evaluate(
    model: Evaluated,
    tasks: PathLike | None = None,
    output: PathLike | None = None,
    *,
    only: str | Iterable[str] | None = None,
    controls: bool = True,
    against: Evaluated | Iterable[Evaluated] = (),
    prompts: Mapping[str, str] | None = None,
    columns: str | Sequence[str] = (),
    split: str = "test",
    thought_only: bool = False,
    encoding: str = "utf-8",
    device: Device | None = None,
) -> dict[str, Any]:
    """Scores a model on a folder of tasks or one table, and on its run's held-out text.

    It returns what `results.json` holds, and with `output` writes that and `report.html`. `model`
    and `against` may be any object with `encode(texts)`, or such a function. The other options are
    those of `skipthought evaluate --help`. A loaded model runs on its own device by default.
    """
    check_choice("split", split, ("test", "dev"))
    columns = columns.split(",") if isinstance(columns, str) else columns
    names = [str(name).strip() for name in columns]
    if len(names) not in (0, 2, 3):
        raise UserError(
            "--columns takes a text and a label, or two texts and a score: a,b or a,b,c."
        )
    if is_frame(tasks):
        raise UserError("tasks is a path. Save the data frame first, as with to_csv.")
    for name in prompts or ():
        check_choice("A prompt's name", name, ("query", "document"))
    is_object = _is_object(model)
    if is_object and tasks is None:
        raise UserError("Give a folder of tasks, or a table. Only a run has checks that need none.")
    runtime = _runtime_of(model, prompts, device)
    folder = None if tasks is None else Path(tasks).expanduser()
    is_dev = split == "dev"
    found = find_tasks(folder, runtime, only, is_dev, encoding, names)
    others = _other_models(against, prompts, runtime, is_object)
    path = os.fspath(model) if isinstance(model, (str, os.PathLike)) else None
    if thought_only:
        _check_thought_only(runtime, found)

    def score() -> dict[str, Any]:
        name = path or (name_of(model) if is_object else "this model")
        results = score_tasks(runtime, name, found, controls, others, split, thought_only)
        results["made_by"] = made_by(runtime, path)
        if is_object:
            results["made_by"].update(model=name, members=[])
        if list(found.tasks) == [PAIRS] and runtime.members[0].decoders and not others:
            results["verdict"] = [f"Pairs scores only the vectors. {TRANSLATION_ADVICE}"]
        return results

    if output is None:
        return score()
    from skipthought.evaluation.report import render_report  # its libraries are slow to import

    inputs = [folder] if folder else []
    folder = Path(output).expanduser()
    report = folder / "report.html"
    for file in (report, folder / "results.json"):
        check_output(file, inputs)
    with folder_made(folder):  # first, so that a bad path is met before the work
        results = score()
        page = render_report(runtime, results, found.tasks.values(), *inputs)
        with keeping_earlier(report, folder / "results.json"), atomic_files(report) as new:
            write_json(new / "results.json", results)
            write_text(new / "report.html", page)
    log.info(f"Wrote the report {report}, and results.json beside it")
    return results


def _check_thought_only(runtime: Runtime, found: Found) -> None:
    if not has_network(runtime):
        raise UserError("--thought-only needs a model with a network, and this one has none.")
    for name, task in found.tasks.items():
        if getattr(task, "scores_answers", False):
            raise UserError(
                f"--thought-only scores vectors, and {name} would score the classifier's answers. "
                "Choose other tasks with --only."
            )


def _is_object(model: object) -> bool:
    return not isinstance(model, Model) and is_encoder(model)


def _runtime_of(model: Any, prompts: Mapping[str, str] | None, device: Device | None) -> Runtime:
    if _is_object(model):
        model = Model(read_object(model, prompts))
    if not isinstance(model, (str, os.PathLike, Model)):
        raise UserError(
            "Give a loaded model, its path, an object with `encode` or a function, and not "
            f"{model!r:.60}."
        )
    return as_runtime(model, device)


def _other_models(
    against: Any, prompts: Mapping[str, str] | None, runtime: Runtime, has_used_prompts: bool
) -> dict[str, Runtime]:
    """By the names of their columns. The model's own teacher has the prompts that it had there."""
    teacher = Path(runtime.settings.get("teacher.model") or "").name.partition("@")[0]
    others: dict[str, Runtime] = {}
    # A SentenceTransformer is an encoder, and also a sequence of its modules.
    is_one = isinstance(against, str) or is_encoder(against) or not isinstance(against, Iterable)
    for number, other in enumerate([against] if is_one else against, 1):
        name = f"Other model {number}"
        if _is_object(other):
            has_used_prompts = True
            name = f"{name_of(other)} ({number})"
        elif isinstance(other, (str, os.PathLike)):
            name = str(other)
            if is_pretrained(other):
                has_used_prompts = True
                is_teacher = Path(name).name.partition("@")[0] == teacher
                stored = runtime.settings.get("teacher.prompts") if is_teacher else None
                other = Model(read_pretrained(other, "--against", prompts or stored))
        column = f"./{name}" if name in (MODEL, *TITLES) else name
        others[column] = _runtime_of(other, prompts, runtime.device)
    if prompts and not has_used_prompts:
        raise UserError("--prompts needs a sentence-transformers model as --against.")
    return others
