"""`export`: a model to ship."""

from __future__ import annotations

from pathlib import Path

from skipthought.errors import UserError
from skipthought.model import Model, bundle_folder, load
from skipthought.reading import PathLike


def export(model: Model | PathLike, output: PathLike, *, format: str = "bundle") -> None:
    """Write a model, given loaded or by its folder, to `output`."""
    if format != "bundle":
        raise UserError(f"format cannot be {format!r}. Choose bundle.")
    target = Path(output).expanduser()
    if not isinstance(model, Model):
        if bundle_folder(model).resolve() in (target.resolve(), *target.resolve().parents):
            raise UserError(f"{output} is the model itself, or inside it. Choose another output.")
        model = load(model)
    model._bundle.save(target)
