"""`train.start_from`: what a new run takes from an earlier model."""

from __future__ import annotations

from typing import Any

import numpy as np

from skipthought.base.errors import UserError
from skipthought.base.hub import is_on_hub
from skipthought.config.schema import KEYS, Config
from skipthought.estimator.plan import Plan
from skipthought.model.member import Member
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.loading import bundle_folder, find_bundles
from skipthought.network.architecture import Architecture
from skipthought.network.network import Network
from skipthought.network.weights import Tensors, stored_source
from skipthought.text.tokenizers import BUILT_IN
from skipthought.text.vocab import SPECIAL_TOKENS, UNKNOWN, Vocabulary

_MAY_DIFFER = {"vocab_size", "target_vocab_size", "projection", "decoders", "labels"}


def earlier_model(path: str) -> Bundle:
    members, _ = find_bundles(path)
    if len(members) > 1:
        raise UserError(f"train.start_from: {path} is a combined model. Name one of its members.")
    return members[0]


def starting_model(config: Config) -> Bundle | None:
    return earlier_model(config.train.start_from) if config.train.start_from else None


def inherited_settings(model: Bundle, source: str) -> dict[str, Any]:
    """The settings that give the model's shape. They hold unless the config says otherwise."""
    manifest = model.manifest
    settings: dict[str, Any] = {"data.lowercase": manifest.tokenizer.lowercase}
    if manifest.tokenizer.name in BUILT_IN:
        settings["data.tokenizer"] = manifest.tokenizer.name
    else:  # the bundle has its own copy
        settings["data.tokenizer"] = source if is_on_hub(source) else str(bundle_folder(source))
    terms_size = manifest.terms.size if manifest.terms else None
    if not manifest.architecture:
        return {**settings, "model.word_share": 1, "embedding.size": terms_size}
    return {
        **settings,
        **network_settings(model),
        **({} if manifest.shape.decoders else {"objective.decoders": 0}),
        "embedding.size": terms_size or manifest.shape.embedding_size,
        "embedding.init": "random",  # word2vec would put the new words in a space of its own
    }


def teacher_settings(model: Bundle, source: str) -> dict[str, Any]:
    """A teacher that was kept is taken from the model. One that it learnt from is asked again."""
    if model.manifest.teacher:
        return {"teacher.model": source, "teacher.keep": True}
    if "teacher" not in model.manifest.provenance:
        return {}
    recorded = model.manifest.provenance["settings"]
    if not is_on_hub(recorded["teacher.model"]):
        raise UserError(
            f"train.start_from: {source} learnt from the teacher {recorded['teacher.model']}, a "
            "folder or an object. Give it again as teacher.model, or set that to none."
        )
    settings = {key: value for key, value in recorded.items() if key.startswith("teacher.")}
    return {**settings, "teacher.keep": False}


def network_settings(model: Bundle) -> dict[str, Any]:
    shape = model.manifest.shape.model_dump() if model.manifest.architecture else {}
    own = shape.get("encoder_settings", {})
    return {
        **{f"model.{name}": value for name, value in shape.items() if f"model.{name}" in KEYS},
        **{f"{shape['encoder']}.{name}": value for name, value in own.items()},
    }


def _check_shape(model: Bundle, shape: Architecture) -> None:
    ours, theirs = (each.model_dump(exclude=_MAY_DIFFER) for each in (shape, model.manifest.shape))
    changes = [
        f"{key} is {theirs.get(key)} there and {ours[key]} here"
        for key in ours
        if ours[key] != theirs.get(key)
    ]
    if changes:
        raise UserError(f"train.start_from has another shape: {'; '.join(changes)}.")


def first_weights(plan: Plan) -> Tensors:
    """The earlier network's, if there is one. A word that it did not have starts afresh."""
    fresh = plan.untrained_weights()
    model = starting_model(plan.config)
    if not model or not model.manifest.architecture:
        return fresh
    _check_shape(model, plan.architecture)
    tensors = {name: np.array(value) for name, value in fresh.items()}
    ours = Network(plan.architecture, stored_source(tensors))
    theirs = Member(model).network
    corpus = plan.corpus
    lexicon = model.lexicon
    by_word = [(ours.embedding.own, theirs.embedding.own, corpus.vocabulary, lexicon.vocabulary)]
    for new, old in zip(ours.decoders.values(), theirs.decoders.values()):
        pairs = zip((new.embedding, *new.output), (old.embedding, *old.output))
        by_word += [
            (*pair, corpus.decoded.vocabulary, lexicon.decoder_vocabulary) for pair in pairs
        ]
    for table, earlier, vocabulary, earlier_vocabulary in by_word:
        _copy_rows(table, earlier, vocabulary, earlier_vocabulary)
    tables = {id(table) for table, *_ in by_word}
    return {
        name: value if id(value) in tables else model.tensors.get(name, value)
        for name, value in tensors.items()
    }


def _copy_rows(table: Any, earlier: Any, ours: Vocabulary, theirs: Vocabulary) -> None:
    special = len(SPECIAL_TOKENS)
    table[:special] = earlier[:special]
    for row, old_row in enumerate(theirs.ids(ours.words), special):
        if old_row != UNKNOWN and old_row < len(earlier):
            table[row] = earlier[old_row]
