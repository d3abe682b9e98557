"""Files from Hugging Face repositories. Each is fetched by name: a mirror may list none."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Sequence

from skipthought.base.errors import UserError, require_extra

HUB_PREFIX = "hf:"


def is_on_hub(source: object) -> bool:
    return isinstance(source, str) and source.startswith(HUB_PREFIX)


def download(source: str, required: str, optional: Sequence[str] = ()) -> Path:
    """The folder of `hf:owner/name` or `hf:owner/name@revision`, in huggingface_hub's cache.

    `required` is fetched last. So with no network, a cache that has it has the others too.
    """
    try:
        for name in optional:
            _fetch(source, name)
        file = _fetch(source, required)
    except ConnectionError as error:
        try:
            file = _fetch(source, required, from_cache=True)
        except ConnectionError:
            raise _cannot_fetch(source, str(error)) from None
    if not file:
        raise _cannot_fetch(source, f"found no {required} there")
    return file.parents[required.count("/")]


def has_file(source: str, name: str) -> bool:
    """Whether the repository has the file or, with no network, the cache has it."""
    try:
        return _fetch(source, name) is not None
    except ConnectionError:
        return False


def _fetch(source: str, name: str, from_cache: bool = False) -> Path | None:
    """The cached file, or None if the hub answers that there is no such file."""
    require_extra(source, "hub")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import disable_progress_bars

    if not sys.stderr.isatty():
        disable_progress_bars()
    repository, revision = _repository_and_revision(source)
    try:
        file = hf_hub_download(repository, name, revision=revision, local_files_only=from_cache)
    except Exception as error:  # its own, and those of whichever HTTP client it uses
        # A mirror's 404 lacks the hub's headers, and so arrives as the cause of another error.
        for each in (error, error.__cause__):
            if getattr(getattr(each, "response", None), "status_code", None) == 404:
                return None
        raise ConnectionError(" ".join(str(error).split())[:300]) from None
    return Path(file)


def _repository_and_revision(source: str) -> tuple[str, str | None]:
    repository, _, revision = source[len(HUB_PREFIX) :].partition("@")
    return repository, revision or None


def _cannot_fetch(source: str, reason: str) -> UserError:
    repository, revision = _repository_and_revision(source)
    wanted = f"{repository} --revision {revision}" if revision else repository
    return UserError(
        f"Cannot fetch {source} ({reason}). Check its name. If this machine has no network, "
        f"run `hf download {wanted} --local-dir FOLDER` on another, and give that folder."
    )
