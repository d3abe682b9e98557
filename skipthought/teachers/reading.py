"""Reads a pretrained encoder as a bundle. It reads only data, and runs none of a model's code."""

from __future__ import annotations

import json
import os
import re
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np
from safetensors import SafetensorError

from skipthought.base.console import log
from skipthought.base.errors import UserError, has_extra, needs_extra, require_extra
from skipthought.base.hub import HUB_PREFIX, download, has_file, is_on_hub
from skipthought.base.reading import PathLike, read_json
from skipthought.config.resolving import with_overrides
from skipthought.config.schema import OBJECT_PREFIX, Config
from skipthought.model.storage.bundle import Bundle, Fitted
from skipthought.model.storage.loading import find_bundles
from skipthought.model.storage.manifest import MANIFEST, Manifest
from skipthought.network.weights import Tensors
from skipthought.teachers import settings as known
from skipthought.teachers.channel import DOCUMENT_PROMPTS, TEACHER_TOKENIZER, AnyTeacherShape
from skipthought.teachers.converting import converted
from skipthought.teachers.external import (
    EXTRA,
    FILES_SCOPE,
    ExternalShape,
    is_encoder,
    measured,
    object_shape,
)
from skipthought.teachers.settings import MODULES, WEIGHTS, Unsupported
from skipthought.text.subwords import checked_definition
from skipthought.text.tokenizers import DEFINITION_FILE, new_tokenizer, stored_form

SHARE = 0.5  # of a kept teacher. On dev queries, the scores were flat from 0.4 to 0.6
_LICENCE = re.compile(r"^license:[\s-]*[\"']?([\w.+-]+)", re.MULTILINE)
_PROMPT_IN_CARD = re.compile(
    r"""["'`]((?:search_)?query: |Represent th\w+ \w+ for (?:search|retriev)[\w ]+: ?)"""
)
# An object's tokens are unknown. This counts a word, a mark or a Chinese character as one.
_WORD_COUNTER = {
    "normalizer": {
        "type": "BertNormalizer",
        **dict.fromkeys(["clean_text", "handle_chinese_chars", "lowercase"], True),
        "strip_accents": None,
    },
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "model": {"type": "WordLevel", "vocab": {"[UNK]": 0}, "unk_token": "[UNK]"},
}
_GIVEN_TEACHER: ContextVar[Any] = ContextVar("given_teacher", default=None)


@contextmanager
def given_teacher(teacher: Any, config: Config) -> Iterator[Config]:
    """A run's config only names an object. While this lasts, `read_teacher` finds it."""
    if is_encoder(teacher):
        if config.teacher.keep is True:
            raise UserError(
                "A model cannot keep an object as its teacher. Set teacher.keep to false, or give "
                "hf:OWNER/NAME or a folder as teacher.model."
            )
        config = with_overrides(config, {"teacher.keep": False})
    token = _GIVEN_TEACHER.set(teacher)
    try:
        yield config
    finally:
        _GIVEN_TEACHER.reset(token)


def read_teacher(config: Config) -> Bundle:
    source = config.teacher.model or ""
    prompts = dict(config.teacher.prompts or {})
    if config.distils and "query" in prompts:  # a student reads every text alike
        prompts[""] = prompts["query"]
    if source.startswith(OBJECT_PREFIX):
        if not is_encoder(_GIVEN_TEACHER.get()):
            raise UserError(
                f"This needs the teacher {source}, an object that no run stores. Call `train` in "
                "Python, and give it again as teacher.model."
            )
        return read_object(_GIVEN_TEACHER.get(), prompts)
    if source == config.train.start_from:
        (earlier,), _ = find_bundles(source)
        if earlier.manifest.teacher:
            (definition,) = earlier.files[TEACHER_TOKENIZER]
            return _teacher_alone(earlier.manifest.teacher, definition, earlier.tensors, prompts)
    return read_pretrained(source, "teacher.model", prompts)


def kept(teacher: Bundle) -> Fitted:
    """It is kept as it is. Centring or whitening its vectors on the corpus gained nothing."""
    shape = teacher.manifest.teacher
    assert shape
    facts = {"name": shape.name, "licence": shape.licence}
    return Fitted(teacher.tensors, {"teacher": shape}, teacher.files, {"teacher": facts})


def read_object(encoder: Any, prompts: Mapping[str, str] | None = None) -> Bundle:
    """An object with `encode(texts)`, or a function. The bundle cannot be stored."""
    # Its weights cannot be read. Random bytes stand for them, so no cache takes it for another.
    stand_in = np.frombuffer(os.urandom(16), np.int8)
    shape = object_shape(encoder, {WEIGHTS: len(stand_in)})
    tensors = {FILES_SCOPE + WEIGHTS: stand_in}
    return _teacher_alone(shape, json.dumps(_WORD_COUNTER), tensors, prompts)


def is_pretrained(source: PathLike) -> bool:
    """Whether it is a sentence-transformers model, and not one of ours."""
    if is_on_hub(source):
        return has_file(str(source), MODULES) and not has_file(str(source), MANIFEST)
    folder = Path(source).expanduser()
    return (folder / MODULES).exists() and not (folder / MANIFEST).exists()


def read_pretrained(source: PathLike, key: str, prompts: Mapping[str, str] | None = None) -> Bundle:
    """`source` is hf:OWNER/NAME or a folder, and `key` is the option that it came from.

    `prompts` take the place of its own.
    """
    require_extra(key, "teacher")
    try:
        if is_on_hub(source):
            folder = _download_teacher(str(source))
            name = str(source)[len(HUB_PREFIX) :]
        else:
            folder = Path(source).expanduser()
            name = folder.resolve().name
        if not (folder / MODULES).is_file():
            raise UserError(
                f"{source} has no {MODULES}. Give hf:OWNER/NAME or the folder of a "
                "sentence-transformers model."
            )
        card = _read_card(folder)
        licence = _LICENCE.search(card)
        facts = {"name": name, "licence": licence and licence[1], "prompts": _prompts(folder)}
        bundle = _teacher_alone(*_read_model(folder, facts), prompts)
    except UserError as error:
        raise UserError(f"{key}: {error}") from None
    except (AttributeError, LookupError, OSError, SafetensorError, TypeError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise UserError(f"{key}: cannot use {source}: {' '.join(reason.split())}.") from None
    asked = _PROMPT_IN_CARD.search(card)
    if asked and not prompts and not any(_prompts(folder).values()):
        option = "--prompts" if key == "--against" else "teacher.prompts"
        log.warning(
            f"the card of {name} speaks of the prompt {asked[1]!r}, but the model stores none. "
            f'Give them with {option}, as in {{query: "query: ", document: "passage: "}}.'
        )
    return bundle


def _teacher_alone(
    shape: AnyTeacherShape, definition: str, tensors: Tensors, prompts: Mapping[str, str] | None
) -> Bundle:
    shape = shape.model_copy(update={"prompts": {**shape.prompts, **(prompts or {})}})
    entry, _ = stored_form(new_tokenizer("words", lowercase=True))
    manifest = Manifest(teacher=shape, channels={"teacher": 1.0}, tokenizer=entry)
    specs = manifest.tensor_specs()
    for key, spec in specs.items():
        if tensors[key].shape != spec.shape:
            raise ValueError(f"its weights do not fit its config.json, at {key}")
    return Bundle(manifest, {TEACHER_TOKENIZER: [definition]}, {key: tensors[key] for key in specs})


def _read_card(folder: Path) -> str:
    card = folder / "README.md"
    return card.read_text("utf-8", "replace") if card.is_file() else ""


def _download_teacher(source: str) -> Path:
    folder = download(source, MODULES)
    _, first = known.module_folders(folder)[0]
    has_file(source, _name_in(folder, first / known.SHARD_INDEX))  # which fetches it
    *others, last = _data_files(folder)
    only_checked = [_name_in(folder, first / known.ADAPTER), "README.md"]
    return download(source, last, [*only_checked, *others])


def _data_files(folder: Path) -> list[str]:
    """All that a model may have, with the weights of its first module last."""
    (_, first), *later = known.module_folders(folder)
    files = [folder / MODULES, folder / known.MODEL_SETTINGS]
    for kind, module in later:
        files.append(module / "config.json")
        if kind not in ("Pooling", "Normalize"):
            files.append(module / WEIGHTS)
    files += [first / name for name in ("config.json", *known.INPUT_FILES)]
    files += [first / name for name in known.weight_files(first)]
    return [_name_in(folder, file) for file in files]


def _name_in(folder: Path, file: Path) -> str:
    return file.relative_to(folder).as_posix()


def _model_settings(folder: Path) -> dict[str, Any]:
    file = folder / known.MODEL_SETTINGS
    return read_json(file) if file.exists() else {}


def _prompts(folder: Path) -> dict[str, str]:
    settings = _model_settings(folder)
    prompts = {name: text for name, text in (settings.get("prompts") or {}).items() if text}
    document_prompt = next((prompts[name] for name in DOCUMENT_PROMPTS if name in prompts), "")
    default = prompts.get(settings.get("default_prompt_name", ""), "")
    return {"query": "", **prompts, "document": document_prompt, "": default}


def _read_model(folder: Path, facts: dict[str, Any]) -> tuple[AnyTeacherShape, str, Tensors]:
    """Our own runner takes it if that is exact, and otherwise sentence-transformers does."""
    modules = known.module_folders(folder)
    first = modules[0][1]
    for name in (DEFINITION_FILE, *known.weight_files(first)):
        if not (first / name).is_file():
            raise ValueError(f"it has no {name}. Save it with safetensors and a fast tokeniser")
    # Ours are compared by their cosine. Other measures rank as it does only at unit length.
    settings = _model_settings(folder)
    similarity = settings.get("similarity_fn_name") or "cosine"
    is_unit = modules[-1][0] == "Normalize" and not settings.get("truncate_dim")
    if similarity != "cosine" and not (is_unit and similarity in ("dot", "euclidean")):
        raise known.unsupported("similarity_fn_name", similarity)
    try:
        return converted(folder, facts)
    except Unsupported as reason:
        known.check_only_data(folder)
        if not has_extra(EXTRA):
            raise ValueError(f"{reason}, so it {needs_extra(EXTRA)}") from None
    names = (name for name in _data_files(folder) if (folder / name).is_file())
    files = {name: np.fromfile(folder / name, np.int8) for name in names}
    sizes = {name: len(content) for name, content in files.items()}
    shape = ExternalShape(**facts, **measured(files), files=sizes)
    definition = checked_definition((first / DEFINITION_FILE).read_text("utf-8"), DEFINITION_FILE)
    return shape, definition, {FILES_SCOPE + name: content for name, content in files.items()}
