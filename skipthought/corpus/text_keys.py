"""Knows a classifier's texts apart from their labels, their order and their repeats."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Sequence

from skipthought.config.schema import DataConfig
from skipthought.documents.reading import read
from skipthought.documents.writing import unescaped


def text_key(text: str) -> bytes:
    """The same for a text and for its copy in a table that `suggest` wrote."""
    plain = " ".join(unescaped(text).split())
    return hashlib.blake2b(plain.encode("utf-8", "replace"), digest_size=8).digest()


def texts_digest(files: Sequence[Path], data: DataConfig) -> str:
    """It changes with the texts, but not with their labels, their order or their repeats."""
    documents = read(files, data.reading.without_labels(), is_logged=False)
    keys = {text_key(document.text) for document in documents if not document.is_blank}
    return hashlib.sha256(b"".join(sorted(keys))).hexdigest()
