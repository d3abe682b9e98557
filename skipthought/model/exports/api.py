"""`export`, `expand` and `combine`: each writes a new model from existing ones."""

from __future__ import annotations

import filecmp
import os
from contextlib import suppress
from pathlib import Path
from typing import Callable, Iterable, Sequence

import numpy as np

from skipthought.base.console import log, showing_log
from skipthought.base.errors import ExportError, UserError, check_choice, require_extra
from skipthought.base.hub import is_on_hub
from skipthought.base.reading import PathLike, read_json
from skipthought.base.writing import (
    atomic_files,
    atomic_folder,
    check_replaceable,
    names_in,
    write_json,
    write_lines,
)
from skipthought.evaluation.recording import with_latest_scores
from skipthought.model.api import Model, as_runtime, load
from skipthought.model.runtime import Classifying, Runtime, classifier_of
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.loading import bundle_folder
from skipthought.model.storage.outputs import check_output
from skipthought.model.storage.saving import check_bundle_target, save_bundles, stored_run_ids
from skipthought.network.tensorflow import require_tensorflow
from skipthought.text.vocab import UNKNOWN_MARK
from skipthought.training.expansion import expand_vocabulary

EXPORT_FORMATS = ("bundle", "saved-model", "onnx")
_RULES = "tokenizer.json"
_LABELS = "labels.txt"
_VOCABULARY = "vocab.txt"
TOLERANCE = 1e-4
_LENGTHS = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55)


@showing_log()
def export(model: Model | PathLike, output: PathLike, *, format: str | None = None) -> None:
    """Writes a "bundle", "onnx" or "saved-model". By default, the suffix of `output` chooses."""
    format = format or ("onnx" if Path(output).suffix.lower() == ".onnx" else "bundle")
    check_choice("format", format, EXPORT_FORMATS)
    runtime = as_runtime(model, "cpu")
    target = _checked_target(output, [model])
    if format != "bundle" and any(member.manifest.teacher for member in runtime.bundles):
        raise UserError(
            f"This model keeps its teacher, which the format {format} cannot carry. Export a "
            "bundle, or train with the recipe `distilled`, whose model needs no teacher."
        )
    if format == "onnx":
        _export_onnx(runtime, target)
    elif format == "saved-model":
        _export_saved_model(runtime, target)
    else:
        _check_same_run(runtime.bundles, target)
        save_bundles(with_latest_scores(runtime), target)


@showing_log()
def expand(model: Model | PathLike, vectors: PathLike, output: PathLike) -> Model:
    """Writes and returns a model that knows every word of `vectors`: a file, or `gensim:NAME`."""
    members = as_runtime(model, "cpu").bundles
    target = _checked_target(output, [model])
    _check_same_run(members, target)
    source = os.path.expanduser(vectors)
    save_bundles([expand_vocabulary(member, source, "--vectors") for member in members], target)
    return load(target)


def combine(models: Iterable[Model | PathLike], output: PathLike) -> Model:
    """Writes and returns a model that joins the given models' vectors, with equal weights."""
    models = [models] if isinstance(models, (str, os.PathLike, Model)) else list(models)
    if len(models) < 2:
        raise UserError("Give at least two models to combine.")
    members = [member for model in models for member in as_runtime(model, "cpu").bundles]
    target = _checked_target(output, models)
    _check_same_run(members, target)
    save_bundles(members, target)
    return load(output)


def _export_saved_model(runtime: Runtime, path: Path) -> None:
    require_tensorflow("A SavedModel")
    shared = runtime.shared_ids
    classifier = classifier_of(runtime)
    names = {"saved_model.pb", "variables", _RULES}
    if (path / _LABELS).exists():
        names.add(_LABELS)
    check_replaceable(path, names, "an earlier SavedModel export")
    from skipthought.model.exports.saved_model_graph import run_saved_model, write_saved_model
    from skipthought.network.tensorflow.compat import failing_as

    with failing_as(ExportError, path), atomic_folder(path) as folder:
        signatures = write_saved_model(runtime, classifier, folder)
        write_json(folder / _RULES, shared.rules())
        if classifier:
            write_lines(folder / _LABELS, classifier.labels)
        _check_vectors(
            runtime,
            classifier,
            lambda texts: run_saved_model(folder, list(map(" ".join, shared.tokens(texts)))),
        )
    log.info(f"Signatures: {', '.join(signatures)}")


def _checked_target(output: PathLike, models: Sequence[Model | PathLike]) -> Path:
    target = Path(output).expanduser()
    paths = (model for model in models if not isinstance(model, Model) and not is_on_hub(model))
    check_output(target, map(bundle_folder, paths))
    return target


def _check_same_run(members: Sequence[Bundle], target: Path) -> None:
    """A bundle may be all that is left of its model, so only a later one of its run replaces it."""
    check_bundle_target(target)
    is_taken = target.exists() and names_in(target)
    if is_taken and stored_run_ids(target) != [member.run_id() for member in members]:
        raise UserError(
            f"{target} holds another model, and not an earlier export of this one's run. Delete "
            "it first, or choose another output."
        )


def _export_onnx(runtime: Runtime, path: Path) -> None:
    require_extra("ONNX export", "onnx")
    if path.suffix.lower() != ".onnx" or path.is_dir():
        raise UserError(f"An ONNX model is a file whose name ends in .onnx, and {path} is not.")
    from skipthought.model.exports.onnx_graph import write_onnx

    shared = runtime.shared_ids
    classifier = classifier_of(runtime)
    earlier = _companions_of(path)
    with atomic_files(path, stale=earlier) as folder:
        write_onnx(runtime, classifier, folder / path.name)
        write_lines(folder / f"{path.stem}.{_VOCABULARY}", shared.vocabulary.tokens)
        write_json(folder / f"{path.stem}.{_RULES}", shared.rules())
        if classifier:
            write_lines(folder / f"{path.stem}.{_LABELS}", classifier.labels)
        _check_vectors(
            runtime, classifier, lambda texts: _run_onnx(folder / path.name, shared.ids(texts))
        )
        beside = sorted(file.name for file in folder.iterdir() if file.name != path.name)
        for file in map(path.with_name, beside):
            is_another = file.is_file() and not filecmp.cmp(file, folder / file.name, shallow=False)
            if is_another and file not in earlier:
                raise UserError(
                    f"{file} is not of an earlier export, and this one would replace it. Move it, "
                    "or choose another output."
                )
    log.info(f"Beside it: {', '.join(beside)}")


def _companions_of(path: Path) -> list[Path]:
    """The files that an earlier export put beside it. Any others are the user's own."""
    import onnx
    from google.protobuf.message import DecodeError

    names = [f"{path.stem}.{_RULES}", f"{path.stem}.{_VOCABULARY}", f"{path.name}.data"]
    try:
        if "first_word_id" not in read_json(path.with_name(names[0])):
            return []
    except (OSError, ValueError, TypeError):
        return []
    with suppress(OSError, DecodeError):
        outputs = onnx.load(str(path), load_external_data=False).graph.output
        if any(output.name == "probabilities" for output in outputs):
            names.append(f"{path.stem}.{_LABELS}")
    return [file for file in map(path.with_name, names) if file.is_file()]


def _run_onnx(file: Path, sentences: list[list[int]]) -> list[np.ndarray]:
    from onnxruntime import InferenceSession

    lengths = np.array(list(map(len, sentences)), np.int64)
    ids = np.zeros((len(sentences), lengths.max()), np.int64)
    for row, sentence in zip(ids, sentences):
        row[: len(sentence)] = sentence
    session = InferenceSession(str(file), providers=["CPUExecutionProvider"])
    return session.run(None, {"ids": ids, "lengths": lengths})[:2]


def _check_vectors(
    runtime: Runtime, classifier: Classifying | None, run: Callable[[list[str]], list[np.ndarray]]
) -> None:
    """`run` gives the export's vectors and, for a classifier, its probabilities.

    A bundle holds no text, so the sentences are random words of each member's vocabulary.
    """
    random = np.random.RandomState(0)
    texts = [UNKNOWN_MARK]
    for lexicon in (member.lexicon for member in runtime.bundles):
        terms = [term for term in lexicon.terms.known if term.isalnum()] if lexicon.terms else []
        for words in filter(None, (lexicon.vocabulary.words, terms)):
            for length in _LENGTHS:
                # Common words, with repeats; then any, which reaches the expanded ones.
                for choices in (min(len(words), 100), len(words)):
                    drawn = random.randint(choices, size=length)
                    texts.append(" ".join(words[index] for index in drawn))
            texts.append(f"{words[0]} {UNKNOWN_MARK} {words[-1]} unseenWord_{words[0]}")
    texts.append("\n\n".join(texts[:12]))  # a document of many sentences
    expected = [runtime.encode(texts)]
    source = "encode"
    if classifier:
        expected.append(classifier.probabilities(texts))
        source = "encode and classify"
    difference = np.abs(np.hstack(run(texts)) - np.hstack(expected)).max()
    if not difference <= TOLERANCE:
        raise ExportError(
            f"The export differs from {source} by {difference:.1e}, which is over "
            f"{TOLERANCE:.0e}. Nothing was written. A bundle needs no conversion."
        )
    log.info(f"Checked on {len(texts)} texts: within {difference:.1e} of {source}")
