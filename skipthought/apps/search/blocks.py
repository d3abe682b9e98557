"""A block of an index: some thousands of documents, as a few named parts of bytes."""

from __future__ import annotations

import json
import re
from json.encoder import encode_basestring
from typing import Any, Callable, Iterable, Iterator, NamedTuple, Sequence

import numpy as np

from skipthought.apps.search.postings import inverted_lists
from skipthought.documents.reading import behind_headings
from skipthought.text.bags import Bag

_ERASED = b"null"
_ID = re.compile(rb'^(?:\[("[^"\\]*(?:\\.[^"\\]*)*")|null).*', re.MULTILINE)  # starts a header
# The other two parts, `documents` and `passages`, have a line of JSON for each.
_ARRAYS = {
    "sizes": "<u4",  # [documents]: how many passages each has
    "live": "?",  # [documents]: false once it is removed or replaced
    "lengths": "<u4",  # [passages, 2]: how many terms and stems each has
    "vectors": "<f4",  # [passages, dimension]
    "keys": "<u4",  # in order
    "bounds": "<u4",  # [keys + 1]: where each key's postings start
    "postings": "<u4",
}


class Passage(NamedTuple):
    text: str  # with the white space after it, so that a document's passages join to its text
    section: str | None = None  # the heading that it stands under
    anchor: str | None = None


class Entry(NamedTuple):
    """A document, cut into its sections or into its passages."""

    id: str
    passages: list[Passage]
    title: str | None = None
    fields: dict[str, Any] = {}
    source: bytes | None = None  # a digest of its file's path, if it is a whole file
    place: str | None = None  # FILE:LINE, if its id was made up from a line number
    lacks_text_at: str | None = None  # the file and line of a row that has no field of text at all

    @property
    def text(self) -> str:
        return "".join(passage.text for passage in self.passages).strip()

    def searched(self) -> list[str]:
        return [behind_headings(text, self.title, section) for text, section, _ in self.passages]


class PassageBlock:
    """Only a removal changes it. `read` gives a part, and is asked for each only when needed."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._lines: dict[str, list[bytes]] = {}
        self.sizes = self.array("sizes").astype(np.int64)
        self.live = self.array("live")
        self.firsts = np.cumsum(self.sizes) - self.sizes

    def array(self, name: str) -> np.ndarray:
        return np.frombuffer(self._read(name), _ARRAYS[name])

    @property
    def vectors(self) -> np.ndarray:
        return self.array("vectors").reshape(self.sizes.sum(), -1)

    def headers(self, numbers: Iterable[int] | None = None) -> list[Any]:
        """Each document's id, title and fields, or None if it was removed. By default, of all."""
        lines = self._lines_of("documents")
        chosen = lines if numbers is None else map(lines.__getitem__, numbers)
        return json.loads(f"[{b','.join(chosen).decode()}]")

    def id_hashes(self) -> Iterator[int]:
        """The `id_hash` of each document. No header is parsed."""
        return map(hash, _ID.findall(self._read("documents").lower()))

    def entry(self, number: int, place: int | None = None) -> Entry:
        """With all its passages, or with only the one at that place in the block."""
        ((name, title, fields),) = self.headers([number])
        first = self.firsts[number] if place is None else place
        size = self.sizes[number] if place is None else 1
        lines = self._lines_of("passages")[first : first + size]
        return Entry(name, [Passage(*json.loads(line)) for line in lines], title, fields)

    def without(self, numbers: Sequence[int]) -> dict[str, bytes]:
        """The parts that change when these documents go. Their text goes at once."""
        live = self.live.copy()
        documents = list(self._lines_of("documents"))
        passages = list(self._lines_of("passages"))
        for number in numbers:
            first = self.firsts[number]
            size = self.sizes[number]
            live[number] = False
            documents[number] = _ERASED
            passages[first : first + size] = [_ERASED] * size
        lines = {"documents": b"\n".join(documents), "passages": b"\n".join(passages)}
        return {"live": live.tobytes(), **lines}

    def _lines_of(self, name: str) -> list[bytes]:
        if name not in self._lines:
            self._lines[name] = self._read(name).split(b"\n")
        return self._lines[name]


def block_parts(entries: Sequence[Entry], vectors: np.ndarray, keys: Bag) -> dict[str, bytes]:
    """`vectors` and `keys` are those of the entries' passages."""
    arrays = {
        "sizes": [len(entry.passages) for entry in entries],
        "live": np.ones(len(entries)),
        "vectors": vectors,
        **inverted_lists(keys),
    }
    return {
        **{name: np.asarray(values, _ARRAYS[name]).tobytes() for name, values in arrays.items()},
        "documents": _json_lines([entry.id, entry.title, entry.fields] for entry in entries),
        "passages": _json_lines(passage for entry in entries for passage in entry.passages),
    }


def id_hash(name: str) -> int:
    """It is the same for the id in another case."""
    return hash(encode_basestring(name).encode("utf-8", "replace").lower())


def _json_lines(rows: Iterable[Any]) -> bytes:
    encoder = json.JSONEncoder(ensure_ascii=False)
    return "\n".join(map(encoder.encode, rows)).encode("utf-8", "replace")
