"""One trained model as data: what its files hold. `member.py` computes with it."""

from __future__ import annotations

import hashlib
import json
from typing import Any, Dict, List, NamedTuple

from skipthought.model.layout import Layout
from skipthought.model.lexicon import Lexicon
from skipthought.model.storage.manifest import Manifest, checksums
from skipthought.model.storage.migrations import (
    WholeTextLexicon,
    current_manifest,
    current_tensors,
    format_of,
)
from skipthought.network.channels import TARGET_VOCABULARY, VOCABULARY
from skipthought.network.weights import Tensors, stored_source
from skipthought.teachers.channel import TEACHER_TOKENIZER, TeacherTokenizer
from skipthought.text.tokenizers import stored_tokenizer
from skipthought.text.vocab import Vocabulary
from skipthought.word_channel.channel import TERMS
from skipthought.word_channel.terms import Terms

Files = Dict[str, List[str]]  # the lines of each text file, by its name
RUN_ID = "run"  # its key in the provenance


class Bundle:
    def __init__(self, manifest: Manifest, files: Files, tensors: Tensors) -> None:
        self.manifest = manifest
        self.files = files
        self.tensors = tensors
        vocabulary = decoder_vocabulary = Vocabulary.listed(files.get(VOCABULARY, []))
        if TARGET_VOCABULARY in files:
            decoder_vocabulary = Vocabulary.listed(files[TARGET_VOCABULARY])
        teacher = None
        shape = manifest.teacher
        if shape:
            (definition,) = files[TEACHER_TOKENIZER]
            teacher = TeacherTokenizer(definition, shape.max_tokens, shape.lowercase, shape.prompts)
        terms = manifest.terms
        lexicon_class = Lexicon if manifest.by_sentence else WholeTextLexicon
        self.lexicon = lexicon_class(
            stored_tokenizer(manifest.tokenizer, files),
            vocabulary,
            decoder_vocabulary,
            manifest.architecture.output_size if manifest.architecture else 0,
            Terms(files[TERMS], terms.spare_rows, terms.version) if terms else None,
            teacher,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # As plain data, which a later release can migrate as it does a folder.
        return unpickled_bundle, (self.manifest.model_dump(), self.files, self.tensors)

    @property
    def dimension(self) -> int:
        return Layout(self.manifest, stored_source(self.tensors)).size

    def changed(
        self, files: Files | None = None, tensors: Tensors | None = None, **settings: Any
    ) -> Bundle:
        """A copy with some of its files, tensors or manifest's fields replaced."""
        return Bundle(
            self.manifest.model_copy(update=settings),
            {**self.files, **(files or {})},
            {**self.tensors, **(tensors or {})},
        )

    def stored_tensors(self) -> Tensors:
        names = [*self.manifest.tensor_specs(), *filter(self.manifest.carries, self.tensors)]
        return {name: self.tensors[name] for name in names}

    def fingerprint(self) -> dict[str, int]:
        """Equal for two bundles that compute the same."""
        return fingerprint_of(self.manifest.model_dump(), self.files, self.stored_tensors())

    def run_id(self) -> str:
        provenance = self.manifest.provenance
        return provenance.get(RUN_ID) or first_run_id(provenance, self.fingerprint())


def fingerprint_of(content: dict[str, Any], files: Files, tensors: Tensors) -> dict[str, int]:
    """Runs have recorded it, so it must not change with the format's number."""
    return checksums({**content, "format_version": 5}, files, tensors)


def first_run_id(provenance: dict[str, Any], fingerprint: dict[str, int]) -> str:
    """A run is known by a digest of its first model, which its later models record."""
    first = json.dumps([provenance.get("settings"), fingerprint], sort_keys=True)
    return hashlib.sha256(first.encode()).hexdigest()[:16]


def unpickled_bundle(content: dict[str, Any], files: Files, tensors: Tensors) -> Bundle:
    """Pickles name this function, so it can never move."""
    version = format_of(content, "This pickled model")
    manifest = current_manifest(content, version)
    return Bundle(manifest, files, current_tensors(tensors, version, manifest))


class Fitted(NamedTuple):
    """What a channel adds to a bundle."""

    tensors: Tensors
    entries: dict[str, Any] = {}  # for model.json
    files: Files = {}
    provenance: dict[str, Any] = {}
