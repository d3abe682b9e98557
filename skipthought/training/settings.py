"""The settings of a new or resumed run, and what may change between the two."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Iterable, Iterator, Mapping, Union

from skipthought.config.parsing import (
    Settings,
    build_config,
    config_file,
    flatten,
    is_recipe,
    mapping_settings,
    read_settings,
)
from skipthought.config.schema import CORPORA, KEYS, Config
from skipthought.corpus.given_texts import are_texts, save_texts
from skipthought.corpus.sources import GIVEN_TEXTS
from skipthought.files.reading import PathLike
from skipthought.modeling.channels.thought import VOCABULARY
from skipthought.storage.run import Run
from skipthought.system.errors import UserError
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
# These are worked out at the first start. Left unset, they keep the run's own values.
_WORKED_OUT = ("embedding.size", "train.decay_steps")


@contextmanager
def locked_with_config(
    source: ConfigSource,
    overrides: Mapping[str, Any],
    run: Run,
    labels: Iterable[Any] | None = None,
) -> Iterator[Config]:
    """Locks the run, and yields the config, or else the run's own, with the overrides on top."""
    given = [flatten(source) if isinstance(source, Mapping) else {}, flatten(overrides)]
    corpora = {key: each[key] for each in given for key in CORPORA if key in each}
    texts = {key: value for key, value in corpora.items() if are_texts(value)}
    if labels is not None:
        if "data.corpus" not in texts or any("data.label_field" in each for each in given):
            raise UserError(
                "labels goes with the texts themselves as data.corpus. For files, name the labels' "
                "column with data.label_field instead."
            )
        given.append({"data.label_field": "label"})
    if source is None:
        settings = read_settings(run.config) if run.exists() and run.config.exists() else {}
    else:
        settings = {} if isinstance(source, Mapping) else read_settings(config_file(source))
    for each in given:
        # Texts get their file once the folder is locked.
        settings.update(mapping_settings({**each, **dict.fromkeys(texts.keys() & each, "-")}))
    start, from_recipe = settings.get("train.start_from"), set()
    if is_recipe(source):
        from_recipe = settings.keys() - {key for each in given for key in each}
    if isinstance(start, str) and not has_started(run):
        earlier = earlier_model(start)
        named = settings.keys() - from_recipe
        inherited = inherited_settings(earlier, start)
        settings = {**inherited, **settings}
        if "teacher.model" not in named:
            teacher = teacher_settings(earlier, start)
            settings = {**teacher, **settings}
            if teacher and "teacher.model" in from_recipe:  # its own teacher, in the recipe's way
                settings["teacher.model"] = teacher["teacher.model"]
                if "teacher.keep" not in named | from_recipe:
                    settings["teacher.keep"] = False
        # A recipe's sizes are for a new model.
        shape = {**network_settings(earlier), "embedding.size": inherited["embedding.size"]}
        settings.update({key: shape[key] for key in from_recipe & shape.keys()})
    config = _resolved(settings, run, from_recipe)
    with run.locked():
        try:
            for key, value in texts.items():
                file = save_texts(
                    value, labels if key == "data.corpus" else None, run.texts, key
                ).absolute()
                setattr(config.data, key.partition(".")[2], [str(file)])
            yield config
        finally:
            kept = run.config.read_text("utf-8") if run.config.exists() else ""
            for file in run.texts.glob(f"{GIVEN_TEXTS}*"):
                if file.name not in kept:  # it was refused, or has been replaced
                    file.unlink()


def has_started(run: Run) -> bool:
    """Whether the run holds something trained, which another corpus or shape would destroy."""
    if not run.exists() or not run.config.exists():
        return False
    if run.progress().step:
        return True
    if (run.model / VOCABULARY).exists() and not any(run.checkpoints.glob("*")):
        raise UserError(
            f"{run.path} has a trained model but no checkpoints, so it cannot resume, and starting "
            "again would replace that model. Choose another --run-dir. To go on there from this "
            f"model, add --set train.start_from={run.path}."
        )
    return run.model.exists() and not build_config(read_settings(run.config)).trains_network


def _resolved(settings: Settings, run: Run, from_recipe: set[str]) -> Config:
    if not has_started(run):
        return build_config(settings)

    saved = flatten(build_config(read_settings(run.config)).model_dump())
    # A recipe only starts a run. What it says of the model must still agree with the run.
    outdone = {key for key in from_recipe if key in MAY_CHANGE or key == "teacher.model"}
    if saved["train.start_from"]:
        outdone |= {key for key in from_recipe if key.startswith(("model.", "embedding.size"))}
    outdone |= {key for key in _WORKED_OUT if settings.get(key) is None}
    config = build_config({**saved, **{key: settings[key] for key in settings.keys() - outdone}})
    changes = [
        f"{key} is {saved[key]} there and {value} here"
        for key, value in flatten(config.model_dump()).items()
        if key not in MAY_CHANGE and value != saved[key]
    ]
    if changes:
        raise cannot_resume(run, "; ".join(changes))
    return config


def cannot_resume(run: Run, difference: str) -> UserError:
    return UserError(
        f"Cannot resume {run.path}: {difference}. Undo the change, or choose another --run-dir. "
        f"To go on there from this run's model, add --set train.start_from={run.path}."
    )
