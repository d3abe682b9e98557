"""A corpus that is given in Python as its texts, and not as paths."""

from __future__ import annotations

import glob
import hashlib
import itertools
import json
import os
import re
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, Sequence

from skipthought.corpus.sources import GIVEN_TEXTS, LEE
from skipthought.files.writing import atomic_file
from skipthought.system.errors import UserError

# One word with a slash, or what starts as only a path does, or what ends in a suffix.
_FILE_NAME = re.compile(r"\S*[/\\]\S*|(?:[/~.]|[A-Za-z]:\\).*|.*\S\.[a-z]{2,5}")
_ITEMS_TO_JUDGE = 200
_ENDED: Any = object()


def are_texts(value: Any) -> bool:
    """Of a corpus. A list may hold paths, and any other iterable holds texts."""
    if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable):
        return False
    return not isinstance(value, (list, tuple, set, frozenset)) or not are_paths(list(value))


def are_paths(items: Sequence[Any]) -> bool:
    """They are if at least half of them exist, or if every one looks like a file's name."""
    head = items[:_ITEMS_TO_JUDGE]
    return 2 * sum(map(_exists, head)) >= len(head) or all(map(_is_a_file_name, head))


def save_texts(texts: Iterable[Any], labels: Iterable[Any] | None, folder: Path, key: str) -> Path:
    """Writes a document for each text, to a file that is named after its content."""
    digest, file = hashlib.sha256(), folder / GIVEN_TEXTS
    with atomic_file(file) as stream:
        for row in _rows(texts, labels, key):
            line = json.dumps(row).encode() + b"\n"
            stream.write(line)
            digest.update(line)
    named = file.with_name(f"{GIVEN_TEXTS}{digest.hexdigest()[:12]}.jsonl")
    file.rename(named)
    return named


def _rows(texts: Any, labels: Any, key: str) -> Iterator[dict[str, Any]]:
    if getattr(texts, "ndim", 1) > 1:
        raise UserError(f"{key}: give one column of texts, such as table['text'], not a table.")
    if getattr(labels, "ndim", 1) > 1 or isinstance(labels, (str, Mapping)):
        raise UserError("labels should be one column, with a label or None for each text.")
    if hasattr(texts, "iloc") and hasattr(labels, "iloc") and not texts.index.equals(labels.index):
        raise UserError("The texts and the labels have different indexes. Align them first.")
    pairs = itertools.zip_longest(texts, () if labels is None else labels, fillvalue=_ENDED)
    for index, (text, label) in enumerate(pairs):
        if labels is not None and (text is _ENDED or label is _ENDED):
            shorter = "texts" if text is _ENDED else "labels"
            raise UserError(
                f"There are only {index:,} {shorter}. Give a label or None for each text."
            )
        if not isinstance(text, str) and not is_missing(text):
            raise UserError(f"{key}: item {index} is {text!r:.60}, where a string is needed.")
        row = {"text": None if is_missing(text) else text}
        if labels is not None:
            is_several = isinstance(label, (list, tuple, set))
            row["label"] = list(map(str, label)) if is_several else str(label)
            if is_missing(label):
                row["label"] = None
        yield row


def is_missing(value: Any) -> bool:
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def _exists(item: Any) -> bool:
    if not isinstance(item, str) or not 0 < len(item) < 1000 or "\0" in item:
        return isinstance(item, os.PathLike)
    path = os.path.expanduser(item)
    return item == LEE or os.path.lexists(path) or any(glob.iglob(path))


def _is_a_file_name(item: Any) -> bool:
    return _exists(item) or (isinstance(item, str) and bool(_FILE_NAME.fullmatch(item[:1000])))
