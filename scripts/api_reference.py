"""Writes docs/reference/api.md from the docstrings of the public names. It needs TensorFlow."""

from __future__ import annotations

import dataclasses
import inspect
import textwrap
from pathlib import Path
from typing import Any, Iterator

import skipthought
import skipthought.plugins
import skipthought.seq2seq

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "api.md"
_INTRODUCTION = """\
# API reference

These names and `skipthought.__version__` are public, and later releases keep them working.
`python scripts/api_reference.py` makes this page from their docstrings.
"""
_MADE_BY_FUNCTIONS = (skipthought.Model, skipthought.Index, skipthought.Topics)
_IN_THE_MODULES_DOCSTRING = (
    *("Estimator", "EstimatorSpec", "ModeKeys"),
    *("glorot", "ones", "orthogonal", "zeros"),
)
_WIDTH = 120


def page() -> str:
    sections = [_INTRODUCTION]
    for module in (skipthought, skipthought.plugins, skipthought.seq2seq):
        sections.append(f"## {module.__name__}\n")
        names = set(module.__all__) - {"__version__", *_IN_THE_MODULES_DOCSTRING}
        if module is not skipthought:
            sections.append(f"{inspect.cleandoc(module.__doc__)}\n")
            names -= set(skipthought.__all__)
        for name in sorted(names, key=lambda name: (name[0].isupper(), name)):
            sections += _entries(name, getattr(module, name))
        sections.append("")
    return "\n".join(sections)


def _entries(name: str, thing: Any) -> Iterator[str]:
    """An item of a list for it, and an inner one for each of its members."""
    if not thing.__doc__ or thing.__doc__.startswith(f"{name}("):  # a dataclass makes its own
        raise ValueError(f"{name} is public, and has no docstring.")
    usage = ""
    if dataclasses.is_dataclass(thing):
        usage = f"({', '.join(each.name for each in dataclasses.fields(thing))})"
    elif inspect.isfunction(thing) or (
        "__init__" in getattr(thing, "__dict__", ()) and thing not in _MADE_BY_FUNCTIONS
    ):
        usage = _parameters(thing)
    indent = "  " * name.count(".")
    text = f"- **`{name}`**{f'`{usage}`' if usage else ''}: {inspect.cleandoc(thing.__doc__)}"
    yield textwrap.fill(
        " ".join(text.replace("\n- ", " ").split()),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=f"{indent}  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    members = dict(vars(thing)) if inspect.isclass(thing) else {}
    for member, value in members.items():
        if not member.startswith("_") and isinstance(value, (property, type(page))):
            yield from _entries(f"{name}.{member}", value)


def _parameters(function: Any) -> str:
    signature = inspect.signature(function.__init__ if inspect.isclass(function) else function)
    own = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature([each for each in own if each.name != "self"]))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
