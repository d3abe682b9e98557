"""How a command ends: an error that a user can act on becomes one message and an exit status."""

from __future__ import annotations

import errno
import os
import sys
from typing import Any

import click

from skipthought.base.console import showing_log, without_controls
from skipthought.base.errors import ExportError, TrainingError, UserError
from skipthought.base.signals import exiting_on_termination

_BAD_PATH = (errno.EACCES, errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Failure(click.ClickException):
    def format_message(self) -> str:
        return without_controls(self.message)


class _Mistake(_Failure):
    exit_code = 2


class Command(click.Command):
    def get_short_help_str(self, limit: int = 45) -> str:
        return super().get_short_help_str(200)  # the list of commands wraps it, and cuts nothing

    def invoke(self, ctx: click.Context) -> Any:
        _stand_in_for_closed_streams()
        try:
            _check_texts(ctx.params)
            with exiting_on_termination(), showing_log(always=True):
                super().invoke(ctx)
                sys.stdout.flush()
        except UserError as error:
            raise _Mistake(str(error)) from None
        except (ExportError, TrainingError) as error:
            raise _Failure(str(error)) from None
        except MemoryError as error:
            raise _Failure(f"Out of memory. {error}".strip()) from None
        except OSError as error:
            if error.errno == errno.EPIPE:  # click ends quietly
                raise
            _drop_unwritable_output()
            if error.errno == errno.EBADF:
                raise _Failure("Standard output is closed.") from None
            place = f"{error.filename}: " if error.filename else ""
            message = f"{place}{error.strerror or error}."
            if error.errno in _NO_ROOM:
                message += " Free some space, and run the same command again."
            kind = _Mistake if error.errno in _BAD_PATH else _Failure
            raise kind(message) from None


def _stand_in_for_closed_streams() -> None:
    """A log may go nowhere, but a write of results must fail."""
    for name, access in [("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY)]:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), "w"))


def _check_texts(options: dict[str, Any]) -> None:
    for name in ("queries", "more_queries", "prefix", "phrases"):
        text = "".join(options.get(name) or "")
        if any("\ud800" <= each <= "\udfff" for each in text):
            raise UserError(f"{text[:80]!a} is not UTF-8 text. Set your terminal to UTF-8.")


def _drop_unwritable_output() -> None:
    """Python would try again as it exits, and print a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
