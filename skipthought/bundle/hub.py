"""Bundles in Hugging Face repositories."""

from __future__ import annotations

from pathlib import Path

from skipthought.bundle.contents import MANIFEST, TARGET_VOCABULARY, VOCABULARY, WEIGHTS
from skipthought.errors import UserError

_PREFIX = "hf:"


def is_on_hub(source: object) -> bool:
    return isinstance(source, str) and source.startswith(_PREFIX)


def download(source: str) -> Path:
    """The folder of `hf:owner/name` or `hf:owner/name@revision`, in huggingface_hub's cache."""
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise UserError(
            f"{source} needs huggingface_hub. Install it, or the extra skipthought[hub]."
        ) from None
    repository, _, revision = source[len(_PREFIX) :].partition("@")
    names = [MANIFEST, VOCABULARY, TARGET_VOCABULARY, WEIGHTS]
    patterns = [*names, *(f"[0-9]*/{name}" for name in names)]
    try:
        folder = snapshot_download(repository, revision=revision or None, allow_patterns=patterns)
    except Exception as error:  # its own, and those of whichever HTTP client it uses
        reason = " ".join(str(error).split())
        raise UserError(f"Cannot fetch {source}: {reason}") from None
    if not Path(folder, MANIFEST).exists():
        raise UserError(f"{source} is not a skipthought model: it has no {MANIFEST}.")
    return Path(folder)
