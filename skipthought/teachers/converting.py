"""Converts a sentence-transformers model of BERT's family to the weights that our runner takes."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, Mapping

import numpy as np
import safetensors

from skipthought.base.reading import read_json
from skipthought.base.schemas import as_list
from skipthought.network.weights import Tensors
from skipthought.teachers import settings as known
from skipthought.teachers.bert import DenseShape, Layer, TeacherShape
from skipthought.teachers.settings import WEIGHTS, Unsupported, read_settings
from skipthought.text.subwords import checked_definition, special_and_text_ids
from skipthought.text.tokenizers import DEFINITION_FILE

# Each family's names for a layer, and in it for the queries, keys, values and the rest of `Layer`.
_FEED_FORWARD = "intermediate.dense output.dense output.LayerNorm"
_BERT = (
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    f"attention.output.LayerNorm {_FEED_FORWARD}",
)
_FAMILIES = {
    **dict.fromkeys(["bert", "roberta", "xlm-roberta", "camembert"], _BERT),
    "mpnet": (
        "encoder.layer",
        "attention.attn.q attention.attn.k attention.attn.v attention.attn.o attention.LayerNorm "
        + _FEED_FORWARD,
    ),
    "distilbert": (
        "transformer.layer",
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm ffn.lin1 "
        "ffn.lin2 output_layer_norm",
    ),
}
_HEAD_PREFIX = re.compile(r"^\w+\.(?=embeddings\.|encoder\.|transformer\.)")
_FLOATS = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}
_MAX_LAYER_BYTES = 2_000_000_000  # an ONNX graph ends at 2 GiB


def converted(folder: Path, facts: dict[str, Any]) -> tuple[TeacherShape, str, Tensors]:
    """Its shape, its tokenizer.json and its weights. `facts` are its name, licence and prompts."""
    _, dense, _ = _module_folders(folder)
    config = read_json(folder / "config.json")
    family = config.get("model_type")
    activation = config.get("activation" if family == "distilbert" else "hidden_act")
    positions = config.get("position_embedding_type", "absolute")
    is_usual = activation == "gelu" and positions == "absolute" and "auto_map" not in config
    if family not in _FAMILIES or not is_usual or (folder / known.ADAPTER).exists():
        raise Unsupported(f"its network ({family}) is not a plain {', '.join(_FAMILIES)}")
    if known.weight_files(folder) != [WEIGHTS]:
        raise Unsupported("its weights are in several files")
    known.check_settings(config, known.NETWORK)
    tensors = _network_tensors(_read_weights(folder / WEIGHTS), config)
    for number, module in enumerate(dense):
        layer = _read_weights(module / WEIGHTS)
        weights = tensors[f"teacher/dense{number}/weights"] = layer["linear.weight"].T
        tensors[f"teacher/dense{number}/bias"] = layer.get("linear.bias", 0 * weights[0])
    file = folder / known.TOKENIZER_SETTINGS
    tokenizing = read_json(file) if file.exists() else {}
    limit = tokenizing.get("model_max_length", tokenizing.get("max_len"))
    shape = _read_shape(folder, facts, config, tensors, limit)
    tensors["teacher/positions"] = tensors["teacher/positions"][: shape.max_tokens]
    return shape, _read_definition(folder, tokenizing, config), tensors


def _read_definition(folder: Path, settings: Mapping[str, Any], config: Any) -> str:
    kind = settings.get("tokenizer_class") or config.get("tokenizer_class") or config["model_type"]
    configured = known.configured_definition(read_json(folder / DEFINITION_FILE), settings, kind)
    definition = checked_definition(json.dumps(configured), DEFINITION_FILE)
    # A long text keeps its last token when it is cut.
    if special_and_text_ids(definition, "")[-1:] != special_and_text_ids(definition, "a")[-1:]:
        raise Unsupported("its tokeniser does not end a text with a special token")
    return definition


def _module_folders(folder: Path) -> tuple[Path, list[Path], list[Path]]:
    """That of the pooling, those of any dense layers, and that of any normalising."""
    kinds, (network, *others) = zip(*known.module_folders(folder))
    if not re.fullmatch("Transformer Pooling( Dense)*( Normalize)?", " ".join(kinds)):
        raise Unsupported(f"its modules are {', '.join(kinds)}")
    if network != folder:
        raise Unsupported(f"its network is in the folder {network.name}")
    pooling, *rest = others
    return pooling, rest[: kinds.count("Dense")], rest[kinds.count("Dense") :]


def _max_tokens(reading: Mapping[str, Any], tokenizers_limit: int | None, positions: int) -> int:
    keys = [f"processing_kwargs.{scope}.max_length" for scope in ("common", "text")]
    limits = [*map(reading.get, [*keys, "max_seq_length"]), tokenizers_limit, positions]
    limit = min(next(filter(None, limits)), positions)
    for key in ("query_length", "document_length"):
        if min(reading.get(key, limit), positions) != limit:
            raise Unsupported(f"it sets {key}, and only one length for all texts is supported")
    return limit


def _read_shape(
    folder: Path, facts: dict[str, Any], config: Any, tensors: Tensors, tokenizers_limit: int | None
) -> TeacherShape:
    pooler, dense, normalizing = _module_folders(folder)
    readings = (read_settings(folder / file, known.TRANSFORMER) for file in known.READING_SETTINGS)
    reading: Any = next(filter(None, readings), {})
    prompting = read_settings(folder / known.MODEL_SETTINGS, known.MODEL)
    pooling = read_settings(pooler / "config.json", known.POOLING)
    layers = [read_settings(module / "config.json", known.DENSE) for module in dense]
    for module in normalizing:
        read_settings(module / "config.json", known.NORMALIZE)
    if not pooling or not all(layers):
        raise ValueError("a module of it has no config.json")
    old_modes = [mode for key, mode in known.OLD_POOLING_KEYS.items() if pooling.get(key)]
    modes: Any = pooling.get("pooling_mode") or old_modes or "mean"
    activations = [layer.get("activation_function", "Tanh") for layer in layers]
    is_distilbert = config["model_type"] == "distilbert"
    shape = TeacherShape(
        **facts,
        vocab_size=len(tensors["teacher/words"]),
        max_tokens=_max_tokens(reading, tokenizers_limit, len(tensors["teacher/positions"])),
        lowercase=bool(reading.get("do_lower_case")),
        layers=_setting(config, "num_hidden_layers", "n_layers"),
        heads=_setting(config, "num_attention_heads", "n_heads"),
        hidden_size=_setting(config, "hidden_size", "dim"),
        inner_size=_setting(config, "intermediate_size", "hidden_dim"),
        epsilon=1e-12 if is_distilbert else config.get("layer_norm_eps", 1e-12),
        relative_positions="teacher/relative" in tensors,
        pooling=as_list(modes),
        pools_prompt=pooling.get("include_prompt", True),
        dense=[
            DenseShape(size=len(tensors[f"teacher/dense{n}/bias"]), tanh=each.endswith("Tanh"))
            for n, each in enumerate(activations)
        ],
    )
    kept = prompting.get("truncate_dim") or shape.size
    if kept < shape.size:  # as one more dense layer
        scope = f"teacher/dense{len(shape.dense)}"
        tensors[f"{scope}/weights"] = np.eye(shape.size, kept, dtype=np.float32)
        tensors[f"{scope}/bias"] = np.zeros(kept, np.float32)
        shape.dense.append(DenseShape(size=kept, tanh=False))
    return shape


def _network_tensors(theirs: Tensors, config: Any) -> Tensors:
    family = config["model_type"]
    layers, names = _FAMILIES[family]
    # All but these two number their positions from after the padding token's id.
    padding = 1 if family == "mpnet" else config.get("pad_token_id", 1)
    first = 0 if family in ("bert", "distilbert") else padding + 1
    # Every text is of the first type.
    token_types = theirs.get("embeddings.token_type_embeddings.weight", [0])
    tensors = {
        "teacher/words": theirs["embeddings.word_embeddings.weight"],
        "teacher/positions": theirs["embeddings.position_embeddings.weight"][first:]
        + token_types[0],
    }
    if family == "mpnet":
        tensors["teacher/relative"] = theirs["encoder.relative_attention_bias.weight"].T
    heads = _setting(config, "num_attention_heads", "n_heads")
    scale = np.float32(tensors["teacher/words"].shape[1] / heads) ** np.float32(-0.5)
    for ours, kind in [("weights", "weight"), ("bias", "bias")]:
        tensors[f"teacher/norm/{ours}"] = theirs[f"embeddings.LayerNorm.{kind}"]
        for depth in range(_setting(config, "num_hidden_layers", "n_layers")):
            queries, *rest = (theirs[f"{layers}.{depth}.{each}.{kind}"].T for each in names.split())
            parts = [np.hstack([queries * scale, *rest[:2]]), *rest[2:]]
            for field, value in zip(Layer._fields, parts):
                tensors[f"teacher/{depth}/{field}/{ours}"] = np.ascontiguousarray(value)
    layer_bytes = sum(each.nbytes for each in tensors.values()) - tensors["teacher/words"].nbytes
    if layer_bytes > _MAX_LAYER_BYTES:
        raise Unsupported(f"its layers are over the limit of {_MAX_LAYER_BYTES:,} bytes")
    return tensors


def _read_weights(file: Path) -> Tensors:
    """Without the prefix that a model with a head, such as `bert.`, gives their names."""
    weights = {}
    for name, stored in safetensors.deserialize(file.read_bytes()):
        if stored["dtype"] == "BF16":  # the upper half of a float32
            values = (np.frombuffer(stored["data"], "<u2").astype("<u4") << 16).view("<f4")
        elif stored["dtype"] in _FLOATS:
            values = np.frombuffer(stored["data"], _FLOATS[stored["dtype"]])
            values = values.astype("f4", copy=False)
        else:
            continue  # such as the ids of positions
        name = name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
        weights[_HEAD_PREFIX.sub("", name)] = values.reshape(stored["shape"])
    return weights


def _setting(config: Any, name: str, distilberts_name: str) -> int:
    return config[distilberts_name if config["model_type"] == "distilbert" else name]
