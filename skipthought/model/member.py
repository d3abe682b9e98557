"""Runs one bundle on a CPU or a GPU. A model has one member, and a combined model several."""

from __future__ import annotations

from typing import Any, Iterable, Iterator, Sequence

import numpy as np

from skipthought.base.devices import ArrayModule
from skipthought.base.reading import in_text_chunks
from skipthought.model.layout import Layout
from skipthought.model.lexicon import ArrayTexts
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.manifest import CHANNELS, Manifest
from skipthought.network.architecture import Direction
from skipthought.network.arrays.ops import ArrayOps, table_rows
from skipthought.network.channels import WORD_WEIGHTS, Channel
from skipthought.network.network import EMBEDDING, WORD_VECTORS, Network, take_table
from skipthought.network.weights import Tensors, stored_source

CHUNK_SENTENCES = 8192  # sorted by length together; bounds the working memory
CHUNK_CHARACTERS = 1_000_000


def text_chunks(texts: Iterable[str]) -> Iterator[list[str]]:
    return in_text_chunks(texts, CHUNK_SENTENCES, CHUNK_CHARACTERS)


class Member:
    def __init__(self, bundle: Bundle, xp: ArrayModule = np) -> None:
        self.bundle = bundle
        self.manifest = bundle.manifest
        self.lexicon = bundle.lexicon
        self.xp = xp
        self.source = stored_source(bundle.tensors, xp.asarray)
        self.layout = Layout(self.manifest, self.source)

    @property
    def network(self) -> Network:
        """A model that is a word channel alone has no network, and refuses."""
        return Network(self.manifest.shape, self.source, self.manifest.expansion)

    @property
    def decoders(self) -> list[Direction]:
        return self.manifest.architecture.decoders if self.manifest.architecture else []

    def channel(self, name: str) -> Channel:
        """Any channel that the bundle stores, even one with no share of the vector."""
        active = self.layout.channels.get(name)
        return active or CHANNELS[name](self.manifest.entries()[name], self.source)

    def vectors(self, texts: Sequence[str], ops: ArrayOps, prompt_name: str | None = None) -> Any:
        return self.layout.vectors(ops, ArrayTexts(self.lexicon, texts, prompt_name))

    def channel_vectors(self, name: str, texts: Sequence[str]) -> np.ndarray:
        """The vectors of that channel alone, on the CPU."""
        channel = self.channel(name)
        inputs = (ArrayTexts(self.lexicon, chunk) for chunk in text_chunks(texts))
        return np.vstack([channel.vectors(ArrayOps(), each) for each in inputs])

    def thoughts(self, texts: Sequence[str], ops: ArrayOps) -> Any:
        """The encoder's own output for each text, averaged over its sentences."""
        sentences = ArrayTexts(self.lexicon, texts).sentences
        return ops.average(self.network.encode(ops, sentences).thought, sentences)

    def with_whole_tables(self, ids: np.ndarray | None = None) -> tuple[Manifest, Tensors]:
        """The model for a graph, in which expanded words are ordinary rows of the tables.

        With `ids`, the tables have rows for only those words.
        """
        manifest = self.manifest
        tensors = dict(self.bundle.tensors)
        if manifest.expansion:
            ids = np.arange(len(self.lexicon.vocabulary)) if ids is None else ids
            tensors[WORD_WEIGHTS] = tensors[WORD_WEIGHTS][ids]
            for name in {EMBEDDING, WORD_VECTORS} & set(tensors):
                table = take_table(self.source, name, manifest.shape, manifest.expansion)
                tensors[name] = table_rows(table, ids)
        return manifest.model_copy(update={"expansion": None}), tensors
