"""Pages, mail, Word files and PDFs give all of their text, once."""

import base64
import zipfile

import openpyxl
import pytest

from skipthought import UserError
from skipthought.documents.document import Reading
from skipthought.documents.reading import read
from tests import toy

CASES = toy.ROOT / "tests" / "cases"
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
MATH = "http://schemas.openxmlformats.org/officeDocument/2006/math"


def document_of(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    (document,) = read(path, Reading())
    return document


def multipart(kind, *parts):
    body = "".join(f"--{kind}\n{part}\n" for part in parts)
    return f"Content-Type: multipart/{kind}; boundary={kind}\n\n{body}--{kind}--\n"


@pytest.mark.parametrize(
    "name, once",
    [
        ("filled-form.pdf", ["skylight", "Greenhouse", "What is broken"]),
        ("fake-bold.pdf", ["Evacuation plan", "Assembly point", "bookkeeper"]),
        ("header-footer.docx", ["llotments", "QX4471"]),
        ("text-boxes.docx", ["goggles", "extinguisher", "workshop"]),
        ("ruby.html", ["図書館", "温泉", "電車", "花火"]),
        ("hebrew-charset.eml", ["המעלית"]),
        ("korean-charset.eml", ["똠얌꿍"]),
    ],
)
def test_a_reported_file_gives_each_of_its_words_once(name, once):
    text = document_of(CASES / name).text
    assert [text.count(word) for word in once] == [1] * len(once)


@pytest.mark.parametrize(
    "content, expected",
    [
        ("<meta charset=windows-874><p>ไทย".encode("cp874"), "ไทย"),
        ('<!-- <meta charset="koi8-r"> --><meta charset="utf-8"><p>café</p>', "café"),
        (
            "<meta http-equiv=Content-Type content='text/html; charset=gb2312'>們".encode("gbk"),
            "們",
        ),
        ("<?xml version='1.0' encoding='koi8-r'?><p>да".encode("koi8-r"), "да"),
        ("<p>café".encode("utf-16"), "café"),
        ("<ruby>東<rp>(</rp><rt>とう</rt><rp>)</rp></ruby><ruby><rb>京</rb></ruby>都", "東京都"),
        ("<ruby>東<rt>とう<rb>京<rt>きょう</ruby>都", "東京都"),
        ("<ul><li hidden>x<li>refund</ul>", "refund"),
        ("<pre><div>a</div><div>b</div><button>Copy</button></pre>", "a\nb"),
        ("<h1>Top<p>one<p>two", "Top\n\none\n\ntwo"),
    ],
)
def test_a_page_is_read_as_a_browser_reads_it(tmp_path, content, expected):
    assert document_of(tmp_path / "a.html", content).text == expected


def test_a_page_that_nests_too_deeply_is_refused(tmp_path):
    with pytest.raises(UserError, match="nested over the limit"):
        document_of(tmp_path / "a.html", "<div>" * 30_000)


@pytest.mark.parametrize(
    "content, expected",
    [
        ("Use `a[^0-9]` here.", "Use a[^0-9] here."),
        ("<details>\nUse `List<String>` here.\n</details>", "Use List<String> here."),
        ("Refunds[^1] are slow.\n\n[^1]: Always.", "Refunds are slow.\n\nAlways."),
        ("See [this][1].\n\n[1]: https://a.example", "See this."),
    ],
)
def test_markdown_keeps_its_code_and_its_footnotes(tmp_path, content, expected):
    assert document_of(tmp_path / "a.md", content).text == expected


PLAIN = "Content-Type: text/plain\n\n"
HTML = "Content-Type: text/html\n\n"
FLOWED = "Content-Type: text/plain; format=flowed"


@pytest.mark.parametrize(
    "rest, expected",
    [
        (multipart("mixed", f"{PLAIN}a", "Content-Type: image/png\n\nxx", f"{PLAIN}b"), "a\n\nb"),
        (multipart("alternative", f"{PLAIN} ", f"{HTML}<p>refund</p>"), "refund"),
        (multipart("alternative", f"{PLAIN}plain", f"{HTML}<p>rich</p>"), "plain"),
        (
            multipart("mixed", f"{PLAIN}a", "Content-Type: message/rfc822\n\nSubject: T\n\nb"),
            "a\n\nT\n\nb",
        ),
        (multipart("mixed", f"{PLAIN}a", "Content-Disposition: attachment\n\nb"), "a"),
        (f"{FLOWED}; delsp=yes\n\nre \nfund", "refund"),
        (f"{FLOWED}\n\n> a \n> b \nc \nd\n-- \ne", "> a b \nc d\n-- \ne"),
        ("To: a@\n\nrefund", "refund"),
        ('To: "\nFrom: <\nDate: soon\n\nrefund', "refund"),
    ],
)
def test_a_message_gives_all_its_text(tmp_path, rest, expected):
    assert document_of(tmp_path / "a.eml", f"Subject: S\n{rest}").text == f"S\n\n{expected}"


@pytest.mark.parametrize(
    "label, codec, text",
    [
        ("gb2312", "gbk", "們"),
        ("ks_c_5601-1987", "cp949", "똠"),
        ("iso-8859-1", "cp1252", "“refund”"),
        ("windows-874", "cp874", "ไทย"),
        ("shift_jis", "cp932", "①"),
        ("utf-7", "utf-7", "é"),
    ],
)
def test_an_encodings_name_means_the_same_in_a_header_and_a_body(tmp_path, label, codec, text):
    data = text.encode(codec)
    subject = f"Subject: =?{label}?B?{base64.b64encode(data).decode()}?=\n"
    head = f"{subject}Content-Type: text/plain; charset={label}\n\n"
    assert document_of(tmp_path / "a.eml", head.encode() + data).text == f"{text}\n\n{text}"


@pytest.mark.parametrize(
    "rest",
    [
        multipart("encrypted", "Content-Type: application/pgp-encrypted\n\nVersion: 1"),
        "Content-Type: application/pkcs7-mime\n\nMIAG",
        "\n-----BEGIN PGP MESSAGE-----\nhQEM",
    ],
)
def test_an_encrypted_message_is_named(tmp_path, rest):
    with pytest.raises(UserError, match=r"a\.eml is encrypted"):
        document_of(tmp_path / "a.eml", f"Subject: S\n{rest}")


@pytest.mark.parametrize(
    "inner, expected",
    [
        ("<w:fldSimple><w:r><w:t>refund</w:t></w:r></w:fldSimple>", "refund"),
        ("<w:r><w:instrText>PAGE</w:instrText></w:r><w:r><w:t>7</w:t></w:r>", "7"),
        (
            "<w:r><w:ruby><w:rt><w:r><w:t>とう</w:t></w:r></w:rt>"
            "<w:rubyBase><w:r><w:t>東</w:t></w:r></w:rubyBase></w:ruby></w:r>",
            "東",
        ),
        ("<m:oMath><m:r><m:t>x=1</m:t></m:r></m:oMath>", "x=1"),
        (
            "<w:r><w:rPr><w:vanish/></w:rPr><w:t>a</w:t></w:r><w:del><w:r><w:t>b</w:t></w:r></w:del>"
            "<w:r><w:rPr><w:vanish w:val='0'/></w:rPr><w:t>c</w:t></w:r>",
            "c",
        ),
    ],
)
def test_a_word_file_gives_what_word_shows(tmp_path, inner, expected):
    with zipfile.ZipFile(CASES / "text-boxes.docx") as source:
        links = source.read("_rels/.rels")
    body = f"<w:body><w:p>{inner}</w:p></w:body>"
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr("_rels/.rels", links)
        content = f"<w:document xmlns:w='{WORD}' xmlns:m='{MATH}'>{body}</w:document>"
        archive.writestr("word/document.xml", content)
    assert document_of(tmp_path / "a.docx").text == expected


def test_a_pdf_that_needs_no_password_opens_and_a_title_that_is_not_text_is_none():
    document = document_of(CASES / "owner-password.pdf")
    assert "A gnu ran." in document.text
    assert document_of(CASES / "null-title.pdf").title is None


def test_a_workbook_gives_its_cells_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["text", "Due\ndate", "share", "zip", "amount"])
    sheet.append(["A gnu.", "soon", 0.5, 2134, 1.234, None, "a note beside the table"])
    sheet["C2"].number_format = "0%"
    sheet["D2"].number_format = "00000"
    book.save(tmp_path / "a.xlsx")
    fields = document_of(tmp_path / "a.xlsx").fields
    found = [fields[name] for name in ("due date", "share", "zip", "amount")]
    assert found == ["soon", "50%", "02134", "1.2340"]
