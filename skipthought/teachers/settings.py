"""The settings of a sentence-transformers model: those that we apply, and those that are only data.

A table here has the values that a setting may take, by its dotted name.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, Iterator, Mapping

from skipthought.base.reading import read_json

MODULES = "modules.json"
WEIGHTS = "model.safetensors"
SHARD_INDEX = f"{WEIGHTS}.index.json"
MODEL_SETTINGS = "config_sentence_transformers.json"
TOKENIZER_SETTINGS = "tokenizer_config.json"
ADAPTER = "adapter_config.json"
# The first that is there holds. Old versions named the file for the family.
READING_SETTINGS = [
    f"sentence_{name}_config.json"
    for name in ("bert", "roberta", "distilbert", "camembert", "xlm-roberta")
]
# What a first module may have beside its weights and its config.json.
INPUT_FILES = [
    *READING_SETTINGS,
    *("tokenizer.json", TOKENIZER_SETTINGS, "special_tokens_map.json", "added_tokens.json"),
    *("chat_template.jinja", SHARD_INDEX),
]
_NAME = r"\w[\w.-]*"
_SHARD = rf"{_NAME}\.safetensors"
_DATA_NAMES = [MODULES, MODEL_SETTINGS, "config.json", *INPUT_FILES]
DATA_FILE = rf"^({_NAME}/)?({'|'.join(map(re.escape, _DATA_NAMES))}|{_SHARD})$"

ANY = None
OLD_POOLING_KEYS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# For our runner, the library's own files may hold only these.
MODEL = {
    **dict.fromkeys(["__version__", "requirements", "prompts", "default_prompt_name"], ANY),
    "truncate_dim": ANY,
    "model_type": ["SentenceTransformer"],
    "similarity_fn_name": ["cosine", "dot", "euclidean"],
}
_CALL = {
    "max_length": ANY,
    "padding": ANY,
    "pad_to_multiple_of": ANY,
    "truncation": [True, "longest_first"],
    "add_special_tokens": [True],
}
TRANSFORMER = {
    **dict.fromkeys(["max_seq_length", "query_length", "document_length", "do_lower_case"], ANY),
    "unpad_inputs": ANY,
    "transformer_task": ["feature-extraction"],
    "modality_config.text.method": ["forward"],
    "modality_config.text.method_output_name": ["last_hidden_state"],
    "module_output_name": ["token_embeddings"],
    **{
        f"processing_kwargs.{scope}.{name}": values
        for scope in ("common", "text")
        for name, values in _CALL.items()
    },
}
POOLING = dict.fromkeys(
    [
        *("embedding_dimension", "word_embedding_dimension", "pooling_mode", "include_prompt"),
        *OLD_POOLING_KEYS,
    ],
    ANY,
)
NORMALIZE = {name: ["sentence_embedding"] for name in ("module_input_name", "module_output_name")}
DENSE = {
    **NORMALIZE,
    **dict.fromkeys(["in_features", "out_features", "bias"], ANY),
    "use_residual": [False],
    "activation_function": [
        *("torch.nn.modules.activation.Tanh", "torch.nn.Tanh"),
        *("torch.nn.modules.linear.Identity", "torch.nn.Identity"),
    ],
}
# The files of transformers also hold whatever their makers added, which it ignores.
NETWORK = {"is_decoder": [False], "is_causal": [False], "quantization_config": []}
TOKENIZER = {
    "truncation_side": ["right"],
    "padding_side": ["right"],
    "split_special_tokens": [False],
    "auto_map": [],
}
# What BERT's tokeniser takes from its settings, and not from its tokenizer.json, with the defaults.
_BERT_NORMALIZER = {
    "lowercase": ("do_lower_case", True),
    "strip_accents": ("strip_accents", None),
    "handle_chinese_chars": ("tokenize_chinese_chars", True),
}
_BERT_TOKENIZERS = ("bert", "distilbert", "mpnet")

# What may be handed to the library. Other modules and settings can name code, or other files.
_MODULE_TYPE = re.compile(
    r"sentence_transformers(\.[a-z_]+)*\.(Transformer|StaticEmbedding|Pooling|Dense|Normalize"
    r"|LayerNorm|Dropout|WeightedLayerPooling)(\.\2)?"
)
_LIBRARY_TRANSFORMER = {
    **TRANSFORMER,
    **dict.fromkeys(["processing_kwargs", "modality_config.message.format"], ANY),
    "modality_config.message.method": ["forward"],
    "modality_config.message.method_output_name": ["last_hidden_state"],
    **{
        f"{scope}.{name}": ANY
        for scope in ("model_args", "model_kwargs", "tokenizer_args", "processor_kwargs")
        for name in ("add_pooling_layer", "model_max_length", "padding_side", "truncation_side")
    },
}
_NOT_DATA = re.compile(
    r"auto_map|quantization_config|transformers_weights|\w*(_implementation(_internal)?|_files?)"
)
_IGNORED = ("tokenizer_file", "full_tokenizer_file", "special_tokens_map_file")  # by the library
_ACTIVATION = re.compile(r"torch\.nn\.(modules\.(activation|linear)\.)?[A-Z]\w*")


class Unsupported(ValueError):
    """Our runner cannot give this model's vectors exactly."""


def module_folders(folder: Path) -> list[tuple[str, Path]]:
    """The kind and the folder of each module, in their order."""
    modules = []
    for module in read_json(folder / MODULES):
        kind = _MODULE_TYPE.fullmatch(module["type"])
        if not kind:
            raise ValueError(f"its module {module['type']!r:.80} could run code of its own")
        if not re.fullmatch(rf"\.?|{_NAME}", module["path"]):
            raise ValueError(f"its module's path {module['path']!r:.80} is no folder's name")
        modules.append((kind[2], folder / module["path"]))
    if not modules:
        raise ValueError("it has no modules")
    return modules


def weight_files(module: Path) -> list[str]:
    """A large model has its weights in several shards."""
    if not (module / SHARD_INDEX).exists():
        return [WEIGHTS]
    names = sorted(set(read_json(module / SHARD_INDEX)["weight_map"].values()))
    if not names or not all(re.fullmatch(_SHARD, name) for name in names):
        raise ValueError(f"its {SHARD_INDEX} names more than safetensors files beside it")
    return names


def check_only_data(folder: Path) -> None:
    """Refuses a model that would make the library import, fetch or read anything else."""
    kind = _read_if_there(folder / MODEL_SETTINGS).get("model_type", "SentenceTransformer")
    if kind != "SentenceTransformer":
        raise ValueError(f"it is a {kind!s:.60}, and gives no dense vector of a text")
    for _, module in module_folders(folder):
        weight_files(module)
        if (module / ADAPTER).exists():
            raise ValueError("it is an adapter of another model. Merge the two, and save that")
        for name in READING_SETTINGS:
            read_settings(module / name, _LIBRARY_TRANSFORMER)
        for name in ("config.json", TOKENIZER_SETTINGS, "special_tokens_map.json"):
            _check_data(_read_if_there(module / name))


def _check_data(settings: Any) -> None:
    for key, value in settings.items():
        if key == "activation_function" and "." in str(value):
            is_data = bool(_ACTIVATION.fullmatch(value))
        else:
            is_data = not _NOT_DATA.fullmatch(key) or key in _IGNORED
        if not is_data and value not in (None, "eager", "sdpa"):
            raise ValueError(f"it sets {key}, which could run code of its own or read other files")
        if isinstance(value, dict):
            _check_data(value)


def _read_if_there(file: Path) -> Any:
    return read_json(file) if file.exists() else {}


def read_settings(file: Path, known: Mapping[str, Any]) -> dict[str, Any]:
    """By their dotted names. A file that is not there has none."""
    settings = dict(_flattened(_read_if_there(file), known))
    for name, value in settings.items():
        allowed = known.get(name, [])
        if allowed is not ANY and value not in allowed:
            raise unsupported(name, value)
    return settings


def check_settings(settings: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for name, allowed in known.items():
        if settings.get(name) not in [None, *allowed]:
            raise unsupported(name, settings[name])


def unsupported(name: str, value: Any) -> Unsupported:
    return Unsupported(f"it sets {name} to {json.dumps(value):.60}, which is not supported")


def configured_definition(definition: Any, settings: Mapping[str, Any], class_name: str) -> Any:
    """A tokenizer.json as transformers changes it by the tokenizer_config.json beside it."""
    sides = {
        f"{name}_side": (definition.get(name) or {}).get("direction", "right").lower()
        for name in ("truncation", "padding")
    }
    check_settings({**sides, **settings}, TOKENIZER)
    added = {token["content"] for token in definition.get("added_tokens", [])}
    for token in settings.get("added_tokens_decoder", {}).values():
        if token["content"] not in added and not token.get("special"):
            raise Unsupported(f"its tokenizer.json lacks the added token {token['content']!r}")
    kind = class_name.lower().partition("tokenizer")[0]
    normalizer = definition.get("normalizer") or {}
    if kind in _BERT_TOKENIZERS and normalizer.get("type") == "BertNormalizer":
        normalizer.update({key: settings.get(*each) for key, each in _BERT_NORMALIZER.items()})
    splitter = definition.get("pre_tokenizer") or {}
    if kind == "roberta" and splitter.get("type") == "ByteLevel":
        splitter["add_prefix_space"] = settings.get("add_prefix_space", False)
    return definition


def _flattened(
    settings: Mapping[str, Any], known: Mapping[str, Any], scope: str = ""
) -> Iterator[tuple[str, Any]]:
    for key, value in dict(settings).items():
        if isinstance(value, dict) and scope + key not in known:
            yield from _flattened(value, known, f"{scope}{key}.")
        elif value is not None:
            yield scope + key, value
