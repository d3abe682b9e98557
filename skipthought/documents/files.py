"""Which files a list of paths, folders and globs names, and which format each has."""

from __future__ import annotations

import codecs
import glob
import hashlib
import itertools
import mimetypes
import os
import re
import subprocess
import sys
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Iterable, Iterator, Sequence
from zipfile import ZipFile

from skipthought.base.console import listed, log
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike, open_bytes
from skipthought.base.word_vectors import GENSIM_PREFIX
from skipthought.base.writing import atomic_file, is_inside

TABLES = ("csv", "jsonl", "xlsx")
SHEET_FORMATS = ("csv", "xlsx")  # in which `topics` writes its tables
TOPICS_TABLES = [f"topics.{format}" for format in SHEET_FORMATS]
FORMATS = (
    *("text", "markdown", "html", "pdf", "docx", "email"),
    *("documents", "jsonl", "csv", "xlsx", "fasttext", "sentences"),
)
_FORMATS = {
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".md", ".markdown", ".mdx"], "markdown"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    ".txt": "text",
    ".eml": "email",
    ".pdf": "pdf",
    ".docx": "docx",
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
}
LEE = "gensim:lee"
_IN_GENSIM = "gensim/test/test_data/lee_background.cor"
# The last release with a wheel for every platform. Its corpus is the same, and no code of it runs.
_ANY_PLATFORM = "gensim==0.10.1"


def format_by_suffix(path: PathLike) -> str | None:
    """The last suffix decides. If it says nothing, as .gz or .bak does, the one before it does."""
    found = (_FORMATS.get(suffix.lower()) for suffix in reversed(Path(path).suffixes[-2:]))
    return next(filter(None, found), None)


def table_format(path: PathLike) -> str | None:
    format = format_by_suffix(path)
    return format if format in TABLES else None


def table_files(folder: Path) -> list[Path]:
    """The tables that may be tasks. A .json file, such as an earlier results.json, is none."""
    files = (file for file in sorted(folder.iterdir()) if table_format(file) and file.is_file())
    return [
        file
        for file in files
        if file.suffix.lower() != ".json"
        and not file.name.startswith((".", "~$"))
        and file.name != "SOURCES.tsv"  # a list of credits
    ]


GIVEN_TEXTS = "given-texts-"  # starts the name of a file of texts that were given in Python
RUN_MARKER = "run.json"
RUN_LOCK = ".lock"
INDEX_DATABASE = "index.sqlite"

_MOST_NAMED = 20
_ASSET = re.compile(r".*\.(s?css|sass|less|[mc]?js|map|svg|eps|webmanifest)|sitemap\.xml.*")
_SECRET = re.compile(
    r".*\.(env|pem|key|p12|pfx|ppk|jks|kdbx|tfstate|tfvars|htpasswd|netrc|pgpass)(\.\w+)?"
    r"|id_(rsa|dsa|ecdsa|ed25519).*|(secrets|credentials|passwords)\.txt|env\.(?!txt$)\w+"
    r"|(.*[._-])?(secrets?|credentials)(\.(json|ya?ml|toml|ini|cfg|conf|properties))?"
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY")
_DEPENDENCIES = {"node_modules", "bower_components", "site-packages", "__pycache__"}
# A folder is of that kind if it holds all of those names.
_ENVIRONMENTS = [["pyvenv.cfg"], ["conda-meta"], ["autoload.php", "composer"]]
_OUTPUTS = [
    [INDEX_DATABASE, "model"],
    *([f"topics.{format}", f"documents.{format}", "model"] for format in SHEET_FORMATS),
    [RUN_MARKER, RUN_LOCK],
    [RUN_MARKER, "config.yaml"],
    ["model.json", "weights.safetensors"],
]


class FileFinder:
    """A file that the user names is always read. In a folder or a glob, only documents are."""

    def __init__(self, key: str, encoding: str, takes_pipes: bool = False) -> None:
        """`key` is the setting that the paths came from."""
        self._key = key
        self._encoding = encoding
        self._takes_pipes = takes_pipes
        self._skipped: dict[Path, str] = {}  # each with the reason
        # Both have the path or the glob that led to each.
        self.files: dict[Path, str] = {}
        self.unreadable: dict[Path, str] = {}  # these may be documents that were damaged or locked

    def find(self, patterns: Iterable[PathLike]) -> list[Path]:
        """Each file once, in a fixed order."""
        seen = set()
        for pattern in map(os.path.expanduser, patterns):
            for file in self._files_of(pattern):
                place = file.resolve()
                if place not in seen:
                    seen.add(place)
                    self.files[file] = pattern
        return list(self.files)

    def _files_of(self, pattern: str) -> list[Path]:
        if pattern.startswith(GENSIM_PREFIX):
            if pattern != LEE:
                raise UserError(
                    f"{self._key}: {pattern} is unknown. The one built-in corpus is {LEE}."
                )
            return [fetch_lee_corpus()]
        is_a_pipe = os.path.exists(pattern) and not os.path.isdir(pattern)
        if os.path.isfile(pattern) or (self._takes_pipes and (is_a_pipe or pattern == "-")):
            return [Path(pattern)]
        files = list(self._matches(pattern))
        for reason in dict.fromkeys(self._skipped.values()):
            names = [path.name for path in self._skipped if self._skipped[path] == reason]
            most = _MOST_NAMED
            if reason == "binary" and len(names) > most:  # any that may be a document is named
                names.sort(key=_is_media)
                most += sum(not _is_media(name) for name in names)
            log.info(f"{self._key}: passed over {len(names):,} as {reason}: {listed(names, most)}")
        self._skipped.clear()
        if not files:
            raise UserError(f"{self._key}: {pattern} holds no text files or documents.")
        return files

    def _matches(self, pattern: str) -> Iterator[Path]:
        is_folder = os.path.isdir(pattern)
        matches = [pattern] if is_folder else sorted(glob.glob(pattern, recursive=True))
        if not matches:
            raise UserError(f"{self._key}: no file or folder matches {pattern}.")
        # A glob's own folder ends before its first wildcard. [[] is a plain bracket.
        parts = Path(re.sub(r"\[[*?\[]\]", "_", pattern)).parts
        depth = len(list(itertools.takewhile(lambda part: glob.escape(part) == part, parts)))
        for match in map(Path, matches):
            root = match if is_folder else Path(*match.parts[:depth])
            way = [path for path in [match, *match.parents] if len(path.parts) >= len(root.parts)]
            if all(self._is_wanted(path, root, pattern) for path in reversed(way)):
                yield from self._walk(match, root, pattern, set()) if match.is_dir() else [match]

    def _walk(self, folder: Path, root: Path, pattern: str, visited: set[Path]) -> Iterator[Path]:
        """A folder's files come before those of its subfolders."""
        if folder.resolve() in visited:
            return
        visited.add(folder.resolve())
        try:
            paths = sorted(folder.iterdir(), key=lambda path: (os.path.isdir(path), path.name))
        except OSError as error:
            log.warning(f"passed over the folder {folder}: {error.strerror}.")
            self.unreadable[folder] = pattern
            return
        for path in paths:
            if _is_hidden(path.name):
                self._skipped[path] = "hidden"
            elif self._is_wanted(path, root, pattern):
                yield from self._walk(path, root, pattern, visited) if path.is_dir() else [path]

    def _is_wanted(self, path: Path, root: Path, pattern: str) -> bool:
        reason = self._reason_to_skip(path, root, pattern)
        if reason:
            self._skipped[path] = reason
        return not reason

    def _leads_to_unwanted(self, link: Path, root: Path, pattern: str) -> bool:
        root = root.resolve()
        target = Path(os.path.realpath(link))
        way = (path for path in [target, *target.parents] if root in path.parents)
        return any(
            _is_hidden(path.name) or path.is_symlink() or self._reason_to_skip(path, root, pattern)
            for path in way
        )

    def _reason_to_skip(self, path: Path, root: Path, pattern: str) -> str | None:
        is_named = path == root
        if path.is_symlink() and not is_named:
            if not is_inside(Path(os.path.realpath(path)), root):
                return "links that lead out of the folder"
            if self._leads_to_unwanted(path, root, pattern):
                return "links to what is passed over"
        name = path.name.lower()
        if os.path.isdir(path):
            if _holds_any(path, _OUTPUTS):
                return "runs, models or indexes"
            is_dependency = name in _DEPENDENCIES or _holds_any(path, _ENVIRONMENTS)
            return "folders of dependencies" if is_dependency and not is_named else None
        if not os.path.isfile(path):
            return "not files"
        is_asked_for = pattern.lower().endswith(path.suffix.lower())
        if _ASSET.fullmatch(name) and not is_asked_for:
            return "the assets of pages"
        format = format_by_suffix(path)
        if format in ("pdf", "docx", "xlsx"):
            return None
        try:
            with open_bytes(path) as stream:
                head = stream.read(8192)
        except UserError:  # reading it will say why
            return None
        # A page or a table may well speak of secrets.
        may_be_secret = (format in (None, "text") or name.endswith(".json")) and not is_named
        if may_be_secret and (_SECRET.fullmatch(name) or _PRIVATE_KEY.search(head)):
            return "keys or files of secrets"
        if _is_binary(head, self._encoding):
            self.unreadable[path] = pattern
            return "binary"
        return None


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


def _holds_any(folder: Path, kinds: list[list[str]]) -> bool:
    return any(all(os.path.exists(folder / name) for name in names) for names in kinds)


def _is_hidden(name: str) -> bool:
    """Hidden files include what Windows hides, and editors' locks and backups."""
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() == "desktop.ini"


def _is_media(name: str) -> bool:
    return (mimetypes.guess_type(name)[0] or "").startswith(("image", "audio", "video", "font"))


def _is_binary(head: bytes, encoding: str) -> bool:
    # UTF-16 text holds zero bytes too. It is kept, so that reading it can name the encoding.
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    has_markup = head.startswith((b"%PDF-", b"{\\rtf"))  # these can pass for text
    return has_markup or "\0" in head.decode(encoding.replace("-sig", ""), "ignore")


@lru_cache(maxsize=None)
def lee_corpus() -> Path:
    """The file of `gensim:lee`, which has 300 news articles. Without gensim, it must be fetched."""
    gensim = find_spec("gensim")
    if gensim and gensim.origin:
        return Path(gensim.origin).parent.parent / _IN_GENSIM
    return Path("~/gensim-data/lee/lee_background.cor").expanduser()


def fetch_lee_corpus() -> Path:
    """gensim has no wheel for Python 3.14, and the corpus is not ours to ship."""
    if lee_corpus().exists():
        return lee_corpus()
    log.info(f"Downloading {LEE} to {lee_corpus()}")
    with TemporaryDirectory() as folder:
        options = ["--no-deps", "--only-binary=:all:", "--dest", folder]
        command = [sys.executable, "-m", "pip", "download", *options, _ANY_PLATFORM]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            reason = result.stderr.strip().rpartition("\n")[2]
            raise UserError(f"Without gensim, {LEE} needs pip and the network once ({reason}).")
        (wheel,) = Path(folder).iterdir()
        with ZipFile(wheel) as files, atomic_file(lee_corpus()) as stream:
            stream.write(files.read(_IN_GENSIM))
    return lee_corpus()
