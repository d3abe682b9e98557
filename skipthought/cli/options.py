"""The group of commands, the options that they share, and how an error becomes an exit status."""

from __future__ import annotations

import errno
import itertools
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from skipthought.base.console import showing_log, without_controls
from skipthought.base.errors import ExportError, TrainingError, UserError
from skipthought.base.registry import load_plugin
from skipthought.base.signals import exiting_on_termination
from skipthought.documents.files import FORMATS
from skipthought.version import VERSION

_BAD_PATH = (errno.EACCES, errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_COMMANDS_BY_JOB = {
    "Train and evaluate": ["train", "prepare", "evaluate"],
    "Use a model": ["encode", "generate", "score", "neighbors", "tokenize", "info"],
    "Ship a model": ["export", "expand", "combine"],
    "Topics and classes": ["topics", "label", "suggest", "classify", "audit"],
    "Search": ["index", "search", "duplicates", "serve"],
}
# The folder of `apps/` whose commands.py adds each of these.
_APPLICATIONS = {
    **dict.fromkeys(["suggest", "classify", "audit"], "classify"),
    **dict.fromkeys(["index", "search", "duplicates"], "search"),
    **dict.fromkeys(["serve", "label"], "serve"),
    "topics": "topics",
}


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


def _plugin_option(hidden: bool) -> Any:
    def load(_: click.Context, __: click.Parameter, sources: list[str]) -> None:
        try:
            for source in sources:
                load_plugin(source)
        except UserError as error:
            raise click.UsageError(str(error)) from None

    meaning = "Import this first, for its encoders and objectives. May be repeated."
    options: Any = {"multiple": True, "expose_value": False, "callback": load, "hidden": hidden}
    return click.option("--plugin", metavar="FILE_OR_MODULE", help=meaning, **options)


class _Group(click.Group):
    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        """--plugin may also follow the command's name, as it must for train.py and export.py."""
        super().add_command(_plugin_option(hidden=True)(cmd), name)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _APPLICATIONS and find_spec("skipthought.apps"):
            import_module(f"skipthought.apps.{_APPLICATIONS[cmd_name]}.commands")
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = itertools.chain(*_COMMANDS_BY_JOB.values())
        return [name for name in names if self.get_command(ctx, name)]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for job, names in _COMMANDS_BY_JOB.items():
            commands = [self.commands[name] for name in names if name in self.commands]
            rows = [(f"{each.name:{width}}", each.get_short_help_str()) for each in commands]
            if rows:
                with formatter.section(job):
                    formatter.write_dl(rows)


@click.group(
    cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(VERSION, prog_name="skipthought")
@_plugin_option(hidden=False)
def main() -> None:
    """Train a skip-thought sentence encoder on your own text; encode, classify and search.

    MODEL is a run folder, a bundle, or hf:OWNER/NAME. INPUT is a file with one text a line,
    or - for standard input. For encode, classify, suggest, tokenize and neighbors it may also be
    a CSV, Excel or JSONL table, or documents such as `index` reads.
    """


main.command_class = Command
model = click.argument("model")
input_lines = click.argument("lines", metavar="INPUT")
encoding = click.option("--encoding", default="utf-8", help="The input's text encoding.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
bundle_output = click.option(
    "--output",
    metavar="FOLDER",
    required=True,
    help="A folder for the new bundle.",
)
device = click.option("--device", type=click.Choice(["cpu", "gpu"]), default="cpu")
direction = click.option("--direction", type=click.Choice(["next", "previous"]), default="next")
text_fields = click.option(
    "--text-field",
    "text_fields",
    metavar="NAME",
    multiple=True,
    help="The field that holds a row's text. Repeat it to join several. Default: text or, with "
    "a MODEL, those that it was trained on.",
)


document_format = click.option(
    "--format",
    type=click.Choice(FORMATS),
    help="Default: by each file's suffix. With documents, each line is one.",
)
