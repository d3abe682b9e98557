"""From what a user gives as MODEL to the bundles that it stands for."""

from __future__ import annotations

import os
from pathlib import Path

from skipthought.files.hub import download, is_on_hub
from skipthought.files.reading import PathLike
from skipthought.storage.bundle import Bundle
from skipthought.storage.loading import load_bundles
from skipthought.storage.manifest import MANIFEST
from skipthought.storage.run import Run
from skipthought.storage.saving import MEMBER_FILES
from skipthought.system.errors import UserError


def find_bundles(path: PathLike) -> tuple[list[Bundle], Run | None]:
    """A model's members, and its run if `path` is a run folder."""
    if is_on_hub(path):
        patterns = [*MEMBER_FILES, *(f"[0-9]*/{name}" for name in MEMBER_FILES)]
        return load_bundles(download(str(path), MANIFEST, patterns), follow_links=True), None
    folder, run = bundle_folder(path), Run(Path(path).expanduser().absolute())
    return load_bundles(folder), run if folder.absolute() == run.model and run.exists() else None


def bundle_folder(path: PathLike) -> Path:
    folder = Path(path).expanduser()
    run = Run(folder)
    if os.path.lexists(folder / MANIFEST):
        return folder
    if (run.model / MANIFEST).exists():
        return run.model
    if run.exists():
        raise UserError(f"{folder} has no checkpoint yet, and so no model. Train it first.")
    problem = "is not a model" if folder.exists() else "does not exist"
    raise UserError(
        f"{folder} {problem}. Give a run folder, or a bundle: a folder with {MANIFEST}."
    )


def is_model(path: str) -> bool:
    folder = Path(path).expanduser()
    return is_on_hub(path) or (folder / MANIFEST).exists() or Run(folder).exists()
