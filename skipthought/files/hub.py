"""Files from Hugging Face repositories."""

from __future__ import annotations

import sys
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
    folder = fetched(source, [required, *others])
    if not (folder / required).exists():
        raise UserError(f"{source} has no {required}. Is it the right repository?")
    return folder


def fetched(source: str, patterns: Sequence[str]) -> Path:
    """The same, with whichever files match. With no network, it is what the cache has."""
    try:
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils import disable_progress_bars
    except ImportError:
        raise UserError(
            f"{source} needs huggingface_hub. Install it, or the extra skipthought[hub]."
        ) from None
    if not sys.stderr.isatty():
        disable_progress_bars()
    repository, _, revision = source[len(HUB_PREFIX) :].partition("@")
    try:
        return Path(
            snapshot_download(repository, revision=revision or None, allow_patterns=list(patterns))
        )
    except Exception as error:  # its own, and those of whichever HTTP client it uses
        reason = " ".join(str(error).split())[:300]
        raise UserError(
            f"Cannot fetch {source} ({reason}). Check its name. If this machine has no network, "
            f"run `hf download {repository} --local-dir FOLDER` on another, and give that folder."
        ) from None
