"""The check that every output goes through before it is written."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterable

from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike
from skipthought.base.writing import names_in
from skipthought.documents.files import INDEX_DATABASE, TOPICS_TABLES
from skipthought.model.storage.manifest import MANIFEST, WEIGHTS
from skipthought.model.storage.run import Run

_INDEX_PARTS = ("model", INDEX_DATABASE, f"{INDEX_DATABASE}-journal")
_TOPICS_PARTS = ("model", *TOPICS_TABLES, "documents.csv", "documents.xlsx", "report.html")


def check_output(output: Path, inputs: Iterable[PathLike] = ()) -> None:
    """Refuses a place that is read, or is part of a run, an index, some topics or a bundle.

    `inputs` are the files and the models that are read, after globs and folders are expanded.
    """
    check_not_read(output, inputs)
    for path in map(Path, (os.path.abspath(output), os.path.realpath(output))):
        for place in reversed([path, *path.parents][:-1]):
            owner = _owner_of(place)
            if owner:
                raise UserError(
                    f"{output} is part of the {owner} in {place.parent}. Choose another output."
                )


def check_new_folder(output: Path) -> None:
    check_output(output)
    if output.exists() and (not output.is_dir() or names_in(output)):
        raise UserError(f"{output} exists, and is not empty. Choose another output.")


def check_not_read(output: Path, inputs: Iterable[PathLike]) -> None:
    """Refuses an output that is an input, by any name or link. `-` is standard input."""
    if not (output.is_file() or output.is_dir()):  # a terminal may be both read and written
        return
    seen = set()
    for given in inputs:
        name = "/dev/stdin" if str(given) == "-" else given
        path = Path(os.path.realpath(name))
        for place in (path, *path.parents):
            if place in seen:
                break
            seen.add(place)
            if os.path.exists(place) and place.samefile(output):
                relation = "is" if place == path else "holds"
                raise UserError(f"{output} {relation} the input {name}. Choose another output.")


def _owner_of(place: Path) -> str | None:
    """Other files may be kept beside the parts of a run, an index or topics. A bundle has none."""
    folder = place.parent
    name = place.name.lower()  # as some file systems do

    def holds(*names: str) -> bool:
        return all(os.path.exists(folder / each) for each in names)

    run = Run(folder)
    if folder / name in run.parts and run.exists():
        return "run"
    if name in _INDEX_PARTS and holds(INDEX_DATABASE):
        return "index"
    if name in _TOPICS_PARTS and any(holds(each, f"model/{MANIFEST}") for each in TOPICS_TABLES):
        return "topics"
    if holds(MANIFEST, WEIGHTS) or holds(MANIFEST, f"1/{MANIFEST}"):
        return "model"
    return None
