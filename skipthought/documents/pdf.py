"""The text of a PDF file."""

from __future__ import annotations

import threading
from contextlib import closing
from typing import Any

from skipthought.base.console import log
from skipthought.base.errors import require_extra
from skipthought.base.reading import PathLike
from skipthought.documents.document import Block, Page, Reading, Unreadable
from skipthought.documents.whole_files import file_content

MAX_PDF_PAGES = 10_000
_LOCK = threading.Lock()  # PDFium allows only one thread at a time
# PDFium joins the halves of a word that a hyphen broke, with one of these marks between them.
_LINE_ENDS = str.maketrans({"\x02": "-\n", "\ufffe": "-\n", "\r": None})


def read_pdf(path: PathLike, _: Reading) -> Page:
    """Each page is a section, whose anchor makes a browser open the file there."""
    with file_content(path, "PDF") as content, _LOCK:
        require_extra("A PDF file", "documents")
        import pypdfium2

        with closing(pypdfium2.PdfDocument(content)) as document:
            if len(document) > MAX_PDF_PAGES:
                raise Unreadable(f"{path} is over the limit of {MAX_PDF_PAGES:,} pages. Split it.")
            document.init_forms()
            texts = [_page_text(document, number) for number in range(len(document))]
            title = document.get_metadata_value("Title")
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


def _page_text(document: Any, number: int) -> str:
    """A page's own text, and then what its form's fields and other annotations show."""
    import pypdfium2.raw as pdfium

    with closing(document[number]) as page:
        text = _drawn_text(page)
        if not any(_is_drawn(page, index) for index in range(pdfium.FPDFPage_GetAnnotCount(page))):
            return text
        # Flattening draws them as the page's last object. It loses an inherited box and fonts.
        page.set_cropbox(*page.get_bbox())
        pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
    with closing(document[number]) as page:
        for index in range(pdfium.FPDFPage_CountObjects(page) - 1):
            pdfium.FPDFPageObj_SetIsActive(pdfium.FPDFPage_GetObject(page, index), False)
        return "\n".join(filter(None, [text, _drawn_text(page)]))


def _is_drawn(page: Any, index: int) -> bool:
    """Whether that annotation has an appearance that flattening would draw."""
    import pypdfium2.raw as pdfium

    annotation = pdfium.FPDFPage_GetAnnot(page, index)
    hiding = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_INVISIBLE
    is_drawn = (
        pdfium.FPDFAnnot_HasKey(annotation, b"AP")
        and not pdfium.FPDFAnnot_GetFlags(annotation) & hiding
        and pdfium.FPDFAnnot_GetSubtype(annotation) != pdfium.FPDF_ANNOT_POPUP
    )
    pdfium.FPDFPage_CloseAnnot(annotation)
    return is_drawn


def _drawn_text(page: Any) -> str:
    return page.get_textpage().get_text_bounded().translate(_LINE_ENDS)
