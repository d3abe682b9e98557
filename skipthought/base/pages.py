"""What every page shares: a style sheet, a script that shows users' texts, and a report's frame."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

STYLE_SHEET = Path(__file__).with_suffix(".css")
SCRIPT = Path(__file__).with_suffix(".js")


def render_page(template: str, **values: Any) -> str:
    """`template` is a path in the package, and extends base/pages.html. Every value is escaped."""
    pages = Environment(loader=PackageLoader("skipthought", "."), autoescape=True)
    pages.filters["number"] = "{:,}".format
    pages.filters["counted"] = lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}"
    shared = {"style_sheet": STYLE_SHEET.read_text("utf-8"), "script": SCRIPT.read_text("utf-8")}
    return pages.get_template(template).render(shared=shared, **values)
