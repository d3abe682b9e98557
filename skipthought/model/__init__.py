"""A trained model: how it is stored, run and exported. `api.py` has its public face."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name != "Model":  # which stored pickles look for here
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.api").Model
