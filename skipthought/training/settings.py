"""The settings of a new or resumed run, and what may change between the two."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Container, Iterator, Mapping, Union

from skipthought.base.console import log
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike
from skipthought.config.parsing import (
    Settings,
    flatten,
    mapping_settings,
    read_layers,
    read_settings,
)
from skipthought.config.resolving import resolve, settings_of, with_overrides
from skipthought.config.schema import CORPORA, FILE_KEYS, KEYS, OBJECT_PREFIX, Config
from skipthought.documents.files import GIVEN_TEXTS
from skipthought.documents.given import are_texts, save_texts
from skipthought.model.storage.run import Run
from skipthought.network.channels import VOCABULARY
from skipthought.teachers.external import is_encoder, name_of
from skipthought.teachers.reading import given_teacher
from skipthought.training.starting import (
    earlier_model,
    inherited_settings,
    network_settings,
    teacher_settings,
)

ConfigSource = Union[PathLike, Mapping[str, Any], None]

MAY_CHANGE = {
    *(key for key in KEYS if key.startswith(CORPORA)),  # compared by their files' content instead
    "embedding.init",  # likewise
    "data.queries",
    "data.classes",
    "data.label_separator",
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
    "train.precision",
    "train.checkpoint_every",
    "train.keep_checkpoints",
    "train.decay_steps",
    "train.log_every",
}
# Of a classifier that has no checkpoint, any other setting may change.
_OF_THE_PILE = {"data.text_field", "train.start_from"}
# These are worked out at the first start. Left unset, they keep the run's saved values.
_WORKED_OUT = ("embedding.size", "train.decay_steps")


@contextmanager
def locked_with_config(
    source: ConfigSource, overrides: Mapping[str, Any], run: Run, labels: Any = None
) -> Iterator[Config]:
    """Locks the run, and yields its settings."""
    mapping = flatten(source) if isinstance(source, Mapping) else {}
    given = {**mapping, **flatten(overrides)}
    texts = {key: given[key] for key in CORPORA if are_texts(given.get(key))}
    if labels is not None:
        if "data.corpus" not in texts or "data.label_field" in given:
            raise UserError(
                "labels goes with the texts themselves as data.corpus. For files, name the labels' "
                "column with data.label_field instead."
            )
        given["data.label_field"] = "label"
    given.update(dict.fromkeys(texts, "-"))  # they get their file once the folder is locked
    teacher = given.get("teacher.model")
    if is_encoder(teacher):
        given["teacher.model"] = OBJECT_PREFIX + name_of(teacher)
    config = _resolve_config(run, source, mapping_settings(given))
    with given_teacher(teacher, config) as config, run.locked():
        try:
            for key, value in texts.items():
                of_texts = labels if key == "data.corpus" else None
                file = save_texts(value, of_texts, config.data.reading, run.texts)
                config = with_overrides(config, {key: [str(file.absolute())]})
            yield config
        finally:
            kept = run.config.read_text("utf-8") if run.config.exists() else ""
            for file in run.texts.glob(f"{GIVEN_TEXTS}*"):
                if file.name not in kept:  # it was refused, or has been replaced
                    file.unlink()


def saved_config(run: Run) -> Config:
    return resolve(read_settings(run.config), {}, {}, {})


def has_started(run: Run) -> bool:
    """Whether the run holds something trained, which another corpus or shape would destroy."""
    if not run.exists() or not run.config.exists():
        return False
    if run.progress().step or run.pile.exists():  # a classifier's earlier model is kept
        return bool(run.progress().step)
    if (run.model / VOCABULARY).exists() and not any(run.checkpoints.glob("*")):
        raise UserError(
            f"{run.path} has a trained model but no checkpoints, so it cannot resume, and starting "
            "again would replace that model. Choose another --run-dir. To go on there from this "
            f"model, add --set train.start_from={run.path}."
        )
    return run.model.exists() and not saved_config(run).trains_network


def _resolve_config(run: Run, source: ConfigSource, overrides: Settings) -> Config:
    """Finds the layers of settings, which `resolve` then joins."""
    recipe: Settings = {}
    file: Settings = {}
    if source is None and not run.exists() and not overrides:
        raise UserError(
            f"There is no run in {run.path} to resume, and data.corpus is not set. Name your text "
            "in a config, or with --set data.corpus=PATH."
        )
    if source is None:
        file = read_settings(run.config) if run.exists() and run.config.exists() else {}
    elif not isinstance(source, Mapping):
        recipe, file = read_layers(source)
    if has_started(run) or (run.pile.exists() and run.config.exists()):
        return _resolve_resumed_config(run, recipe, file, overrides)
    named = {**file, **overrides}
    start = named.get("train.start_from")
    if not isinstance(start, str):
        return resolve({}, recipe, file, overrides)
    earlier = earlier_model(start)
    inherited = inherited_settings(earlier, start)
    if "teacher.model" not in named:
        inherited.update(teacher_settings(earlier, start))
    # A recipe's sizes and its teacher are for a new model.
    of_teacher = inherited.keys() & {"teacher.model", "teacher.keep"}
    fixed = {*network_settings(earlier), "embedding.size", *of_teacher}
    return resolve(inherited, _without(recipe, fixed), file, overrides)


def _resolve_resumed_config(
    run: Run, recipe: Settings, file: Settings, overrides: Settings
) -> Config:
    """A recipe only starts a run. But what it says of the model must agree with the run."""
    saved = settings_of(saved_config(run))
    fixed = {*MAY_CHANGE, "teacher.model", "teacher.keep"}
    if saved["data.label_field"]:
        # The recipe `classify` once had other values for the last two.
        fixed.update(["data.label_field", "model.word_share", "objective.decoders"])
    if saved["train.start_from"]:
        fixed.update(key for key in saved if key.startswith(("model.", "embedding.size")))
    unset = {key for key in _WORKED_OUT if {**file, **overrides}.get(key) is None}
    config = resolve(
        saved, _without(recipe, fixed), _without(file, unset), _without(overrides, unset)
    )
    changes = {key: value for key, value in settings_of(config).items() if value != saved.get(key)}
    may_change = MAY_CHANGE if has_started(run) else changes.keys() - _OF_THE_PILE
    refused = [
        f"{key} is {saved.get(key)} there and {value} here"
        for key, value in _without(changes, may_change).items()
    ]
    if refused:
        raise cannot_resume(run, "; ".join(refused))
    for key, value in _without(changes, FILE_KEYS).items():
        log.info(f"{key} changes from {saved[key]} to {value}")
    return config


def _without(settings: Settings, keys: Container[str]) -> Settings:
    return {key: value for key, value in settings.items() if key not in keys}


def cannot_resume(run: Run, difference: str) -> UserError:
    return UserError(
        f"Cannot resume {run.path}: {difference}. Undo the change, or choose another --run-dir. "
        f"To go on there from this run's model, add --set train.start_from={run.path}."
    )
