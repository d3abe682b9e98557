"""Writing a bundle."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from skipthought.bundle import checksums
from skipthought.bundle.card import model_card
from skipthought.bundle.contents import (
    CARD,
    MANIFEST,
    TARGET_VOCABULARY,
    VOCABULARY,
    WEIGHTS,
    Bundle,
)
from skipthought.bundle.manifest import FORMAT_VERSION
from skipthought.errors import UserError
from skipthought.writing import atomic_folder, names_in, write_json, write_text


def save_bundles(members: Sequence[Bundle], path: Path) -> None:
    """Write to a new or empty folder, or in place of another bundle."""
    check_bundle_target(path)
    with atomic_folder(path) as folder:
        write_text(folder / CARD, model_card([member.manifest() for member in members]))
        if len(members) == 1:
            _write(members[0], folder)
            return
        write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, "members": len(members)})
        for number, member in enumerate(members, 1):
            _write(member, folder / str(number))


def check_bundle_target(path: Path, advice: str = "Choose another output.") -> None:
    if path.exists() and not _holds_only_a_bundle(path):
        raise UserError(f"{path} exists and holds more than a bundle. {advice}")


def _holds_only_a_bundle(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    names = names_in(folder)
    if MANIFEST in names:
        names.discard(CARD)
    members = {name for name in names if name.isdigit() and _holds_only_a_bundle(folder / name)}
    if members:
        return names == {MANIFEST, *members}
    return not names or names - {TARGET_VOCABULARY} == {MANIFEST, VOCABULARY, WEIGHTS}


def _write(bundle: Bundle, folder: Path) -> None:
    manifest = bundle.manifest().model_dump()
    manifest[checksums.KEY] = checksums.checksums(bundle, manifest)
    write_json(folder / MANIFEST, manifest)
    bundle.vocabulary.save(folder / VOCABULARY)
    if bundle.target_vocabulary:
        bundle.target_vocabulary.save(folder / TARGET_VOCABULARY)
    arrays = {name: np.ascontiguousarray(value) for name, value in bundle.weights.items()}
    try:
        save_file(arrays, str(folder / WEIGHTS))
    except SafetensorError as error:
        raise OSError(str(error)) from None
    (folder / WEIGHTS).chmod((folder / MANIFEST).stat().st_mode)  # safetensors makes it private
