"""The `skipthought` command: it parses, calls the API, and prints. Each file adds its commands."""

from skipthought.base.signals import ending_at_ctrl_c

with ending_at_ctrl_c():  # these imports are most of a short command's time
    from skipthought.cli import generation, vectors  # noqa: F401
    from skipthought.cli.options import main
    from skipthought.cli.training import export, train

__all__ = ["export", "main", "train"]
