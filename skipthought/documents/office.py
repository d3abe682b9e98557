"""The text of PDF files, Word and Excel files, and saved e-mail."""

from __future__ import annotations

import codecs
import csv
import email
import email.policy
import io
import itertools
import logging
import zipfile
from contextlib import contextmanager
from typing import Any, Iterator

from skipthought.documents.document import Block, Page, Reading, Unreadable
from skipthought.documents.web_pages import html_page
from skipthought.files.reading import PathLike, open_bytes
from skipthought.system.console import listed, log, printable
from skipthought.system.errors import UserError, require_extra

MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 100_000_000
MAX_PDF_PAGES = 10_000


def read_pdf(path: PathLike, _: Reading) -> Page:
    """Each page is a section, whose anchor makes a browser open the file there."""
    with _file_content(path, "PDF") as content:
        require_extra("A PDF file", "documents")
        from pypdf import PdfReader

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it mends
        reader = PdfReader(io.BytesIO(content))
        if len(reader.pages) > MAX_PDF_PAGES:
            raise Unreadable(f"{path} is over the limit of {MAX_PDF_PAGES:,} pages. Split it.")
        texts = [page.extract_text() for page in reader.pages]
        title = reader.metadata.title if reader.metadata else None
    blank = sum(not text.strip() for text in texts)
    if blank == len(texts):
        raise Unreadable(f"{path} has no text. If it is a scan, run OCR on it first.")
    if 2 * blank > len(texts):
        log.warning(
            f"{blank:,} of the {len(texts):,} pages of {path} have no text. Are they scans?"
        )
    blocks = []
    for number, text in enumerate(texts, 1):
        blocks += [Block("", "heading", f"page={number}"), Block(text)]
    return Page(blocks, {"title": title})


def read_word(path: PathLike, _: Reading) -> Page:
    with _file_content(path, "Word file") as content:
        require_extra("A Word file", "documents")
        import mammoth

        stream = _checked_archive(path, content)
        converted = mammoth.convert_to_html(
            stream, style_map="p[style-name='Title'] => h1:fresh", convert_image=lambda _: []
        )
    return html_page(converted.value)


def read_workbook(path: PathLike) -> Iterator[str]:
    """An Excel file's first sheet that has any cells, as the lines of a CSV file."""
    from openpyxl import load_workbook

    with _file_content(path, "workbook") as content:
        workbook = load_workbook(_checked_archive(path, content), read_only=True, data_only=True)
        sheets = {}
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some programs write a size that is too small
            if any(cell is not None for row in sheet.values for cell in row):
                sheets[sheet.title] = sheet
        table = io.StringIO(newline=None)
        for sheet in itertools.islice(sheets.values(), 1):
            csv.writer(table, quoting=csv.QUOTE_ALL).writerows(sheet.values)
    if len(sheets) > 1:
        first, *others = sheets
        log.warning(f"{path}: reading the sheet {printable(first)}, and not {listed(others)}.")
    return iter(table.getvalue().split("\n")[:-1])


def read_email(path: PathLike, reading: Reading) -> Page:
    """Its subject and its body. The encoding is for a body that names none of its own."""
    with _file_content(path, "message") as content:
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise Unreadable(f"{path} was saved as UTF-16. Save it as the mail program gave it.")
        # Spaces at a line's end are padding (RFC 2045), which Python's decoder would keep.
        lines = content.replace(codecs.BOM_UTF8, b"", 1).lstrip().splitlines()
        content = b"\n".join(map(bytes.rstrip, lines))
        message: Any = email.message_from_bytes(content, policy=email.policy.default)
        names = {"title": "subject", "from": "from", "to": "to"}
        fields = {field: str(message.get(header, "")) for field, header in names.items()}
        if message["date"] and message["date"].datetime:
            fields["date"] = message["date"].datetime.date().isoformat()
        body = message.get_body(("plain", "html"))
        blocks = [Block(fields["title"], "heading")]
        if body is not None:
            if body.get_content_charset():
                text = body.get_content()
            else:
                text = body.get_payload(decode=True).decode(reading.encoding)
            is_html = body.get_content_subtype() == "html"
            blocks += html_page(text).blocks if is_html else [Block("\n".join(text.splitlines()))]
    return Page(blocks, fields, ("from", "to", "date"))


@contextmanager
def _file_content(path: PathLike, kind: str) -> Iterator[bytes]:
    """Each library has errors of its own, so any is taken for a fault of the file."""
    try:
        with open_bytes(path) as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes. Split it.")
        yield content
    except UserError as error:
        raise Unreadable(str(error)) from None
    except Exception as error:
        reason = printable(str(error) or type(error).__name__, 100)
        raise Unreadable(f"{path} is damaged, locked, or not a {kind} ({reason}).") from None


def _checked_archive(path: PathLike, content: bytes) -> io.BytesIO:
    stream = io.BytesIO(content)
    parts = (each for each in zipfile.ZipFile(stream).infolist() if ".xml" in each.filename)
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise Unreadable(f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES:,} bytes.")
    return stream
