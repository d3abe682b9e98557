"""A SavedModel's folder."""

from __future__ import annotations

from pathlib import Path

from skipthought.backends.tensorflow import require_tensorflow
from skipthought.exports.checking import check_vectors
from skipthought.files.writing import atomic_folder, check_replaceable, write_json
from skipthought.model import Model, bundles_of
from skipthought.system.console import log
from skipthought.system.errors import ExportError
from skipthought.text.shared_ids import SharedIds

_RULES = "tokenizer.json"


def export_saved_model(model: Model, path: Path) -> None:
    require_tensorflow("A SavedModel")
    members = bundles_of(model)
    shared = SharedIds([member.lexicon for member in members])
    check_replaceable(path, {"saved_model.pb", "variables", _RULES}, "an earlier SavedModel export")
    from skipthought.backends.tensorflow.compat import failing_as
    from skipthought.exports import saved_model_graph as graph

    with failing_as(ExportError, path), atomic_folder(path) as folder:
        signatures = graph.write(members, shared, folder)
        write_json(folder / _RULES, shared.rules())
        check_vectors(
            model, lambda texts: graph.encode(folder, list(map(" ".join, shared.tokens(texts))))
        )
    log.info(f"Signatures: {', '.join(signatures)}")
