"""The user's files that a run is prepared from, and the checks that a resumed run has the same."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple, Sequence

from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.base.word_vectors import locate_vectors
from skipthought.base.writing import remove
from skipthought.config.schema import Config, DataConfig, PairFiles
from skipthought.corpus.store import SIDES, Corpus
from skipthought.documents.document import Reading
from skipthought.documents.files import FileFinder, content_digest
from skipthought.documents.reading import Documents
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.outputs import check_not_read
from skipthought.model.storage.run import Run
from skipthought.model.storage.run_migrations import UNCERTAIN, restamp
from skipthought.text.vocab import hashed, is_hashed
from skipthought.training.cache import EMBEDDING_PART, WORD_CHANNEL_PART, Cache
from skipthought.training.settings import cannot_resume


class Texts(NamedTuple):
    files: list[Path]
    dev_files: list[Path]
    reading: Reading  # of both
    digests: dict[str, str]  # of data.corpus and data.dev


class Sources(NamedTuple):
    texts: Texts
    vector_file: Path | None
    queries_digest: str | None
    init: str  # the digest of `vector_file`, or else embedding.init itself


def find_sources(config: Config, texts: Texts) -> Sources:
    queries = config.data.queries
    queries_digest = content_digest([Path(queries)]) if queries else None
    vector_file = None
    init = config.embedding.init
    if config.has_pretrained_vectors:
        vector_file = locate_vectors(init, "embedding.init")
        init = content_digest([vector_file])
    return Sources(texts, vector_file, queries_digest, init)


def find_texts(data: DataConfig) -> Texts:
    dev_files = files_named(data.dev or [], "data.dev", data)
    files = files_named(data.corpus, "data.corpus", data, dev_files)
    digests = {"data.corpus": content_digest(files), "data.dev": content_digest(dev_files)}
    return Texts(files, dev_files, data.reading, digests)


def files_named(
    paths: list[str] | PairFiles, key: str, data: DataConfig, dev_files: Sequence[Path] = ()
) -> list[Path]:
    """Dev files among them are left out, by whatever name they are reached."""
    files = _files_named(paths, key, data)
    dev_places = set(map(_identity, dev_files))
    others = [file for file in files if _identity(file) not in dev_places]
    if files and not others:
        log.warning("data.dev is the training text itself, so its scores will be too good.")
    return others if others and data.format != "pairs" else files


def _files_named(paths: list[str] | PairFiles, key: str, data: DataConfig) -> list[Path]:
    if isinstance(paths, list):
        finder = FileFinder(key, data.encoding)
        finder.find(paths)
        return Documents((), finder.files, {}, data.reading, is_logged=False).readable_files()
    for side, path in paths:
        if not os.path.isfile(path):
            raise UserError(f"{key}.{side}: there is no file {path}.")
    return [Path(paths.source), Path(paths.target)]


def _identity(file: Path) -> object:
    facts = file.stat()
    return (facts.st_dev, facts.st_ino) if facts.st_ino else file.resolve()


def check_inputs(run: Run, files: Sequence[Path]) -> None:
    for part in (run.prepared, run.checkpoints, run.earlier):  # training replaces what is there
        check_not_read(part, files)


def check_sources(run: Run, data: DataConfig, sources: Sources, is_resumed: bool) -> None:
    """A run that is resumed must be given what it was trained on."""
    texts = sources.texts
    check_inputs(run, [*texts.files, *texts.dev_files])
    if not is_resumed:
        return
    cache = Cache(run)
    if cache.inputs_of(SIDES[0]).get(UNCERTAIN):
        _settle_digests(run, data, texts)
    before = {**cache.inputs_of(SIDES[0]), **cache.inputs_of(EMBEDDING_PART)}
    digests = {**texts.digests, "embedding.init": sources.init}
    changed = [key for key, digest in digests.items() if before.get(key, digest) != digest]
    if changed:
        raise cannot_resume(run, f"the content of {' and '.join(changed)} has changed")
    of_words = cache.inputs_of(WORD_CHANNEL_PART)
    if of_words and of_words.get("data.queries") != sources.queries_digest:
        raise cannot_resume(run, "data.queries has changed")


def check_same_corpus(run: Run, corpus: Corpus, trained: Bundle) -> None:
    """`prepared/` was made again. It must be of the text that the model was trained on."""
    lexicon = trained.lexicon
    recorded = trained.manifest.provenance["corpus"]["train"]
    sides = [(corpus, lexicon.vocabulary), (corpus.decoded, lexicon.decoder_vocabulary)]
    has_other_words = trained.manifest.architecture and any(
        _as_hashes(theirs.tokens[: len(side.vocabulary)]) != _as_hashes(side.vocabulary.tokens)
        for side, theirs in sides
    )
    if has_other_words or recorded["tokens"] != corpus.statistics["train"]["tokens"]:
        remove(run.prepared)
        raise cannot_resume(run, "data.corpus now gives another vocabulary or length")


def _as_hashes(tokens: list[str]) -> list[str]:
    """A bundle spells only some of its words."""
    return [token if is_hashed(token) else hashed(token) for token in tokens]


def _settle_digests(run: Run, data: DataConfig, texts: Texts) -> None:
    """Files that are named one by one are the same by any rules, and so are still compared."""
    before = Cache(run).inputs_of(SIDES[0])
    paths = [] if data.format == "pairs" else [*as_list(data.corpus), *as_list(data.dev or [])]
    have_changed = any(before[key] != digest for key, digest in texts.digests.items())
    if have_changed and not all(map(os.path.isfile, paths)):
        log.warning(
            "these are not the files that an earlier release found for this run. It goes on with "
            "the text that it prepared then."
        )
        restamp(run.prepared, texts.digests)
    restamp(run.prepared, {UNCERTAIN: None})
