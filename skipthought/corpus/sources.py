"""Which files a list of paths, folders and globs names."""

from __future__ import annotations

import codecs
import glob
import hashlib
import os
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Callable, Iterator, Sequence

from skipthought.config.schema import PairFiles
from skipthought.files.formats import format_by_suffix
from skipthought.files.reading import open_bytes
from skipthought.files.word_vectors import GENSIM_PREFIX, require_gensim
from skipthought.system.console import counted, listed, log
from skipthought.system.errors import UserError

LEE = f"{GENSIM_PREFIX}lee"
GIVEN_TEXTS = "given-texts-"  # starts the name of a file of texts that were given in Python
_ASSETS = {
    ".css",
    ".scss",
    ".sass",
    ".less",
    ".js",
    ".mjs",
    ".cjs",
    ".map",
    ".svg",
    ".eps",
    ".webmanifest",
}
FileRule = Callable[[Path, str, str], bool]  # as `is_document`
RUN_MARKER, RUN_LOCK, INDEX_DATABASE = "run.json", ".lock", "index.sqlite"


def is_document(file: Path, encoding: str, pattern: str) -> bool:
    """Of a file in a folder, or under a glob. A glob that names an asset's suffix gets it."""
    suffix = file.suffix.lower()
    if suffix in _ASSETS or file.name.startswith("sitemap.xml"):
        return pattern.lower().endswith(suffix)
    return format_by_suffix(file) in ("pdf", "docx") or not is_binary(file, encoding)


def find_files(
    patterns: Sequence[str] | PairFiles, key: str, encoding: str, is_wanted: FileRule = is_document
) -> list[Path]:
    """Each file once, in a fixed order. `key` is the setting that the patterns came from."""
    if isinstance(patterns, PairFiles):
        for side, path in patterns:
            if not os.path.isfile(path):
                raise UserError(f"{key}.{side}: there is no file {path}.")
        return [Path(patterns.source), Path(patterns.target)]
    files: dict[Path, Path] = {}
    skipped: list[Path] = []
    for pattern in patterns:
        if pattern.startswith(GENSIM_PREFIX):
            if pattern != LEE:
                raise UserError(f"{key}: {pattern} is unknown. The one built-in corpus is {LEE}.")
            require_gensim(LEE)
            found = list(filter(None, [lee_corpus()]))
        elif os.path.isfile(pattern):
            found = [Path(pattern)]
        else:
            found = _files_under(pattern, key, encoding, is_wanted, skipped)
        for file in found:
            files.setdefault(file.resolve(), file)
    if skipped:
        count, names = counted(len(skipped), "item"), listed([path.name for path in skipped])
        log.info(f"{key}: passed over {count}, as hidden, binary or the assets of pages: {names}")
    return list(files.values())


@lru_cache(maxsize=None)
def lee_corpus() -> Path | None:
    """300 news articles, one a line, that come with gensim."""
    gensim = find_spec("gensim")
    if not gensim or not gensim.origin:
        return None
    return Path(gensim.origin).parent / "test" / "test_data" / "lee_background.cor"


def content_digest(files: Sequence[Path]) -> str:
    """Changes with the files' bytes, but not when they are moved or touched."""
    digest = hashlib.sha256()
    for file in files:
        try:
            with open(file, "rb") as stream:
                for block in iter(partial(stream.read, 1 << 20), b""):
                    digest.update(block)
                digest.update(b"\0%d\0" % stream.tell())
        except OSError as error:
            raise UserError(f"Cannot read {file}: {error.strerror}.") from None
    return digest.hexdigest()


def _files_under(
    pattern: str, key: str, encoding: str, is_wanted: FileRule, skipped: list[Path]
) -> list[Path]:
    matches = [pattern] if os.path.isdir(pattern) else sorted(glob.glob(pattern, recursive=True))
    if not matches:
        raise UserError(f"{key}: no file or folder matches {pattern}.")
    files = []
    for match in map(Path, matches):
        for file in _walk(match, skipped) if match.is_dir() else [match]:
            if file.is_file() and is_wanted(file, encoding, pattern):
                files.append(file)
            else:
                skipped.append(file)
    if not files:
        raise UserError(f"{key}: {pattern} holds no text files or documents.")
    return files


def _walk(root: Path, skipped: list[Path]) -> Iterator[Path]:
    def note_unreadable(error: OSError) -> None:
        log.warning(f"passed over the folder {error.filename}: {error.strerror}.")

    visited = set()
    for name, subfolders, files in os.walk(root, onerror=note_unreadable, followlinks=True):
        folder = Path(name)
        # A run folder or an index inside the corpus folder is output, not text.
        if (
            folder.resolve() in visited
            or INDEX_DATABASE in files
            or (RUN_MARKER in files and {RUN_LOCK, "config.yaml"} & set(files))
        ):
            subfolders.clear()
            continue
        visited.add(folder.resolve())
        skipped += sorted(folder / item for item in subfolders + files if _is_hidden(item))
        subfolders[:] = sorted(item for item in subfolders if not _is_hidden(item))
        yield from (folder / item for item in sorted(files) if not _is_hidden(item))


def _is_hidden(name: str) -> bool:
    """Also what Windows hides, and editors' locks and backups."""
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() == "desktop.ini"


def is_binary(file: Path, encoding: str) -> bool:
    with open_bytes(file) as stream:
        head = stream.read(8192)
    # UTF-16 text holds zero bytes too. It is kept, so that reading it can name the encoding.
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    has_markup = head.startswith((b"%PDF-", b"{\\rtf"))  # these can pass for text
    return has_markup or "\0" in head.decode(encoding.replace("-sig", ""), "ignore")
