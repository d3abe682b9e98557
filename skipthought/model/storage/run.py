"""A run folder: its settings, lock, checkpoints and metrics."""

from __future__ import annotations

import errno
import json
import os
import re
import shutil
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np

from skipthought.base.console import log
from skipthought.base.errors import UserError, check_version
from skipthought.base.reading import read_json
from skipthought.base.writing import (
    atomic_file,
    atomic_folder,
    flush_to_disk,
    folder_made,
    remove,
    remove_partials,
    write_json,
    write_text,
)
from skipthought.documents.files import RUN_LOCK, RUN_MARKER
from skipthought.model.storage.manifest import MANIFEST
from skipthought.model.storage.run_migrations import RUN_FORMAT, migrate_run

LATEST_METHOD = 2  # the version of how a network is trained
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EINVAL)
_CHECKPOINT_FILE = re.compile(r"(?:model\.ckpt|step)-(\d+)")  # TensorFlow's files, or their bundle


@dataclass
class Progress:
    """What is saved with a checkpoint, beside TensorFlow's variables."""

    step: int = 0
    seconds: float = 0.0
    best_step: int = 0
    best_loss: float | None = None
    # Patience looks only at scheduled evaluations, so stopping a run never changes its course.
    loss_to_beat: float | None = None
    evaluations_without_gain: int = 0
    method: int = LATEST_METHOD

    def count_evaluation(self, loss: float) -> None:
        if self.loss_to_beat is None or loss < self.loss_to_beat:
            self.loss_to_beat = loss
            self.evaluations_without_gain = 0
        else:
            self.evaluations_without_gain += 1


class Run:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.jsonl"
        self.prepared = path / "prepared"
        self.checkpoints = path / "checkpoints"
        self.model = path / "model"
        self.evaluation = path / "evaluation"
        self.texts = path / "texts"  # a corpus that was given in Python
        self.out_of_fold = path / "out-of-fold.npz"
        self.labelled = self.prepared / "labels"
        self.pile = path / "pile"  # every text and label that a classifier was given
        self.earlier = path / "earlier"  # the whole run, as it was before those last changed
        self._marker = path / RUN_MARKER
        self._latest = self.checkpoints / "checkpoint"

    @property
    def parts(self) -> tuple[Path, ...]:
        """What only training may write."""
        files = (self._marker, self.config, self.metrics, self.out_of_fold)
        folders = (self.prepared, self.texts, self.pile, self.checkpoints, self.model, self.earlier)
        return (*files, *folders)

    def exists(self) -> bool:
        return self._format() is not None

    def _format(self) -> int | None:
        if not self._marker.is_file():
            return None
        version = _read_json(self._marker).get("format_version")
        if isinstance(version, int):
            check_version(self.path, version, RUN_FORMAT)
        return version if version in range(1, RUN_FORMAT + 1) else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes or migrates the folder. A new run that fails before it has a config is removed."""
        from filelock import FileLock, Timeout

        with folder_made(self.path):
            lock = FileLock(str(self.path / RUN_LOCK))
            if not self.exists():
                self._refuse_others_files()
            try:
                lock.acquire(timeout=0)
            except Timeout:
                raise UserError(
                    f"Another process is training in {self.path}. It may be the page of `label`, "
                    "which learns after each label. Wait for it, or choose another --run-dir."
                ) from None
            except (NotImplementedError, OSError) as error:
                if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                    raise
                log.warning(f"{self.path} cannot be locked. Run only one training in it at a time.")
            try:
                remove_partials(self.path)
                if self._format() != RUN_FORMAT:
                    migrate_run(self.path, self._format() or RUN_FORMAT)
                    write_json(self._marker, {"format_version": RUN_FORMAT})
                yield
            finally:
                if not self.config.exists() and not self.checkpoints.exists():
                    files = (self._marker, Path(lock.lock_file))
                    for made in (self.prepared, self.texts, self.pile, *files):
                        with suppress(OSError):
                            remove(made)
                lock.release()

    def _refuse_others_files(self) -> None:
        others = sorted(item.name for item in self.path.iterdir() if not item.name.startswith("."))
        if others:
            raise UserError(
                f"{self.path} is not a run folder, and already holds {others[0]}. "
                "Choose a new or empty folder for --run-dir."
            )

    def checkpoint(self, step: int) -> Path:
        return self.checkpoints / f"model.ckpt-{step}"

    def model_at(self, step: int) -> Path:
        """The bundle of a checkpoint."""
        return self.checkpoints / f"step-{step}"

    def progress(self) -> Progress:
        """As of the last whole checkpoint."""
        if not self._latest.exists():
            return Progress()
        try:
            step = int(_CHECKPOINT_FILE.findall(self._latest.read_text("utf-8"))[0])
            return Progress(**_read_json(Path(f"{self.checkpoint(step)}.json")))
        except (IndexError, TypeError):
            raise UserError(f"The checkpoint in {self.checkpoints} is damaged.") from None

    def commit_checkpoint(self, progress: Progress, keep: int) -> None:
        """Make a checkpoint the one to resume from. Until this, a kill goes back to the last.

        Only the latest `keep` stay.
        """
        checkpoint = self.checkpoint(progress.step)
        for file in self.checkpoints.glob(f"{checkpoint.name}.*"):
            flush_to_disk(file)
        write_json(Path(f"{checkpoint}.json"), asdict(progress))
        # TensorFlow's own index of checkpoints, with a relative path so that the run can move.
        write_text(self._latest, f'model_checkpoint_path: "{checkpoint.name}"\n')
        names = " ".join(file.name for file in self.checkpoints.glob("*.json"))
        oldest = min(sorted(map(int, _CHECKPOINT_FILE.findall(names)))[-keep:])
        self._remove_checkpoints(lambda step: step < oldest)

    def discard_after(self, step: int) -> None:
        """Forget what a killed run did after its last whole checkpoint."""
        self.checkpoints.mkdir(exist_ok=True)
        remove_partials(self.checkpoints)
        self._remove_checkpoints(lambda other: other > step)
        kept = [row for row in self.read_metrics() if row["step"] <= step]
        write_text(self.metrics, "".join(f"{json.dumps(row)}\n" for row in kept))

    def discard_training(self) -> None:
        """The model stays until a new one replaces it, and `earlier` keeps the run as it is now."""
        if self.model.exists() and not self.has_earlier_model():
            with atomic_folder(self.earlier) as folder:
                for part in filter(Path.exists, set(self.parts) - {self.earlier}):
                    if part.is_dir():
                        shutil.copytree(part, folder / part.name, copy_function=_link_or_copy)
                    else:
                        shutil.copyfile(part, folder / part.name)
        for path in (self._latest, self.out_of_fold, self.metrics, self.checkpoints):
            remove(path)

    def has_earlier_model(self) -> bool:
        """Whether its model is still the one from before the labels changed."""
        try:
            kept = Run(self.earlier).model
            return (kept / MANIFEST).read_bytes() == (self.model / MANIFEST).read_bytes()
        except FileNotFoundError:
            return False

    def of_its_model(self) -> Run:
        """The run with the labelled rows, logits and metrics that its model was made from."""
        run = Run(self.path)
        if self.has_earlier_model():
            kept = Run(self.earlier)
            run.labelled = kept.labelled
            run.out_of_fold = kept.out_of_fold
            run.metrics = kept.metrics
        return run

    def _remove_checkpoints(self, unwanted: Callable[[int], bool]) -> None:
        for file in self.checkpoints.iterdir():
            match = _CHECKPOINT_FILE.match(file.name)
            if match and unwanted(int(match.group(1))):
                remove(file)

    def add_metrics(self, row: dict[str, Any]) -> None:
        with open(self.metrics, "a", encoding="utf-8") as stream:
            stream.write(f"{json.dumps(row)}\n")

    def read_metrics(self) -> list[dict[str, Any]]:
        rows = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.exists() else ():
            with suppress(ValueError):  # a kill can cut the last line
                rows.append(json.loads(line))
        return rows

    def out_of_fold_logits(self) -> dict[str, np.ndarray]:
        """[scored rows, labels] for each part of a classifier, by fits that never saw the row."""
        if not self.out_of_fold.exists():
            return {}
        with np.load(self.out_of_fold) as arrays:
            return dict(arrays)

    def add_out_of_fold_logits(self, logits: dict[str, np.ndarray]) -> None:
        joined: dict[str, Any] = {**self.out_of_fold_logits(), **logits}
        with atomic_file(self.out_of_fold) as stream:
            np.savez(stream, **joined)


def _link_or_copy(file: str, copy: str) -> None:
    """A .jsonl file may grow. Any other is only ever replaced, so a link to it is a copy."""
    if not file.endswith(".jsonl"):
        with suppress(OSError):  # not every file system has hard links
            return os.link(file, copy)
    shutil.copyfile(file, copy)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(read_json(path))
    except (OSError, ValueError, TypeError):
        raise UserError(f"{path} is missing or damaged.") from None
