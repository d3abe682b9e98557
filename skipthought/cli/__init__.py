"""The `skipthought` command: it parses, calls the API, and prints."""

from skipthought.cli import classifying, generation, searching, vectors  # noqa: F401  # each adds its commands
from skipthought.cli.models import export
from skipthought.cli.options import main
from skipthought.cli.training import train

__all__ = ["export", "main", "train"]
