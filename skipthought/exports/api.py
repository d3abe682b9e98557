"""`export`, `expand` and `combine`: each writes a new model from existing ones."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterable, Sequence

from skipthought.exports.onnx_files import export_onnx
from skipthought.exports.saved_model import export_saved_model
from skipthought.files.hub import is_on_hub
from skipthought.files.reading import PathLike
from skipthought.files.writing import is_inside
from skipthought.model import Model, as_model, bundles_of, load
from skipthought.storage.locating import bundle_folder
from skipthought.storage.run import check_not_a_runs_own
from skipthought.storage.saving import check_bundle_target, save_bundles
from skipthought.system.console import showing_log
from skipthought.system.errors import UserError
from skipthought.training.expansion import expanded

FORMATS = ("bundle", "saved-model", "onnx")


@showing_log()
def export(model: Model | PathLike, output: PathLike, *, format: str | None = None) -> None:
    """Writes a model to ship, in the format "bundle", "onnx" or "saved-model".

    Without `format`, it writes ONNX if `output` ends in .onnx, and otherwise a bundle.
    A SavedModel or an ONNX file appears only after it has given the vectors of `encode`.
    """
    format = format or ("onnx" if Path(output).suffix.lower() == ".onnx" else "bundle")
    if format not in FORMATS:
        raise UserError(f"format cannot be {format!r}. Choose one of {', '.join(FORMATS)}.")
    loaded, target = as_model(model, "cpu"), _target(output, [model])
    if format != "bundle" and any(member.teacher for member in bundles_of(loaded)):
        raise UserError(
            f"This model keeps its teacher, which the format {format} cannot carry. Export a "
            "bundle, or train with the recipe `distilled`, whose model needs no teacher."
        )
    if format == "onnx":
        export_onnx(loaded, target)
    elif format == "saved-model":
        export_saved_model(loaded, target)
    else:
        save_bundles(bundles_of(loaded), target)


@showing_log()
def expand(model: Model | PathLike, vectors: PathLike, output: PathLike) -> Model:
    """Writes and returns a model that knows every word of `vectors`: a file, or `gensim:NAME`."""
    members, target = bundles_of(as_model(model, "cpu")), _target(output, [model])
    check_bundle_target(target)  # before the slow part
    source = os.path.expanduser(vectors)
    save_bundles([expanded(member, source, "--vectors") for member in members], target)
    return load(target)


def combine(models: Iterable[Model | PathLike], output: PathLike) -> Model:
    """Writes and returns a model that joins the given models' vectors, with equal weights."""
    models = [models] if isinstance(models, (str, os.PathLike, Model)) else list(models)
    if len(models) < 2:
        raise UserError("Give at least two models to combine.")
    members = [member for model in models for member in bundles_of(as_model(model, "cpu"))]
    save_bundles(members, _target(output, models))
    return load(output)


def _target(output: PathLike, models: Sequence[Model | PathLike]) -> Path:
    target = Path(output).expanduser()
    for model in models:
        if isinstance(model, Model) or is_on_hub(model):
            continue
        folder = bundle_folder(model)
        if is_inside(target, folder) or is_inside(folder, target):
            raise UserError(f"{output} overlaps the model itself. Choose another output.")
    check_not_a_runs_own(target)
    return target
