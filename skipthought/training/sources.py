"""The user's files that a run is prepared from, and the digests by which a change is noticed."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple, Sequence

from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.base.word_vectors import locate_vectors
from skipthought.config.schema import Config, DataConfig, PairFiles
from skipthought.documents.document import Reading
from skipthought.documents.files import FileFinder, content_digest
from skipthought.documents.reading import Documents, read
from skipthought.text.repeats import text_key


class Sources(NamedTuple):
    files: list[Path]
    dev_files: list[Path]
    reading: Reading  # of both
    vector_file: Path | None
    text_digests: dict[str, str]  # of data.corpus and data.dev
    labels_digest: str | None
    queries_digest: str | None
    init: str  # the digest of `vector_file`, or else embedding.init itself


def find_sources(config: Config, rules: int) -> Sources:
    """`rules` is the version of the rules by which files are found in a folder."""
    data = config.data
    files, dev_files = _corpus_files(config, rules)
    reading = data.reading
    if data.label_field and rules >= 6:
        given = [*as_list(data.corpus), *as_list(data.dev or [])]
        named = {Path(path).expanduser() for path in given}
        reading = reading._replace(in_folders=frozenset([*files, *dev_files]) - named)
    queries_digest = content_digest([Path(data.queries)]) if data.queries else None
    corpora = {"data.corpus": files, "data.dev": dev_files}
    labels_digest = None
    if data.label_field and rules >= 5:  # then the labels may change, and the texts may not
        classes = [Path(data.classes)] if data.classes else []
        labels_digest = content_digest([*files, *dev_files, *classes])
        text_digests = {key: _texts_digest(paths, reading) for key, paths in corpora.items()}
    else:
        text_digests = {key: content_digest(paths) for key, paths in corpora.items()}
    vector_file = None
    init = config.embedding.init
    if config.has_pretrained_vectors:
        vector_file = locate_vectors(init, "embedding.init")
        init = content_digest([vector_file])
    return Sources(
        files, dev_files, reading, vector_file, text_digests, labels_digest, queries_digest, init
    )


def _corpus_files(config: Config, rules: int) -> tuple[list[Path], list[Path]]:
    """Dev files inside the corpus are not trained on, by whatever name they are reached."""
    data = config.data
    files = _files_named(data.corpus, "data.corpus", data, rules)
    dev_files = _files_named(data.dev or [], "data.dev", data, rules)
    dev_places = set(map(_identity, dev_files))
    others = [file for file in files if _identity(file) not in dev_places]
    if not others:
        log.warning("data.dev is the training text itself, so its scores will be too good.")
    if others and data.format != "pairs":
        files = others
    return files, dev_files


def _files_named(
    paths: list[str] | PairFiles, key: str, data: DataConfig, rules: int
) -> list[Path]:
    if isinstance(paths, list):
        finder = FileFinder(key, data.encoding, rules)
        files = finder.find(paths)
        if rules < 5:  # a run of then has a digest of them all
            return files
        return Documents((), finder.files, {}, data.reading, is_logged=False).readable_files()
    for side, path in paths:
        if not os.path.isfile(path):
            raise UserError(f"{key}.{side}: there is no file {path}.")
    return [Path(paths.source), Path(paths.target)]


def _identity(file: Path) -> object:
    facts = file.stat()
    return (facts.st_dev, facts.st_ino) if facts.st_ino else file.resolve()


def _texts_digest(files: Sequence[Path], reading: Reading) -> str:
    """It changes with the texts, but not with their labels, their order or their repeats."""
    documents = read(files, reading.without_labels(), is_logged=False)
    keys = {text_key(document.text) for document in documents if not document.is_blank}
    return hashlib.sha256(b"".join(sorted(keys))).hexdigest()
