"""Run folders of earlier formats, brought up to date when training or preparation opens them.

A step must be safe to repeat, because a kill can come before the new version is written down.
Reading a run's model or its held-out text needs no migration, and so writes nothing.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from skipthought.base.reading import read_json
from skipthought.base.writing import write_json, write_text
from skipthought.corpus.holdout import CHECK_FILE
from skipthought.corpus.store import SIDES, TOKENIZER_ENTRY
from skipthought.text.tokens import Tokenizer

RUN_FORMAT = 3
RULES_VERSION = 6  # raise it when the same files would be chosen or prepared differently
MADE_FROM = "made-from.json"  # in each prepared part
UNCERTAIN = "uncertain"  # there, it marks digests of files that other rules chose


def migrate_run(folder: Path, version: int) -> None:
    if version < 2:
        _migrate_from_1(folder)
    if version < 3:
        _migrate_from_2(folder)
        _forget_older_rules(folder / "prepared")


def restamp(prepared: Path, changes: dict[str, Any]) -> None:
    """Changes what every part says that it was made from, so that it is kept."""
    for record in prepared.glob(f"*/{MADE_FROM}"):
        write_json(record, {**read_json(record), **changes})


def _forget_older_rules(prepared: Path) -> None:
    """Before rules 5, a folder also gave its assets, links, secrets and dependencies.

    Such a run's digests cannot be made again from a folder, so its next resume takes new ones.
    """
    record = prepared / SIDES[0] / MADE_FROM
    if record.exists() and read_json(record).get("rules", 0) < 5:
        restamp(prepared, {UNCERTAIN: True})


def _migrate_from_2(folder: Path) -> None:
    """Format 2 had one method of training, and so named none."""
    for file in (folder / "checkpoints").glob("model.ckpt-*.json"):
        with suppress(ValueError, TypeError):  # resuming names a damaged one
            write_json(file, {**read_json(file), "method": 1})


def _migrate_from_1(folder: Path) -> None:
    """Format 1 named no version of its tokeniser, and stored held-out text as tokens."""
    for record in (folder / "prepared").glob("*corpus/made-from.json"):
        settings = read_json(record)
        tokenizer = Tokenizer(settings["tokenizer"], settings["lowercase"], version=1)
        held_out = record.with_name(CHECK_FILE)
        if held_out.exists():
            lines = held_out.read_text("utf-8").split("\n")
            texts = (tokenizer.detokenize(tokenizer.tokenize(line)) for line in lines)
            write_text(held_out, "\n".join(texts))
        write_json(record.with_name(TOKENIZER_ENTRY), vars(tokenizer))
