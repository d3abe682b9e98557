"""The settings of a sentence-transformers model. One that is not known is refused.

A table here has the values that a setting may take, by its dotted name.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Iterator, Mapping

from skipthought.base.reading import read_json

ANY = None
OLD_POOLING_KEYS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# The library's own files may hold only these.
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


def read_settings(file: Path, known: Mapping[str, Any]) -> dict[str, Any]:
    """By their dotted names. A file that is not there has none."""
    settings = dict(_flattened(read_json(file) if file.exists() else {}, known))
    for name, value in settings.items():
        allowed = known.get(name, [])
        if allowed is not ANY and value not in allowed:
            raise unsupported(name, value)
    return settings


def check_settings(settings: Mapping[str, Any], known: Mapping[str, Any]) -> None:
    for name, allowed in known.items():
        if settings.get(name) not in [None, *allowed]:
            raise unsupported(name, settings[name])


def unsupported(name: str, value: Any) -> ValueError:
    return ValueError(f"it sets {name} to {json.dumps(value):.60}, which is not supported")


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
            raise ValueError(f"its tokenizer.json lacks the added token {token['content']!r}")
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
