"""The parts of a run's `prepared/` folder, each kept with the inputs that it was made from."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict, Iterable

from skipthought.base.console import log
from skipthought.base.reading import read_json
from skipthought.base.writing import atomic_folder, remove, remove_partials, write_json
from skipthought.model.storage.run import Run
from skipthought.model.storage.run_migrations import MADE_FROM

Inputs = Dict[str, Any]

EMBEDDING_PART = "embedding"
WORD_CHANNEL_PART = "word-channel"


class Cache:
    def __init__(self, run: Run) -> None:
        self._run = run
        remove_partials(run.prepared)

    def part(self, name: str, inputs: Inputs, build: Callable[[Path], None]) -> Path:
        """Keeps the part, or borrows it from a run beside this one, or builds it whole."""
        part = self._run.prepared / name
        lender = self.holder(name, inputs)
        if lender is self._run:
            return part
        with atomic_folder(part) as folder:
            if not lender:
                build(folder)
                write_json(folder / MADE_FROM, inputs)
                return part
            log.info(f"Reusing the {name} prepared in {lender.path}")
            for file in (lender.prepared / name).iterdir():
                try:
                    os.link(file, folder / file.name)
                except OSError:  # not every file system has hard links
                    shutil.copyfile(file, folder / file.name)
        return part

    def unfinished_part(self, name: str, inputs: Inputs) -> Path:
        """A folder for work that should outlive a kill."""
        write_json(self._run.prepared / name / MADE_FROM, inputs)
        return self._run.prepared / name

    def holder(self, name: str, inputs: Inputs) -> Run | None:
        """This run or one beside it, if it made that part from the same inputs."""
        runs = [self._run]
        with suppress(OSError):
            runs += map(Run, sorted(self._run.path.absolute().parent.iterdir()))
        for run in runs:
            made_from = _made_from(run.prepared / name)
            if made_from and _agree(made_from, inputs, {*made_from, *inputs}):
                return run
        return None

    def inputs_of(self, name: str) -> Inputs:
        return _made_from(self._run.prepared / name)

    def keep_only(self, inputs: Inputs) -> None:
        """Removes the parts that differ in any of these inputs."""
        for part in self._run.prepared.iterdir():
            if not _agree(_made_from(part), inputs, inputs):
                remove(part)


def _agree(first: Inputs, second: Inputs, keys: Iterable[str]) -> bool:
    """An input that is missing is the same as one that is None."""
    return all(first.get(key) == second.get(key) for key in keys)


def _made_from(part: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(read_json(part / MADE_FROM))
    return {}
