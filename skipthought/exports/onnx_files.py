"""An ONNX file, and the files that go beside it."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from skipthought.exports.checking import check_vectors
from skipthought.files.writing import atomic_files, write_json
from skipthought.model import Model, bundles_of
from skipthought.system.console import log
from skipthought.system.errors import UserError
from skipthought.text.shared_ids import SharedIds


def export_onnx(model: Model, path: Path) -> None:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise UserError(
            "ONNX export needs onnx and onnxruntime. Install the extra skipthought[onnx]."
        )
    if path.suffix.lower() != ".onnx" or path.is_dir():
        raise UserError(f"An ONNX model is a file whose name ends in .onnx, and {path} is not.")
    from skipthought.exports.onnx_graph import write_onnx

    members = bundles_of(model)
    shared = SharedIds([member.lexicon for member in members])
    vocabulary, rules = (f"{path.stem}.{name}" for name in ("vocab.txt", "tokenizer.json"))
    with atomic_files(path) as folder:
        write_onnx(members, shared, folder / path.name)
        shared.vocabulary.save(folder / vocabulary)
        write_json(folder / rules, shared.rules())
        check_vectors(model, lambda texts: _run(folder / path.name, shared.ids(texts)))
        beside = sorted(file.name for file in folder.iterdir() if file.name != path.name)
    log.info(f"Beside it: {', '.join(beside)}")


def _run(file: Path, sentences: list[list[int]]) -> np.ndarray:
    from onnxruntime import InferenceSession

    lengths = np.array(list(map(len, sentences)), np.int64)
    ids = np.zeros((len(sentences), lengths.max()), np.int64)
    for row, sentence in zip(ids, sentences):
        row[: len(sentence)] = sentence
    session = InferenceSession(str(file), providers=["CPUExecutionProvider"])
    return session.run(["vectors"], {"ids": ids, "lengths": lengths})[0]
