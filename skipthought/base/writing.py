"""Writing files and folders so that they appear whole or not at all."""

from __future__ import annotations

import ctypes
import filecmp
import itertools
import json
import os
import shutil
import sys
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Iterable, Iterator

import numpy as np

from skipthought.base.console import log
from skipthought.base.errors import UserError

_PARTIAL = ".partial-"
_IGNORED = (_PARTIAL, ".DS_Store")


@contextmanager
def folder_made(folder: Path) -> Iterator[None]:
    """Make a folder and its parents; on an error, take back those that are still empty."""
    missing = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    try:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except FileExistsError:
            raise UserError(f"{folder} is a file, where a folder is needed.") from None
        except OSError as error:
            raise UserError(f"Cannot make the folder {folder}: {error.strerror}.") from None
        yield
    except BaseException:
        for path in missing:
            with suppress(OSError):
                path.rmdir()
        raise


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file to write.")
    path = _writable(path)
    with _partial_for(path) as partial:
        with open(partial, "wb") as stream:
            _keep_permissions(path, partial)
            yield stream
        flush_to_disk(partial)
        os.replace(partial, path)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder that then takes the place of `path`, and of all it held."""
    path = path.resolve()
    check_writable(path)
    earlier = names_in(path) if path.is_dir() else set()
    # An empty folder stays, and is filled: it may be a mount point, or the working folder.
    is_empty = path.is_dir() and not earlier
    with _partial_for(path, inside=is_empty) as partial:
        partial.mkdir()
        _keep_permissions(path, partial)
        yield partial
        for item in list(partial.rglob("*")):
            if item.is_file():
                flush_to_disk(item)
            _keep_permissions(path / item.relative_to(partial), item)
        if path.is_file() or (path.is_dir() and names_in(path) - earlier):
            raise _appeared(path)
        if is_empty:
            for item in list(partial.iterdir()):
                item.rename(path / item.name)
        elif path.exists():
            _exchange(partial, path)
        else:
            partial.rename(path)


@contextmanager
def atomic_files(last: Path, stale: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield an empty folder. Its files, one with the name of `last`, then move beside `last`.

    `last` is removed first and comes back last, so it never stands beside another's companions.
    Those of `stale` that get no new content are removed.
    """
    _writable(last)
    with _partial_for(last) as partial:
        partial.mkdir(0o700)
        yield partial
        files = sorted(partial.iterdir(), key=lambda file: file.name == last.name)
        for file in files:
            flush_to_disk(file)
            target = last.with_name(file.name)
            if target.is_dir():
                raise UserError(f"{target} is a folder. Choose another output.")
            _keep_permissions(_writable(target), file)
        remove(_writable(last))
        for file in stale:
            if not (partial / file.name).exists():
                remove(file)
        for file in files:
            shutil.move(str(file), _writable(last.with_name(file.name)))  # perhaps to another disk


@contextmanager
def table_file(path: Path, may_replace: bool) -> Iterator[Path]:
    """Yield where to write a file that then moves to `path`, and loses nothing that is there.

    A table is edited by hand. So an earlier one is kept under a number, or else is not replaced.
    """
    target = _writable(path)
    with _partial_for(target) as partial:
        partial.mkdir(0o700)
        file = partial / path.name
        yield file
        if may_replace:
            _keep_permissions(target, file)
            with keeping_earlier(path):
                os.replace(file, target)
            return
        try:
            target.touch(exist_ok=False)  # in one step, so that no other writer can come between
        except FileExistsError:
            raise _appeared(path) from None
        os.replace(file, target)


@contextmanager
def keeping_earlier(*paths: Path) -> Iterator[None]:
    """If the block changes those files, what they held stays beside them under a free number."""
    for number in itertools.count(1):
        names = {path: path.with_name(f"{path.stem}-{number}{path.suffix}") for path in paths}
        if not any(map(Path.exists, names.values())):
            break
    kept = []
    try:
        for path in paths:
            if path.is_file() and path.stat().st_size:
                with atomic_file(names[path]) as stream, open(path, "rb") as content:
                    shutil.copyfileobj(content, stream)
                kept.append(path)
                shutil.copymode(path, names[path])
        yield
    finally:
        if all(path.exists() and filecmp.cmp(path, names[path], shallow=False) for path in kept):
            for path in kept:
                names[path].unlink()
        else:
            log.info(f"Kept the earlier {kept[0]} as {names[kept[0]]}")


def check_writable(folder: Path) -> None:
    """Refuses to replace a folder that is read-only, or holds something that is."""
    for item in [folder, *folder.rglob("*")] if folder.is_dir() else ():
        _writable(item)


def check_replaceable(path: Path, names: set[str], kind: str) -> None:
    """A folder may be replaced only if it is empty, or holds just what would be written."""
    if path.exists() and (not path.is_dir() or names_in(path) not in (set(), names)):
        raise UserError(f"{path} exists and holds more than {kind}. Choose another output.")


def is_inside(path: Path, other: Path) -> bool:
    """Whether `path` is `other` or lies under it, by any name."""
    places = (path.resolve(), *path.resolve().parents)
    return other.exists() and any(place.exists() and place.samefile(other) for place in places)


def names_in(folder: Path) -> set[str]:
    return {item.name for item in folder.iterdir() if not item.name.startswith(_IGNORED)}


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as stream:
        stream.write(text.encode("utf-8", "replace"))  # a file's name may not be UTF-8


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_array(path: Path, array: np.ndarray) -> None:
    """Writes a .npy file. With `np.save`, the error for a full disk would not name the cause."""
    array = np.ascontiguousarray(array)
    header = np.lib.format.header_data_from_array_1_0(array)
    with atomic_file(path) as stream:
        np.lib.format.write_array_header_1_0(stream, header)
        stream.write(array.data)


def flush_to_disk(path: Path) -> None:
    with open(path, "rb+") as stream:
        os.fsync(stream.fileno())


def remove_partials(folder: Path) -> None:
    """Clear away what a killed writer left in a folder that the caller has locked."""
    for path in folder.glob(f"{_PARTIAL}*"):
        remove(path)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


@contextmanager
def _partial_for(path: Path, inside: bool = False) -> Iterator[Path]:
    """A hidden name beside `path`, or inside it, which is free again afterwards."""
    folder = path if inside else path.parent
    partial = folder / f"{_PARTIAL}{uuid.uuid4().hex}"
    with folder_made(folder):
        if not os.access(folder, os.W_OK):
            raise UserError(f"Cannot write {path}: its folder is not writable.")
        try:
            yield partial
        except OSError as error:
            if error.filename and _PARTIAL not in str(error.filename):
                raise
            raise OSError(error.errno, error.strerror or str(error), str(path)) from None
        finally:
            remove(partial)


def _appeared(path: Path) -> UserError:
    return UserError(f"Something else has written {path} meanwhile. Choose another output.")


def _writable(path: Path) -> Path:
    """Where a write should go, which for a symbolic link is its target."""
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise UserError(f"{path} is read-only. Make it writable, or choose another output.")
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def _keep_permissions(earlier: Path, new: Path) -> None:
    if earlier.exists():
        facts = earlier.stat()
        with suppress(OSError, AttributeError):  # only some users and systems can set an owner
            os.chown(new, facts.st_uid, facts.st_gid)
        shutil.copymode(earlier, new)


def _exchange(first: Path, second: Path) -> None:
    """Swap two folders: in one step on Linux, and by three renames where that is not offered."""
    if sys.platform == "linux":
        renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
        at_cwd = -100  # AT_FDCWD
        exchange = 2  # RENAME_EXCHANGE
        if renameat2 and renameat2(at_cwd, bytes(first), at_cwd, bytes(second), exchange) == 0:
            return
    aside = first.with_name(f"{first.name}-old")
    second.rename(aside)
    first.rename(second)
    aside.rename(first)
