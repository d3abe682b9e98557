"""The errors that the command prints as one message, with no traceback, and common checks."""

import numbers
from importlib.util import find_spec
from typing import Collection

_EXTRAS = {
    "bleu": ["sacrebleu"],
    "documents": ["pypdfium2"],
    "hub": ["huggingface_hub"],
    "onnx": ["onnx", "onnxruntime"],
    "sentence-transformers": ["sentence_transformers"],
    "serve": ["fastapi", "uvicorn"],
    "teacher": ["onnx", "onnxruntime"],
}
MAX_COUNT = 100_000


class UserError(ValueError):
    """A mistake in a path, setting or file."""


class TrainingError(RuntimeError):
    """Training cannot go on. The last checkpoint and the best bundle are unharmed."""


class ExportError(RuntimeError):
    """An export failed, or did not give the model's own vectors, and was not kept."""


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise UserError(f"{name} cannot be {value!r}. Choose one of {', '.join(choices)}.")


def check_version(subject: object, version: int, latest: int) -> None:
    if version > latest:
        raise UserError(
            f"{subject} has format {version}, and this release reads up to {latest}. "
            "Install a newer skipthought."
        )


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _EXTRAS[extra]))


def needs_extra(extra: str) -> str:
    return f"needs the extra skipthought[{extra}]. In the checkout, run pip install '.[{extra}]'"


def require_extra(purpose: str, extra: str) -> None:
    if not has_extra(extra):
        raise UserError(f"{purpose} {needs_extra(extra)}.")


def check_count(name: str, value: object) -> None:
    if not isinstance(value, numbers.Integral) or not 1 <= int(value) <= MAX_COUNT:
        raise UserError(f"{name} cannot be {value!r}. Give a number from 1 to {MAX_COUNT:,}.")
