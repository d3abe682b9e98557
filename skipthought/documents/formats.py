"""Which format a file's name says that it has."""

from __future__ import annotations

from pathlib import Path

from skipthought.base.reading import PathLike

TABLES = ("csv", "jsonl", "xlsx")
SHEET_FORMATS = ("csv", "xlsx")  # in which `topics` writes its tables
TOPICS_TABLES = [f"topics.{format}" for format in SHEET_FORMATS]
FORMATS = (
    *("text", "markdown", "html", "pdf", "docx", "email"),
    *("documents", "jsonl", "csv", "xlsx", "fasttext", "sentences"),
)
_FORMATS = {
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".md", ".markdown", ".mdx"], "markdown"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    ".txt": "text",
    ".eml": "email",
    ".pdf": "pdf",
    ".docx": "docx",
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
}


def format_by_suffix(path: PathLike) -> str | None:
    """The last suffix decides. If it says nothing, as .gz or .bak does, the one before it does."""
    found = (_FORMATS.get(suffix.lower()) for suffix in reversed(Path(path).suffixes[-2:]))
    return next(filter(None, found), None)


def table_format(path: PathLike) -> str | None:
    format = format_by_suffix(path)
    return format if format in TABLES else None


def table_files(folder: Path) -> list[Path]:
    """Those that may be tasks. A .json file, such as an earlier results.json, is none."""
    files = (file for file in sorted(folder.iterdir()) if table_format(file) and file.is_file())
    return [
        file
        for file in files
        if file.suffix.lower() != ".json"
        and not file.name.startswith((".", "~$"))
        and file.name != "SOURCES.tsv"  # a list of credits
    ]
