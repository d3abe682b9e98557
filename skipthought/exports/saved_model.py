"""A SavedModel's folder."""

from __future__ import annotations

from pathlib import Path

from skipthought.console import log
from skipthought.errors import ExportError
from skipthought.exports.checking import check_vectors
from skipthought.graph import require_tensorflow
from skipthought.inference.ids import SharedIds
from skipthought.model import Model
from skipthought.writing import atomic_folder, check_replaceable, write_json

_RULES = "tokenizer.json"


def export_saved_model(model: Model, path: Path) -> None:
    require_tensorflow("A SavedModel")
    shared = SharedIds(model._members)
    check_replaceable(path, {"saved_model.pb", "variables", _RULES}, "an earlier SavedModel export")
    from skipthought.graph import serving
    from skipthought.graph.compat import failing_as

    with failing_as(ExportError, path), atomic_folder(path) as folder:
        signatures = serving.write(model._members, folder)
        write_json(folder / _RULES, shared.rules())
        check_vectors(
            model, lambda texts: serving.encode(folder, list(map(" ".join, shared.tokens(texts))))
        )
    log.info(f"Signatures: {', '.join(signatures)}")
