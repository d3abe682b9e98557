"""Finds and opens the bundles that a user gives as MODEL.

One may have come from anywhere, so it runs no code, and reads nothing outside its folder.
"""

from __future__ import annotations

import json
import os
import struct
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import numpy as np
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.base.hub import download, is_on_hub
from skipthought.base.reading import PathLike, read_json
from skipthought.documents.files import TOPICS_TABLES
from skipthought.model.storage.bundle import Bundle, Files
from skipthought.model.storage.manifest import (
    CARRIED_FILE,
    CHECKSUMS,
    MANIFEST,
    WEIGHTS,
    Combination,
    Manifest,
    check_tensors,
    checksums,
)
from skipthought.model.storage.migrations import current_manifest, current_tensors, format_of
from skipthought.model.storage.run import Run
from skipthought.network.channels import TARGET_VOCABULARY, VOCABULARY
from skipthought.network.encoders import BUILT_IN
from skipthought.network.network import EXTRA_VECTORS
from skipthought.network.weights import Tensors
from skipthought.teachers.channel import TEACHER_TOKENIZER
from skipthought.text.subwords import checked_definition
from skipthought.text.tokenizers import DEFINITION_FILE
from skipthought.text.vocab import read_tokens
from skipthought.word_channel.channel import TERMS

MEMBER_FILES = (
    MANIFEST,
    VOCABULARY,
    TARGET_VOCABULARY,
    TERMS,
    CARRIED_FILE,
    DEFINITION_FILE,
    TEACHER_TOKENIZER,
    WEIGHTS,
)
MAX_MANIFEST_BYTES = 10_000_000
MAX_COPIED_BYTES = 100_000_000  # of the table of expanded words
_DTYPES = {"F32": "<f4", "I8": "i1"}
_COPY_AGAIN = "Copy or export the model again."


def find_bundles(path: PathLike) -> tuple[list[Bundle], Run | None]:
    """A model's members, and its run if `path` is a run folder or one of its checkpoints."""
    if is_on_hub(path):
        return load_bundles(_download_bundle(str(path)), follow_links=True), None
    path = with_topics_run(Path(path))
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


def with_topics_run(path: Path) -> Path:
    """A folder of topics stands for any classifier that was started from them."""
    inner = Run(path.expanduser() / "run")
    has_topics = any(inner.path.with_name(name).is_file() for name in TOPICS_TABLES)
    if not has_topics or not inner.model.exists():
        return path
    log.info(f"Using the run {inner.path}. The first topics are {path / 'model'}")
    return inner.path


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


def load_bundles(path: Path, follow_links: bool = False) -> list[Bundle]:
    """`follow_links` is for a folder whose links were made on this machine, as in a hub's cache."""
    while True:
        identity = path.stat()
        try:
            reader = BundleReader(path, follow_links)
            return [reader.read_member(folder) for folder in reader.member_folders()]
        except UserError:
            # Training may have put a better model in its place between two of its files.
            if os.path.samestat(identity, path.stat()):
                raise


class BundleReader(NamedTuple):
    root: Path
    follow_links: bool

    def member_folders(self) -> list[Path]:
        """The root or, for a combined model, the folders of its members."""
        with self._checked(self.root / MANIFEST) as file:
            content = _read_json(file)
            format_of(content, self.root)
            count = Combination.model_validate(content).members if "members" in content else 0
        if not count:
            return [self.root]
        return [self.root / str(number) for number in range(1, count + 1)]

    def read_member(self, folder: Path) -> Bundle:
        with self._checked(folder / MANIFEST) as file:
            content = _read_json(file)
            version = format_of(content, folder)
            sums = content.pop(CHECKSUMS, None)
            manifest = current_manifest(content, version)
        files = self._read_text_files(folder, manifest)
        advice = _COPY_AGAIN
        if manifest.architecture and manifest.architecture.encoder not in BUILT_IN:
            advice = "Has the encoder's plug-in changed since it was trained? Use that version."
        with self._checked(folder / WEIGHTS, advice) as file:
            as_stored = _read_weights(file, manifest)
            tensors = current_tensors(as_stored, version, manifest)
            check_tensors(tensors, manifest.tensor_specs())
        is_listed = isinstance(sums, dict) and CARRIED_FILE in sums
        if manifest.classifier and (is_listed or os.path.lexists(folder / CARRIED_FILE)):
            with self._checked(folder / CARRIED_FILE) as file:
                files[CARRIED_FILE] = read_tokens(file)
        bundle = Bundle(manifest, files, tensors)
        if isinstance(sums, dict):
            for name, checksum in checksums(content, files, as_stored).items():
                if sums.get(name) != checksum:
                    raise UserError(
                        f"{folder / name} has been edited or damaged: its checksum is wrong. Copy "
                        f"or export the model again, or, to use it as it is, remove "
                        f'"{CHECKSUMS}" from {MANIFEST}.'
                    )
        return bundle

    def _read_text_files(self, folder: Path, manifest: Manifest) -> Files:
        files = {}
        for name, size in manifest.text_files().items():
            with self._checked(folder / name) as file:
                if size is None:
                    files[name] = [checked_definition(file.read_text("utf-8-sig"), str(file))]
                    continue
                files[name] = read_tokens(file)
                if len(files[name]) != size:
                    raise ValueError(f"it should list {size:,} tokens")
        return files

    @contextmanager
    def _checked(self, file: Path, advice: str = _COPY_AGAIN) -> Iterator[Path]:
        """Names the file in whatever goes wrong with it."""
        is_inside = self.root.resolve() in Path(os.path.realpath(file)).parents
        if not is_inside and not self.follow_links:
            raise UserError(
                f"{file} is a link to something outside the bundle. If you trust it, copy the "
                "bundle with its links followed (cp -rL), or load it as hf:OWNER/NAME."
            )
        try:
            if not file.is_file():  # reading a pipe would never end
                raise ValueError("there is no such file")
            yield file
        except UserError:
            raise
        except (OSError, ValueError, RecursionError, SafetensorError) as error:
            problem = f"{file} is missing or damaged ({reason_of(error)})"
            raise UserError(f"{problem}. {advice}") from None


def reason_of(error: Exception) -> object:
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".lstrip(": ")
    return getattr(error, "strerror", None) or error


def _read_json(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"it is over the limit of {MAX_MANIFEST_BYTES:,} bytes")
    content = read_json(path)
    if not isinstance(content, dict):
        raise ValueError("it is not a JSON object")
    return content


def _read_weights(path: Path, manifest: Manifest) -> Tensors:
    """The weights are copied, so that writing over the file cannot change a loaded model.

    Only a large table of expanded words is mapped, because a text needs just a few of its rows.
    """
    safe_open(str(path), "numpy")  # which checks the file
    tensors = {}
    with open(path, "rb") as stream:
        (header_size,) = struct.unpack("<Q", stream.read(8))
        header = json.loads(stream.read(header_size))
        for name in [*manifest.tensor_specs(), *filter(manifest.carries, header)]:
            entry = header.get(name, {})
            if entry.get("dtype") not in _DTYPES:
                continue
            start, end = (8 + header_size + offset for offset in entry["data_offsets"])
            if name == EXTRA_VECTORS and end - start > MAX_COPIED_BYTES:
                content = np.asarray(np.memmap(stream, np.uint8, "r", start, end - start))
            else:
                stream.seek(start)
                content = np.fromfile(stream, np.uint8, end - start)
            tensors[name] = content.view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
    return tensors
