"""The configs that come with the package, by name."""

from __future__ import annotations

from pathlib import Path

from skipthought.files.reading import PathLike
from skipthought.system.errors import UserError

_PACKAGE = Path(__file__).parent.parent
# A wheel holds a copy of a checkout's configs/.
_FOLDER = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "configs"


def config_file(source: PathLike) -> PathLike:
    """A file of that name comes before a recipe. A folder, such as `books/`, does not."""
    if source == "-":
        return source
    path = Path(source).expanduser()
    if path.exists() and not path.is_dir():
        return path
    recipes = {file.stem: file for file in sorted(_FOLDER.glob("*.yaml"))}
    if source in recipes:
        return recipes[str(source)]
    raise UserError(
        f"The config {source} {'is a folder' if path.exists() else 'does not exist'}. Give a YAML "
        f"file, or one of the recipes: {', '.join(recipes)}."
    )
