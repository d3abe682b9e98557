"""`export`, `expand` and `combine`: each writes a new bundle from existing models."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterable, Sequence

from skipthought.bundle import check_bundle_target, save_bundles
from skipthought.errors import UserError
from skipthought.expansion import expanded
from skipthought.model import Model, as_model, bundle_folder, load
from skipthought.reading import PathLike


def export(model: Model | PathLike, output: PathLike, *, format: str = "bundle") -> None:
    """Write a model, given loaded or by its folder, to `output`."""
    if format != "bundle":
        raise UserError(f"format cannot be {format!r}. Choose bundle.")
    save_bundles(as_model(model)._members, _target(output, [model]))


def expand(model: Model | PathLike, vectors: PathLike, output: PathLike) -> Model:
    """Teach the encoder every word in a file of word vectors, or in `gensim:NAME`."""
    members, target = as_model(model)._members, _target(output, [model])
    source = os.path.expanduser(vectors)
    save_bundles([expanded(member, source, "--vectors") for member in members], target)
    return load(target)


def combine(models: Iterable[Model | PathLike], output: PathLike) -> Model:
    """One model whose vector joins the given models' vectors, each with the same weight."""
    models = [models] if isinstance(models, (str, os.PathLike, Model)) else list(models)
    if len(models) < 2:
        raise UserError("Give at least two models to combine.")
    members = [member for model in models for member in as_model(model)._members]
    save_bundles(members, _target(output, models))
    return load(output)


def _target(output: PathLike, models: Sequence[Model | PathLike]) -> Path:
    target = Path(output).expanduser()
    for model in models:
        inside = (target.resolve(), *target.resolve().parents)
        if not isinstance(model, Model) and bundle_folder(model).resolve() in inside:
            raise UserError(f"{output} is the model itself, or inside it. Choose another output.")
    check_bundle_target(target)
    return target
