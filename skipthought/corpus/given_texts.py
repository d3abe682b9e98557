"""A corpus that is given in Python as its texts, and not as paths."""

from __future__ import annotations

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, Iterable, Mapping

from skipthought.corpus.sources import GIVEN_TEXTS
from skipthought.files.writing import atomic_file
from skipthought.system.errors import UserError

_PATH = re.compile(r"[!-~]*|.*[/\\].*[^\s.!?]|.*\S\.[a-z]{2,6}")
_ITEMS_TO_JUDGE = 200


def are_texts(value: Any) -> bool:
    """A list holds texts if most of its items could not be paths. Any other iterable does."""
    if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable):
        return False
    if not isinstance(value, (list, tuple)):
        return not isinstance(value, (set, frozenset)) or are_texts(list(value))
    items = value[:_ITEMS_TO_JUDGE]
    return 2 * sum(map(_could_be_a_path, items)) < len(items)


def save_texts(texts: Iterable[Any], folder: Path, key: str) -> Path:
    """Writes a document for each text, to a file that is named after its content."""
    if getattr(texts, "ndim", 1) > 1:
        raise UserError(f"{key}: give one column of texts, such as table['text'], not a table.")
    digest, file = hashlib.sha256(), folder / GIVEN_TEXTS
    with atomic_file(file) as stream:
        for index, text in enumerate(texts):
            if not isinstance(text, str) and str(text) not in ("None", "nan", "<NA>"):
                raise UserError(f"{key}: item {index} is {text!r:.60}, where a string is needed.")
            line = json.dumps({"text": text if isinstance(text, str) else None}).encode() + b"\n"
            stream.write(line)
            digest.update(line)
    named = file.with_name(f"{GIVEN_TEXTS}{digest.hexdigest()[:12]}.jsonl")
    file.rename(named)
    return named


def _could_be_a_path(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    return len(item) < 1000 and (bool(_PATH.fullmatch(item)) or os.path.lexists(item))
