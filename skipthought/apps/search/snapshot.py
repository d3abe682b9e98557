"""One state of an index, in memory. It never changes, so searches can run side by side."""

from __future__ import annotations

import itertools
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

import numpy as np

from skipthought.apps.search.blocks import Entry, PassageBlock, id_hash
from skipthought.apps.search.filters import Column, Condition, documents_meeting
from skipthought.apps.search.postings import Postings, is_a_code, keys_of, respellings
from skipthought.apps.search.store import IndexStore
from skipthought.base.compiling import compiled
from skipthought.base.console import listed
from skipthought.base.errors import UserError
from skipthought.base.threads import in_parallel
from skipthought.network.arrays.ops import ArrayOps

_ERROR_IN_DEVIATIONS = 6  # of the rounding's noise, which fewer than one cosine in 10**8 exceeds
_CACHED_FILTERS = 256
# Quantising takes about a second, so it is only for a large index that is searched often.
_NUMBERS_TO_QUANTIZE = 10_000_000
_SEARCHES_TO_QUANTIZE = 20


class Cosines(NamedTuple):
    values: np.ndarray  # [passages]
    mean: float  # of the live passages' exact cosines
    std: float
    error: float = 0.0  # how far a value may be from the exact one


def mean_and_std(values: np.ndarray) -> tuple[float, float]:
    mean = values.mean()
    centred = values - mean
    return float(mean), float(np.sqrt(np.einsum("i,i", centred, centred) / len(values)))


class QuantizedVectors:
    """The passages' vectors in eight bits. Reading memory is most of a scan, and this is a quarter.

    Their mean and covariance give the exact mean and variance of a query's cosines, with no scan.
    """

    def __init__(self, blocks: Sequence[np.ndarray], live: np.ndarray) -> None:
        """`blocks` are [passages, dimension] each, and `live` goes through them all."""
        ends = np.cumsum(list(map(len, blocks))).tolist()
        parts = [slice(end - len(block), end) for block, end in zip(blocks, ends)]
        size = blocks[0].shape[1]
        self._quantized = np.empty((len(live), size), np.int8)
        self._scales = np.empty(len(live), np.float32)
        total = np.zeros(size)
        products = np.zeros((size, size))
        for block, part in zip(blocks, parts):
            self._scales[part] = np.maximum(np.abs(block).max(axis=1), 1e-12) / 127
            self._quantized[part] = np.rint(block / self._scales[part, None])
            live_vectors = block[live[part]]
            total += live_vectors.sum(axis=0, dtype=float)
            products += live_vectors.T @ live_vectors
        count = live.sum()
        self._mean = total / count
        self._covariance = products / count - np.outer(self._mean, self._mean)
        self._error = _ERROR_IN_DEVIATIONS * float(self._scales.max()) / 12**0.5

    def scan(self, query: np.ndarray) -> Cosines:
        values = np.empty(len(self._scales), np.float32)
        compiled(_products)(self._quantized, self._scales, query, values)
        variance = max(0.0, query @ self._covariance @ query)
        error = self._error * float(np.linalg.norm(query))
        return Cosines(values, float(self._mean @ query), float(variance) ** 0.5, error)


def _products(rows: np.ndarray, scales: np.ndarray, query: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(rows)):
        total = np.float32(0)
        for column in range(len(query)):
            total += np.float32(rows[row, column]) * query[column]
        values[row] = total * scales[row]


class Snapshot:
    """Documents and passages are numbered through all the blocks, with the dead ones."""

    def __init__(self, store: IndexStore, earlier: Snapshot | None = None) -> None:
        """It reads and checks every part, but for those that the earlier state has already."""
        store.check_places()
        self.head = store.head
        self.keys = keys_of(self.head.language)
        blocks = self.head.blocks
        keys = [(number, *part) for number in blocks for part in blocks[number].items()]
        kept = earlier._parts if earlier else {}
        new = [key for key in keys if key not in kept]
        found = {**kept, **dict(zip(new, store.parts([key[:2] for key in new])))}
        self._parts: dict[tuple[int, str, int], bytes] = {key: found[key] for key in keys}
        by_name = (
            {name: found[at, name, crc] for name, crc in blocks[at].items()} for at in blocks
        )
        self._blocks = [PassageBlock(parts.__getitem__) for parts in by_name]
        self._vectors = [block.vectors for block in self._blocks]
        self._first_passages = np.cumsum([0, *map(len, self._vectors)])
        self._first_documents = np.cumsum([0, *(len(block.live) for block in self._blocks)])
        self.sizes = self._join_arrays("sizes").astype(np.int64)
        self.firsts = np.cumsum(self.sizes) - self.sizes  # each document's first passage
        self.owners = np.repeat(np.arange(len(self.sizes)), self.sizes)  # each passage's document
        self.live_documents = self._join_arrays("live").astype(bool)
        self.live = np.repeat(self.live_documents, self.sizes)
        self.passages = int(self.live.sum())
        self.postings = Postings(
            [block.array for block in self._blocks], self._first_passages, self.live
        )
        self._headers: list[Any] | None = None
        self._id_hashes: np.ndarray | None = None
        self._columns: dict[str, Column] = {}
        self._filters: dict[tuple[Condition, ...], np.ndarray] = {}
        self._quantized: QuantizedVectors | None = None
        self._searches = itertools.count(1)

    def quantized(self) -> QuantizedVectors | None:
        """For a search with one query. Other searches do without them until they are made."""
        is_large = sum(vectors.size for vectors in self._vectors) >= _NUMBERS_TO_QUANTIZE
        if is_large and next(self._searches) == _SEARCHES_TO_QUANTIZE:
            self._quantized = QuantizedVectors(self._vectors, self.live)
        return self._quantized

    def of_live(self, values: np.ndarray) -> np.ndarray:
        """`values` has one for each passage."""
        return values if self.passages == len(values) else values[self.live]

    def cosines(self, queries: np.ndarray) -> list[Cosines]:
        cosines = np.empty((len(queries), len(self.live)), np.float32)

        def multiply(block: int) -> None:
            start, end = self._first_passages[block : block + 2]
            cosines[:, start:end] = queries @ self._vectors[block].T

        # BLAS's own threads would wait for each other when several searches run at once.
        in_parallel(multiply, range(len(self._vectors)))
        return [Cosines(row, *mean_and_std(self.of_live(row))) for row in cosines]

    def vectors(self, passages: np.ndarray) -> np.ndarray:
        blocks = _block_of(self._first_passages, passages)
        places = zip(blocks.tolist(), (passages - self._first_passages[blocks]).tolist())
        rows = [self._vectors[block][place] for block, place in places]
        return np.array(rows, np.float32).reshape(-1, self._vectors[0].shape[1])

    def document_vectors(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Block by block, the live documents and the mean direction of each one's passages."""
        for block, vectors, first in zip(self._blocks, self._vectors, self._first_documents):
            sums = np.add.reduceat(vectors, block.firsts) if block.sizes.max() > 1 else vectors
            yield first + np.flatnonzero(block.live), ArrayOps().normalize(sums[block.live])

    def entry(self, document: int, passage: int | None = None) -> Entry:
        """With all its passages, or with only that one."""
        block = _block_of(self._first_documents, document)
        place = None if passage is None else passage - self._first_passages[block]
        return self._blocks[block].entry(document - self._first_documents[block], place)

    def id_of(self, document: int) -> str:
        block = _block_of(self._first_documents, document)
        return self._blocks[block].headers([document - self._first_documents[block]])[0][0]

    def named(self, name: str) -> int | None:
        """The document with that id or, failing that, with that id in another case."""
        if self._id_hashes is None:
            hashes = itertools.chain.from_iterable(block.id_hashes() for block in self._blocks)
            self._id_hashes = np.fromiter(hashes, np.int64)
        (found,) = (self._id_hashes == id_hash(name)).nonzero()
        ids = {self.id_of(number): number for number in found.tolist()}
        alike = (number for each, number in ids.items() if each.lower() == name.lower())
        return ids.get(name, next(alike, None))

    def holding(self, forms: Iterable[str]) -> dict[str, tuple[int, int]]:
        """For each form, the key by which a passage holds it, and how many do."""
        found = self._rarest_keys(forms)
        lacking = [form for form, (_, count) in found.items() if not count and is_a_code(form)]
        for form in lacking:
            others = self._rarest_keys(respellings(form)).values()
            found[form] = max([found[form], *others], key=lambda each: each[1])
        return found

    def _rarest_keys(self, forms: Iterable[str]) -> dict[str, tuple[int, int]]:
        keys = {form: self.keys.whole_keys(form) for form in dict.fromkeys(forms)}
        counts = self.postings.frequencies(itertools.chain.from_iterable(keys.values()))
        rarest = {form: min(keys[form], key=counts.__getitem__) for form in keys}
        return {form: (key, counts[key]) for form, key in rarest.items()}

    def headers(self) -> list[Any]:
        """Each document's id, title and fields, or None if it is dead."""
        if self._headers is None:
            self._headers = [header for block in self._blocks for header in block.headers()]
        return self._headers

    def field_names(self) -> list[str]:
        headers = list(filter(None, self.headers()))
        titles = ["title"] if any(title for _, title, _ in headers) else []
        kept = sorted({name for *_, fields in headers for name in fields})
        return list(dict.fromkeys(["id", *titles, *(self.head.reading.get("fields") or ()), *kept]))

    def column(self, field: str) -> Column:
        if field not in self._columns:
            if field != "id" and field not in self.field_names():
                raise UserError(
                    f"The index has no field {field[:80]!r}. It has "
                    f"{listed(self.field_names(), 20)}. To keep another, index with --field."
                )
            values = (
                (number, {**header[2], "id": header[0], "title": header[1]}.get(field))
                for number, header in enumerate(self.headers())
                if header
            )
            self._columns[field] = Column(field, values)
        return self._columns[field]

    def allowed(self, conditions: Sequence[Condition]) -> np.ndarray:
        """[passages]: those of the live documents that meet them all."""
        is_allowed = self._filters.get(tuple(conditions))
        if is_allowed is None:
            live = self.live_documents
            is_met = live & documents_meeting(conditions, self.column, len(live))
            if len(self._filters) >= _CACHED_FILTERS:
                self._filters = {}
            is_allowed = self._filters[tuple(conditions)] = np.repeat(is_met, self.sizes)
        return is_allowed

    def _join_arrays(self, name: str) -> np.ndarray:
        return np.concatenate([np.zeros(0, "<u4"), *(block.array(name) for block in self._blocks)])


def _block_of(firsts: np.ndarray, numbers: np.ndarray | int) -> Any:
    return firsts.searchsorted(numbers, "right") - 1
