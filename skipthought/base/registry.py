"""Parts that are added by name: the framework's own, the applications' and a user's.

A stored model or run only names its parts. Code is imported only because the user gave it to
--plugin, imported it, or installed a package that has it as an entry point.
"""

from __future__ import annotations

import sys
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, Callable, Generic, Iterable, TypeVar

from skipthought.base.errors import UserError

Part = TypeVar("Part")

PLUGIN_ADVICE = (
    "If a plug-in adds it, run `skipthought --plugin FILE COMMAND …`, or import the plug-in first."
)
_ENTRY_POINTS = "skipthought.plugins"
_APPLICATIONS = "skipthought.apps"
loaded_plugins: list[str] = []  # for a spawned process to load too


class Registry(Generic[Part]):
    def __init__(self, kind: str) -> None:
        """`kind` is what a message calls one of its parts."""
        self._kind = kind
        self._parts: dict[str, Part] = {}

    def register(self, name: str) -> Callable[[Any], Any]:
        if not isinstance(name, str) or not name.isidentifier():
            raise UserError(f"Name the {self._kind} with letters, digits and _, not {name!r}.")

        def add(part: Any) -> Any:
            # A notebook's cell may run twice, and that registers the same part again.
            if name in self._parts and _origin(self._parts[name]) != _origin(part):
                raise UserError(f"The {self._kind} {name} exists already. Choose another name.")
            self._parts[name] = part
            return part

        return add

    def __contains__(self, name: str) -> bool:
        return name in self._parts or name in self.all()

    def __getitem__(self, name: str) -> Part:
        if name not in self:
            raise UserError(
                f"The {self._kind} {name[:100]!r} is not registered. Those that are: "
                f"{', '.join(self._parts) or 'none'}. {PLUGIN_ADVICE}"
            )
        return self._parts[name]

    def all(self) -> dict[str, Part]:
        _load_installed()
        return self._parts


def load_plugin(source: str) -> None:
    """Imports a file of Python, or a module by its name."""
    loaded_plugins.append(source)
    path = Path(source).expanduser()
    if path.suffix != ".py" and not path.is_file():
        if not all(map(str.isidentifier, source.split("."))) or not _can_import(source):
            raise UserError(
                f"--plugin {source}: there is no such module. For a file, give its path."
            )
        import_module(source)
        return
    spec = spec_from_file_location(f"skipthought_plugin_{path.stem}", path)
    if not path.is_file() or not spec or not spec.loader:
        raise UserError(f"--plugin {source}: there is no such file of Python.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)


@lru_cache(maxsize=None)
def _load_installed() -> None:
    """Not at import, because the search for entry points would slow every short command."""
    if _can_import(f"{_APPLICATIONS}.registration"):
        import_module(f"{_APPLICATIONS}.registration")
    for entry in _entry_points():
        entry.load()


def _entry_points() -> Iterable[Any]:
    if sys.version_info >= (3, 10):
        from importlib.metadata import entry_points
    else:
        from importlib_metadata import entry_points
    return entry_points(group=_ENTRY_POINTS)


def _can_import(module: str) -> bool:
    parent = module.rpartition(".")[0]
    return (not parent or _can_import(parent)) and find_spec(module) is not None


def _origin(part: object) -> tuple[object, ...]:
    return getattr(part, "__module__", None), getattr(part, "__qualname__", part)
