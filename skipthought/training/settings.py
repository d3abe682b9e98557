"""The settings of a new or resumed run, and what may change between the two."""

from __future__ import annotations

from typing import Any, Mapping, Union

from skipthought.config.parsing import (
    Settings,
    build_config,
    flatten,
    mapping_settings,
    read_settings,
)
from skipthought.config.recipes import config_file
from skipthought.config.schema import CORPORA, KEYS, Config
from skipthought.files.reading import PathLike
from skipthought.storage.run import Run
from skipthought.system.errors import UserError
from skipthought.training.objectives import active_objectives

ConfigSource = Union[PathLike, Mapping[str, Any], None]

MAY_CHANGE = {
    *(key for key in KEYS if key.startswith(CORPORA)),  # compared by their files' content instead
    "embedding.init",  # likewise
    "embedding.expand",
    "train.max_steps",
    "train.max_epochs",
    "train.max_minutes",
    "train.patience",
    "train.learning_rate",
    "train.clip_norm",
    "train.dropout",
    "train.scheduled_sampling",
    "train.softmax",
    "train.sampled_words",
    "train.kernel",
    "train.checkpoint_every",
    "train.log_every",
}
# Left unset, these are worked out at the first start and then kept.
_WORKED_OUT = ("embedding.size", "train.decay_steps")


def resolve_config(source: ConfigSource, overrides: Mapping[str, Any], run: Run) -> Config:
    """The config, or without one the run's own, with the overrides on top."""
    if isinstance(source, Mapping):
        settings = mapping_settings(source)
    elif source is not None:
        settings = read_settings(config_file(source))
    else:
        settings = read_settings(run.config) if run.exists() and run.config.exists() else {}
    settings.update(mapping_settings(overrides))
    if not run.exists() or run.progress().step == 0:
        return _checked(settings)

    saved = flatten(build_config(read_settings(run.config)).model_dump())
    settings.update({key: saved[key] for key in _WORKED_OUT if settings.get(key) is None})
    config = _checked(settings)
    changes = [
        f"{key} is {saved[key]} there and {value} here"
        for key, value in flatten(config.model_dump()).items()
        if key not in MAY_CHANGE and value != saved[key]
    ]
    if changes:
        raise cannot_resume(run, "; ".join(changes))
    return config


def _checked(settings: Settings) -> Config:
    config = build_config(settings)
    active_objectives(config)  # each refuses the settings that do not suit it
    return config


def cannot_resume(run: Run, difference: str) -> UserError:
    return UserError(
        f"Cannot resume {run.path}: {difference}. Undo the change, or choose another --run-dir."
    )
