"""Writing a bundle."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Sequence

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.base.reading import read_json
from skipthought.base.writing import (
    atomic_folder,
    check_writable,
    names_in,
    write_json,
    write_lines,
    write_text,
)
from skipthought.model.storage.bundle import RUN_ID, Bundle, fingerprint_of, first_run_id
from skipthought.model.storage.card import model_card
from skipthought.model.storage.loading import MEMBER_FILES, BundleReader, load_bundles
from skipthought.model.storage.manifest import (
    BUNDLE_FORMAT,
    CARD,
    CHECKSUMS,
    MANIFEST,
    WEIGHTS,
    checksums,
)


def save_bundles(members: Sequence[Bundle], path: Path) -> None:
    """Write to a new or empty folder, or in place of another bundle, whose edited card stays."""
    check_bundle_target(path)
    keeps_card = _has_edited_card(path)
    with atomic_folder(path) as folder:
        if keeps_card:
            shutil.copyfile(path / CARD, folder / CARD)
            log.info(f"Kept the edited card {path / CARD}. Without it, a new one would be written")
        else:
            write_text(folder / CARD, model_card(members))
        if len(members) == 1:
            _write_bundle(members[0], folder)
            return
        write_json(folder / MANIFEST, {"format_version": BUNDLE_FORMAT, "members": len(members)})
        for number, member in enumerate(members, 1):
            _write_bundle(member, folder / str(number))


def check_bundle_target(path: Path, advice: str = "Choose another output.") -> None:
    if path.exists() and not _holds_only_a_bundle(path):
        raise UserError(f"{path} exists and holds more than a bundle. {advice}")
    check_writable(path)


def stored_run_ids(path: Path) -> list[str]:
    """The runs of a bundle's members, even if their weights are damaged, or else none."""
    ids = []
    try:
        for folder in BundleReader(path, follow_links=True).member_folders():
            content = read_json(folder / MANIFEST)
            provenance = dict(content.get("provenance", {}))
            of_manifest = fingerprint_of(content, {}, {})[MANIFEST]
            fingerprint = {**content.get(CHECKSUMS, {}), MANIFEST: of_manifest}
            ids.append(provenance.get(RUN_ID) or first_run_id(provenance, fingerprint))
    except (UserError, OSError, ValueError, TypeError):
        return []
    return ids


def _has_edited_card(path: Path) -> bool:
    if not (path / CARD).is_file():
        return False
    try:
        generated = model_card(load_bundles(path))
    except UserError:  # a damaged model cannot show what its card was
        return True
    return (path / CARD).read_text("utf-8", "replace") != generated


def _holds_only_a_bundle(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    names = names_in(folder)
    if MANIFEST in names:
        names.discard(CARD)
    members = {name for name in names if name.isdigit() and _holds_only_a_bundle(folder / name)}
    if members:
        return names == {MANIFEST, *members}
    return not names or {MANIFEST, WEIGHTS} <= names <= set(MEMBER_FILES)


def _write_bundle(bundle: Bundle, folder: Path) -> None:
    content = bundle.manifest.model_dump()
    arrays = {name: np.ascontiguousarray(each) for name, each in bundle.stored_tensors().items()}
    content[CHECKSUMS] = checksums(content, bundle.files, arrays)
    write_json(folder / MANIFEST, content)
    for name, lines in bundle.files.items():
        write_lines(folder / name, lines)
    try:
        save_file(arrays, str(folder / WEIGHTS))
    except SafetensorError as error:
        raise OSError(str(error)) from None
    (folder / WEIGHTS).chmod((folder / MANIFEST).stat().st_mode)  # safetensors makes it private
