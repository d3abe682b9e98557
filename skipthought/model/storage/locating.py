"""From what a user gives as MODEL to the bundles that it stands for."""

from __future__ import annotations

import os
from pathlib import Path

from skipthought.base.errors import UserError
from skipthought.base.hub import download, is_on_hub
from skipthought.base.reading import PathLike
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.loading import BundleReader, load_bundles
from skipthought.model.storage.manifest import MANIFEST
from skipthought.model.storage.run import Run
from skipthought.model.storage.saving import MEMBER_FILES


def find_bundles(path: PathLike) -> tuple[list[Bundle], Run | None]:
    """A model's members, and its run if `path` is a run folder or one of its checkpoints."""
    if is_on_hub(path):
        return load_bundles(_download_bundle(str(path)), follow_links=True), None
    folder = bundle_folder(path)
    bundles = load_bundles(folder)
    run = Run(Path(path).expanduser().absolute())
    if folder.absolute() == run.model and run.exists():
        return bundles, run.of_its_model()
    run = Run(folder.absolute().parent.parent)
    # A classifier's run holds the held-out answers of its best checkpoint alone.
    is_checkpoint = (
        folder.absolute().parent == run.checkpoints and not bundles[0].manifest.classifier
    )
    return bundles, run if is_checkpoint and run.exists() else None


def _download_bundle(source: str) -> Path:
    folder = download(source, MANIFEST)
    for member in BundleReader(folder, follow_links=True).member_folders():
        *others, weights = ((member / name).relative_to(folder).as_posix() for name in MEMBER_FILES)
        download(source, weights, others)
    return folder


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
