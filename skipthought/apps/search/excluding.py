"""Leaves the files that match an index's globs out of its input."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from pathlib import Path

from skipthought.apps.search.file_ids import FileIds
from skipthought.base.console import counted, listed, log
from skipthought.base.errors import UserError
from skipthought.documents.reading import Documents


def leave_out(documents: Documents, globs: list[str], ids: FileIds) -> None:
    has_files = bool(documents.files)
    names = ids.name_files({**documents.files, **documents.unreadable})
    for glob in globs if has_files else ():
        matches = [file for file, name in names.items() if _is_excluded(file, name, glob)]
        shown = f": {listed([names[file] for file in matches])}" if matches else ""
        log.info(f"Excluded {counted(len(matches), 'file')} by {glob!r}{shown}")
        for file in matches:
            documents.files.pop(file, None)
            documents.unreadable.pop(file, None)
    if has_files and not documents.files:
        raise UserError(f"Every file is excluded, by {listed(globs, 20)}. Nothing was changed.")


def _is_excluded(file: Path, name: str, glob: str) -> bool:
    """The glob may match anywhere in the file's id, or from the start of its path."""
    glob = Path(os.path.expanduser(glob)).as_posix().lower()
    if "**/" in glob and _is_excluded(file, name, glob.replace("**/", "", 1)):  # or no folder
        return True
    paths = (Path(path).as_posix() for path in (file, os.path.relpath(file), file.resolve()))
    is_a_path = "/" in glob and not glob.startswith("*")
    is_at_start = is_a_path and any(fnmatchcase(f"{path.lower()}/", f"{glob}/*") for path in paths)
    return is_at_start or fnmatchcase(f"/{name.lower()}/", f"*/{glob}/*")
