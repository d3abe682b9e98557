"""Settles a run's settings from their layers. Nothing here reads or changes anything else."""

from __future__ import annotations

from typing import Any, Iterator

from pydantic import ValidationError

from skipthought.base.errors import UserError
from skipthought.base.schemas import as_list
from skipthought.config.parsing import Settings, explain, flatten
from skipthought.config.schema import CORPORA, OBJECTIVES, WORD_CHANNEL, Config, DataConfig
from skipthought.documents.document import field_key
from skipthought.network.encoders import ENCODERS
from skipthought.text.tokenizers import SUBWORDS

_USUAL_SUBWORDS = 8000
_FEWEST_SUBWORDS = 400  # the bytes and ASCII take 351


def resolve(defaults: Settings, recipe: Settings, file: Settings, overrides: Settings) -> Config:
    """Each layer outranks those before it, and the schema has what none of them names.

    `defaults` are the saved settings of a run, or those of a model that it starts from.
    """
    given = {**defaults, **recipe, **file, **overrides}
    if given.get("objective.labels") is None:
        given.pop("objective.labels", None)
    config = _validated({**_dependent_defaults(_validated(given), given), **given})
    config = config.model_copy(update=_plugin_sections(config))
    for problem in _contradictions(config):
        raise UserError(f"{problem}.")
    return config


def with_overrides(config: Config, overrides: Settings) -> Config:
    return resolve(settings_of(config), {}, {}, overrides)


def settings_of(config: Config) -> Settings:
    return flatten(config.model_dump())


def _plugin_sections(config: Config) -> dict[str, Any]:
    """The checked settings of each part that is used. A run saves their defaults too."""
    of_plugins = config.objective.model_extra or {}
    parts = [(ENCODERS, config.model.encoder), *((OBJECTIVES, name) for name in of_plugins)]
    sections = {}
    for registry, name in parts:
        try:
            settings = config.part_settings(registry, name)
        except ValidationError as error:
            raise UserError(f"{name}.{explain(error, depth=1)}") from None
        if settings:
            sections[name] = settings.model_dump(mode="json")
    for name in (config.model_extra or {}).keys() - sections.keys():
        use = f"model.encoder={name}" if name in ENCODERS else f"objective.{name}"
        raise UserError(f"The settings under {name} need {use} to be set.")
    return sections


def _dependent_defaults(config: Config, given: Settings) -> Settings:
    defaults: Settings = {}
    if config.model.encoder == "cnn":
        defaults["model.pooling"] = ["max"]
    if config.has_pairs:
        defaults["objective.contrastive"] = 0
    needs_words = config.has_pretrained_vectors or not _allows_subwords(config.data)
    if config.has_pairs and config.trains_network and not needs_words:
        defaults["data.tokenizer"] = SUBWORDS
    if {**defaults, **given}.get("data.tokenizer") == SUBWORDS:
        defaults.update({"data.lowercase": False, "data.vocab_size": _USUAL_SUBWORDS})
    if config.has_pairs or not config.trains_word_channel:
        defaults["embedding.init"] = "word2vec"
    if config.data.label_field:
        defaults["objective.labels"] = 1.0
    if config.data.label_field and config.has_pretrained_vectors:
        # So that a word that no labelled row has still counts.
        defaults.update({"embedding.trainable": False, "embedding.expand": True})
    return defaults


def _allows_subwords(data: DataConfig) -> bool:
    return not data.max_count and data.vocab_size >= _FEWEST_SUBWORDS


def _contradictions(config: Config) -> Iterator[str]:
    """Settings that are each allowed, but not together."""
    data = config.data
    model = config.model
    teacher = config.teacher
    has_vectors = config.has_pretrained_vectors
    is_contrastive = config.trains_network and config.objective.contrastive
    text_keys = set(map(field_key, as_list(data.text_field)))
    if model.bidirectional and model.hidden_size % 2:
        yield "model.hidden_size must be even when model.bidirectional is true"
    if len(set(model.pooling)) < len(model.pooling):
        yield "model.pooling names a pooling twice"
    if config.has_pairs and (data.label_field or data.queries or teacher.model):
        yield "data.label_field, data.queries and teacher.model cannot be used with pairs"
    if config.has_pairs and is_contrastive:
        yield "objective.contrastive must be 0 for pairs"
    if data.tokenizer == SUBWORDS and not _allows_subwords(data):
        yield (
            f"data.tokenizer subwords needs a data.vocab_size of at least {_FEWEST_SUBWORDS}, and "
            "no data.max_count. For a vocabulary of words, set data.tokenizer to words"
        )
    if model.attention and not config.has_pairs:
        yield "model.attention needs data.format to be pairs"
    if data.id_field and not data.queries:
        yield "data.id_field is read only with data.queries"
    if data.queries and not config.trains_word_channel:
        yield "data.queries needs model.word_share above 0, and no file of word vectors"
    if config.objective.labels and not data.label_field:
        yield "objective.labels needs labels. Name their column with --set data.label_field=NAME"
    if (data.classes or data.label_separator not in ("auto", None)) and not data.label_field:
        yield "data.classes and data.label_separator need the recipe `classify`"
    if teacher.model and teacher.keep == "auto" and not data.label_field:
        yield "teacher.keep can be auto only for a classifier"
    if any(field_key(name) in text_keys for name in as_list(data.label_field or [])):
        yield "data.label_field cannot be the same field as data.text_field"
    if data.label_field and not config.objective.labels and model.word_share == 0:
        yield "With objective.labels and model.word_share both 0, nothing classifies"
    if not config.objective_weights():
        yield "At least one weight under objective must be above 0"
    if config.embedding.init == WORD_CHANNEL and (config.has_pairs or model.word_share == 0):
        yield "embedding.init word-channel needs model.word_share above 0, and no pairs"
    if teacher.keep is True and not teacher.model:
        yield "teacher.keep needs teacher.model"
    if teacher.prompts and not teacher.model:
        yield "teacher.prompts needs teacher.model"
    if has_vectors and (config.distils or not config.trains_network):
        yield "With model.word_share 1 or a teacher to imitate, embedding.init cannot name vectors"
    if config.embedding.expand and not has_vectors:
        yield "embedding.expand needs embedding.init to name a file of word vectors"
    if is_contrastive and config.train.batch_size < 4:
        yield "objective.contrastive needs a train.batch_size of at least 4"


def _validated(given: Settings) -> Config:
    settings = _with_pairs_joined(given)
    if settings.get("data.corpus") is None:
        raise UserError(
            "data.corpus is not set. Name your text in a config, or with --set data.corpus=PATH."
        )
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        return Config.model_validate(nested)
    except ValidationError as error:
        raise UserError(explain(error, depth=2)) from None


def _with_pairs_joined(given: Settings) -> Settings:
    """Makes data.corpus.source and data.corpus.target one setting, and likewise for dev."""
    settings = dict(given)
    if given.get("data.corpus.source") or given.get("data.corpus.target"):
        settings.setdefault("data.format", "pairs")
    are_pairs = settings.get("data.format") == "pairs"
    for key in CORPORA:
        sides = {side: settings.pop(f"{key}.{side}", None) for side in ("source", "target")}
        if not are_pairs and any(sides.values()):
            raise UserError(f"{key}.source and {key}.target need data.format to be pairs.")
        if are_pairs and (key == "data.corpus" or settings.get(key) or any(sides.values())):
            has_both = all(isinstance(path, str) and path for path in sides.values())
            if settings.get(key) or not has_both:
                raise UserError(
                    f"With data.format pairs, give one file as {key}.source and one as "
                    f"{key}.target, and no {key} beside them."
                )
            settings[key] = sides
    return settings
