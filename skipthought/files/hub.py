"""Files from Hugging Face repositories."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from skipthought.system.errors import UserError

HUB_PREFIX = "hf:"


def is_on_hub(source: object) -> bool:
    return isinstance(source, str) and source.startswith(HUB_PREFIX)


def download(source: str, required: str, others: Sequence[str] = ()) -> Path:
    """The folder of `hf:owner/name` or `hf:owner/name@revision`, in huggingface_hub's cache.

    Only the file `required` is fetched, and those that match the patterns of `others`.
    """
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise UserError(
            f"{source} needs huggingface_hub. Install it, or the extra skipthought[hub]."
        ) from None
    repository, _, revision = source[len(HUB_PREFIX) :].partition("@")
    patterns = [required, *others]
    try:
        folder = snapshot_download(repository, revision=revision or None, allow_patterns=patterns)
    except Exception as error:  # its own, and those of whichever HTTP client it uses
        reason = " ".join(str(error).split())
        raise UserError(f"Cannot fetch {source}: {reason}") from None
    if not Path(folder, required).exists():
        raise UserError(f"{source} has no {required}. Is it the right repository?")
    return Path(folder)
