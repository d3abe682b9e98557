"""One trained model in memory: what its files hold, and the typed parts that are made from that."""

from __future__ import annotations

from typing import Any, Dict, List, Mapping, Sequence

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.backends.arrays.tables import table_rows
from skipthought.backends.arrays.texts import ArrayTexts
from skipthought.backends.teacher import Teacher
from skipthought.modeling.architecture import Direction
from skipthought.modeling.channels.averaged_words import WORD_WEIGHTS
from skipthought.modeling.network import EMBEDDING, WORD_VECTORS, Network, take_table
from skipthought.modeling.transformer import Transformer
from skipthought.modeling.vector import Recipe, stored_specs
from skipthought.modeling.weights import Tensors, stored
from skipthought.storage.checksums import checksums
from skipthought.storage.manifest import (
    TARGET_VOCABULARY,
    TEACHER_TOKENIZER,
    TERMS,
    VOCABULARY,
    Manifest,
)
from skipthought.storage.migrations import current_manifest, current_tensors, format_of
from skipthought.system.devices import ArrayModule
from skipthought.text.lexicon import Lexicon
from skipthought.text.terms import Terms
from skipthought.text.tokenizers import stored_tokenizer
from skipthought.text.vocab import Vocabulary

Files = Dict[str, List[str]]  # the lines of each text file, by its name


class Bundle:
    def __init__(self, manifest: Manifest, files: Files, tensors: Tensors) -> None:
        """`tensors` are for storing and converting. Use the typed parts to compute."""
        self.manifest, self.files, self.tensors = manifest, files, tensors
        vocabulary = Vocabulary.listed(files.get(VOCABULARY, []))
        self.lexicon = Lexicon(
            stored_tokenizer(manifest.tokenizer, files),
            vocabulary,
            Vocabulary.listed(files[TARGET_VOCABULARY])
            if TARGET_VOCABULARY in files
            else vocabulary,
            manifest.architecture.output_size if manifest.architecture else 0,
            Terms(files[TERMS], manifest.terms.spare_rows) if manifest.terms else None,
            manifest.by_sentence,
        )
        self._build_parts(np)

    def __reduce__(self) -> tuple[Any, ...]:
        # As plain data, which a later release can migrate as it does a folder.
        return unpickled_bundle, (self.manifest.model_dump(), self.files, self.tensors)

    @property
    def network(self) -> Network:
        """A word channel alone has none, and refuses."""
        return Network(self.manifest.shape, self.source, self.manifest.expansion)

    @property
    def decoders(self) -> list[Direction]:
        return self.manifest.architecture.decoders if self.manifest.architecture else []

    def moved(self, xp: ArrayModule) -> Bundle:
        """The same model, computing on that module's device."""
        if xp is self.xp:
            return self
        moved = object.__new__(Bundle)
        vars(moved).update(vars(self))
        moved._build_parts(xp)
        return moved

    def changed(
        self, files: Files | None = None, tensors: Tensors | None = None, **settings: Any
    ) -> Bundle:
        """A copy with some of its files, tensors or manifest's fields replaced."""
        return Bundle(
            self.manifest.model_copy(update=settings),
            {**self.files, **(files or {})},
            {**self.tensors, **(tensors or {})},
        )

    def fingerprint(self) -> dict[str, int]:
        """Equal for two bundles that compute the same."""
        tensors = {name: self.tensors[name] for name in stored_specs(self.manifest)}
        return checksums(self.manifest.model_dump(), self.files, tensors)

    def recipe_of(self, shares: Mapping[str, float]) -> Recipe:
        """Other channels than the model's own, such as those of a control."""
        return Recipe(self.manifest, self.source, shares)

    def vectors(
        self,
        texts: Sequence[str],
        ops: ArrayOps | None = None,
        recipe: Recipe | None = None,
        prompt_name: str | None = None,
    ) -> Any:
        """On the bundle's device."""

        def by_teacher() -> Any:
            assert self.teacher
            return self.xp.asarray(self.teacher.vectors(texts, prompt_name))

        ids = ArrayTexts(self.lexicon, texts, by_teacher)
        return (recipe or self.recipe).vectors(ops or ArrayOps(self.xp), ids)

    def thoughts(self, texts: Sequence[str], ops: ArrayOps) -> Any:
        """The encoder's own output for each text, averaged over its sentences."""
        sentences = ArrayTexts(self.lexicon, texts).sentences
        return ops.average(self.network.encode(ops, sentences).thought, sentences)

    def with_whole_tables(self, ids: np.ndarray | None = None) -> tuple[Manifest, Tensors]:
        """For a graph: the expanded words become ordinary rows of the tables.

        With `ids`, the tables have rows for only those words.
        """
        manifest, tensors = self.manifest, dict(self.tensors)
        if manifest.expansion:
            ids = np.arange(manifest.token_count) if ids is None else ids
            tensors[WORD_WEIGHTS] = tensors[WORD_WEIGHTS][ids]
            for name in {EMBEDDING, WORD_VECTORS} & set(tensors):
                table = take_table(self.source, name, manifest.shape, manifest.expansion)
                tensors[name] = table_rows(table, ids)
        return manifest.model_copy(update={"expansion": None}), tensors

    def _build_parts(self, xp: ArrayModule) -> None:
        self.xp, self.source = xp, stored(self.tensors, xp.asarray)
        self.recipe, self.teacher = Recipe(self.manifest, self.source), None
        if self.manifest.teacher:
            transformer = Transformer(self.manifest.teacher, self.source)
            self.teacher = Teacher(transformer, self.files[TEACHER_TOKENIZER][0])


def unpickled_bundle(content: dict[str, Any], files: Files, tensors: Tensors) -> Bundle:
    """Pickles name this function, so it can never move."""
    version = format_of(content, "This pickled model")
    manifest = current_manifest(content, version)
    return Bundle(manifest, files, current_tensors(tensors, version, manifest))
