"""Knows a classifier's texts apart from their labels, their order and their repeats."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Sequence

from skipthought.documents.document import Reading
from skipthought.documents.formulas import without_guards
from skipthought.documents.reading import read


def text_key(text: str) -> bytes:
    """A row's identity, which survives a trip through a table. Runs store it, so it cannot change.

    Rows that differ by a mark may have different labels. To compare texts, use `wording`.
    """
    plain = " ".join(without_guards(text).split())
    return hashlib.blake2b(plain.encode("utf-8", "replace"), digest_size=8).digest()


def texts_digest(files: Sequence[Path], reading: Reading) -> str:
    """It changes with the texts, but not with their labels, their order or their repeats."""
    documents = read(files, reading.without_labels(), is_logged=False)
    keys = {text_key(document.text) for document in documents if not document.is_blank}
    return hashlib.sha256(b"".join(sorted(keys))).hexdigest()
