"""Pages, mail, Word files and PDFs give all of their text, once."""

import base64
import io
import zipfile

import pytest

from skipthought import UserError
from skipthought.documents.document import Reading
from skipthought.documents.reading import read
from tests import toy

CASES = toy.ROOT / "tests" / "cases"
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
MATH = "http://schemas.openxmlformats.org/officeDocument/2006/math"
NAMESPACES = f"xmlns:w='{WORD}' xmlns:m='{MATH}'"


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
        ("a4-link.pdf", ["Invoice 4711 for Acme", "Body text"]),
        ("landscape-link.pdf", ["must not lose its last words"]),
        ("inherited-fonts-link.pdf", ["Hello"]),
        ("altchunk.docx", ["Cover.\n\nThe whole contract body."]),
        ("emoji.docx", ["Great service 😡", "😡"]),
        ("fraction.docx", ["Take 1/2 tablet"]),
        ("empty-title.xhtml", ["Chapter one begins here."]),
        ("euc-jp.html", ["①会議の資料"]),
        ("latin1-c1.html", ["café said", "hello"]),
        ("iso-2022-jp.eml", ["①会議 ｺﾝﾋﾞﾆ end"]),
        ("noboundary.eml", ["The body is here."]),
        ("stub-plain.eml", ["Your parcel 4471 is stuck at customs."]),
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
        ("10<sup>2</sup> m<sup>2</sup>, 1<sup>st</sup>, H<sub>2</sub>O", "10^2 m2, 1st, H2O"),
        ("<div hidden/>secret</div>shown", "shown"),
        ("<script>write('<script/>'); secret()</script>shown", "shown"),
        # Chromium's TextDecoder gives these.
        (b"<meta charset=utf-8>caf\xe9 noir", "caf\ufffd noir"),
        (b"<meta charset=euc-jp>\xa9\xa1\xb2\xf1\xb5\xc4\xf9\xa1", "\ufffd会議纊"),
        (b"<meta charset=shift_jis>\x85\x89\x89\xef\x8bc", "\ufffd会議"),
        (b"<meta charset=euc-kr>\xc9\xb0\xc8\xb8\xc0\xc7", "\ufffd회의"),
        (b"<meta charset=big5>\xa3\xe1\x81\xb0\xb7|\xc4\xb3", "€\ufffd會議"),
        (b"<meta charset=gbk>\x80\xbb\xe1\xd2\xe9", "€会议"),
        (b"<meta charset=iso-2022-jp>\x1b$B2q5\x1b(B end", "会\ufffd end"),
        ("déjà vu".encode() + b"\xff", "déjà vu\ufffd"),
    ],
)
def test_a_page_is_read_as_a_browser_reads_it(tmp_path, content, expected):
    assert document_of(tmp_path / "a.html", content).text == expected


@pytest.mark.parametrize(
    "content", [b"<p>\ncaf\xe9", "<meta charset=utf-8>\nСовсем другая кодировка".encode("cp1251")]
)
def test_a_page_in_another_encoding_is_refused(tmp_path, content):
    with pytest.raises(UserError, match=r"a\.html, line 2: this is not utf-8 .* --encoding"):
        document_of(tmp_path / "a.html", content)


@pytest.mark.parametrize(
    "name, content, expected",
    [
        ("a.html", "<title/><script src='a>b' /><style/><textarea/>a<br/>b", "a\nb"),
        ("a.xhtml", "<nav/><div hidden=''/><p>a<br/><![CDATA[<b> & c]]></p>", "a\n<b> & c"),
        ("a.html", "<html xmlns='http://www.w3.org/1999/xhtml'><noscript/><select/>a", "a"),
    ],
)
def test_a_self_closed_element_holds_nothing(tmp_path, name, content, expected):
    assert document_of(tmp_path / name, content).text == expected


@pytest.mark.parametrize(
    "start, repeated",
    [("", "<article>"), ("", "<b></span>"), ("<template>", "<i>"), ("<table>", "<x-y>")],
)
def test_a_page_that_nests_too_deeply_is_refused(tmp_path, start, repeated):
    with pytest.raises(UserError, match=r"a\.html has elements nested over the limit"):
        document_of(tmp_path / "a.html", start + repeated * 63_000)


@pytest.mark.parametrize(
    "start, repeated",
    [("", "<p><span>x"), ("<table>", "<tr><td><div>x"), ("", "<script>'<div>'</script>x")],
)
def test_a_flat_page_with_unclosed_tags_is_read(tmp_path, start, repeated):
    assert document_of(tmp_path / "a.html", start + repeated * 21_000).text.count("x") == 21_000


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
        (multipart("alternative", f"{PLAIN}*Pay* <https://a.example>", f"{HTML}<b>Pay"), "Pay"),
        (multipart("alternative", f"{PLAIN}会議の\n資料", f"{HTML}会議の資料"), "会議の資料"),
        (multipart("alternative", f"{PLAIN}refund", f"{HTML}<img src=a>"), "refund"),
        (multipart("alternative", f"{PLAIN}refund", f"{HTML}Logo"), "Logo\n\nrefund"),
        ("Content-Type: multipart/mixed\n\nrefund", "refund"),
        (
            multipart("mixed", f"{PLAIN}a", "Content-Type: image/png\n\nxx").replace(
                "=mixed", "=b"
            ),
            "a",
        ),
        (
            multipart("mixed", f"{PLAIN}a", "Content-Type: message/rfc822\n\nSubject: T\n\nb"),
            "a\n\nT\n\nb",
        ),
        (multipart("mixed", f"{PLAIN}a", "Content-Disposition: attachment\n\nb"), "a"),
        (f"{FLOWED}; delsp=yes\n\nre \nfund", "refund"),
        (f"{FLOWED}\n\n> a \n> b \nc \nd\n-- \ne", "> a b \nc d\n-- \ne"),
        ("\nA refund is due.\0", "A refund is due."),
        ("To: a@\n\nrefund", "refund"),
        ('To: "\nFrom: <\nDate: soon\n\nrefund', "refund"),
    ],
)
def test_a_message_gives_all_its_text(tmp_path, rest, expected):
    assert document_of(tmp_path / "a.eml", f"Subject: S\n{rest}").text == f"S\n\n{expected}"


def test_a_version_with_no_charset_uses_its_own_or_gives_way_to_another(tmp_path, capsys):
    plain = "Content-Type: text/plain; charset=latin1\n\ncafé"
    for markup, is_named in [("<meta charset=latin1>café", False), ("café", True)]:
        content = "Subject: S\n" + multipart("alternative", plain, HTML + markup)
        assert document_of(tmp_path / "a.eml", content.encode("latin-1")).text == "S\n\ncafé"
        assert ("one version of a message is left out" in capsys.readouterr().err) == is_named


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


def word_file(body, styles="", parts=()):
    """Each of the other parts is its kind of link, its name and its content."""
    parts = [("styles", "styles.xml", f"<w:styles {NAMESPACES}>{styles}</w:styles>"), *parts]
    link = "<Relationship Id='{1}' Type='http://a.example/{0}' Target='{1}'/>".format
    kinds = {"htm": "text/html", "mht": "message/rfc822", "txt": "text/plain", "rtf": "text/rtf"}
    types = (f"<Default Extension='{key}' ContentType='{kind}'/>" for key, kind in kinds.items())
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", f"<Types>{''.join(types)}</Types>")
        archive.writestr("_rels/.rels", f"<a>{link('officeDocument', 'main.xml')}</a>")
        archive.writestr("_rels/main.xml.rels", f"<a>{''.join(link(*each) for each in parts)}</a>")
        archive.writestr("main.xml", f"<w:document {NAMESPACES}>{body}</w:document>")
        for _, name, content in parts:
            archive.writestr(name, content)
    return stream.getvalue()


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def math(tag, *parts, **named):
    inner = "".join(parts) + "".join(math(name, part) for name, part in named.items())
    return f"<m:{tag}>{inner}</m:{tag}>"


RAISED = "<w:vertAlign w:val='superscript'/>"
ONE, TWO, SUM = run("1"), run("2"), run("a+b")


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
        (math("oMath", TWO, math("f", num=ONE, den=TWO), ONE), "2 1/2 1"),
        (math("f", num=SUM, den=math("sSup", e=TWO, sup=ONE)), "(a+b)/(2^1)"),
        (math("f", num=ONE, den=run("x")) + run("y"), "1/x y"),
        (math("d", e=math("f", fPr="<m:type m:val='noBar'/>", num=TWO, den=ONE)), "(2; 1)"),
        (math("sSubSup", e=run("x"), sub=ONE, sup=TWO), "x_1^2"),
        (math("rad", deg="", e=TWO) + math("rad", deg=ONE, e=TWO), "√(2)root(1, 2)"),
        (math("d", e=math("m", 2 * math("mr", math("e", ONE), math("e", TWO)))), "(1, 2; 1, 2)"),
        (math("nary", naryPr="<m:chr m:val='∑'/>", sub=ONE, sup=TWO, e=ONE), "∑_1^2 1"),
        (math("oMathPara", math("oMath", ONE), math("oMath", TWO)), "1 2"),
        (
            run("10") + run("1", RAISED) + run("2", RAISED) + run(" m") + run("2", RAISED),
            "10^12 m2",
        ),
        (run("5 ") + "<w:r><w:sym w:font='Symbol' w:char='F06D'/><w:t>g</w:t></w:r>", "5 μg"),
        (run("\uf0b3", "<w:rFonts w:ascii='Symbol'/>") + TWO, "≥2"),
        (f"{ONE}<w:r><w:sym w:font='Webdings' w:char='F021'/></w:r>{TWO}", "1 2"),
        (
            f"<w:AlternateContent><w:Choice><w:new/></w:Choice><w:Fallback>{ONE}</w:Fallback>"
            "</w:AlternateContent><w:AlternateContent><w:Choice><w:drawing/></w:Choice>"
            f"<w:Fallback>{run('This chart is not available')}</w:Fallback></w:AlternateContent>",
            "1",
        ),
    ],
)
def test_a_word_file_gives_what_word_shows(tmp_path, inner, expected):
    assert document_of(tmp_path / "a.docx", word_file(f"<w:p>{inner}</w:p>")).text == expected


HIDES = "<w:rPr><w:vanish/></w:rPr>"
SHOWS = "<w:rPr><w:vanish w:val='false'/></w:rPr>"
STYLES = "".join(
    f"<w:style w:type='{kind}' w:styleId='{name}'>{content}</w:style>"
    for kind, name, content in [
        ("character", "C", HIDES),
        ("paragraph", "P", HIDES),
        ("paragraph", "Child", "<w:basedOn w:val='P'/>"),
        ("paragraph", "Again", f"<w:basedOn w:val='Child'/>{HIDES}"),
        ("paragraph", "Shown", f"<w:basedOn w:val='P'/>{SHOWS}"),
        ("paragraph", "Circle", "<w:basedOn w:val='Circle'/>"),
        ("table", "T", HIDES),
        ("table", "Top", f"<w:tblStylePr w:type='firstRow'>{HIDES}</w:tblStylePr>"),
    ]
)
BY_DEFAULT = f"<w:docDefaults><w:rPrDefault>{HIDES}</w:rPrDefault></w:docDefaults>"
DEFAULT_STYLE = f"<w:style w:type='paragraph' w:default='1' w:styleId='N'>{HIDES}</w:style>"


def paragraph(text, style=None, properties=""):
    named = f"<w:pPr><w:pStyle w:val='{style}'/></w:pPr>" if style else ""
    return f"<w:p>{named}{run(text, properties)}</w:p>"


def table(style, look, *cells):
    rows = "".join(f"<w:tr><w:tc>{cell}</w:tc></w:tr>" for cell in cells)
    properties = f"<w:tblStyle w:val='{style}'/><w:tblLook w:val='{look}'/>"
    return f"<w:tbl><w:tblPr>{properties}</w:tblPr>{rows}</w:tbl>"


@pytest.mark.parametrize(
    "styles, body",
    [
        ("", paragraph("x", None, "<w:rStyle w:val='C'/>") + paragraph("a", "Circle")),
        ("", paragraph("x", "Child") + paragraph("x", "Again") + paragraph("a", "Shown")),
        ("", paragraph("a", "P", "<w:rStyle w:val='C'/>")),  # each style toggles
        ("", paragraph("a", "P", "<w:vanish w:val='0'/>") + paragraph("x", "P", "<w:vanish/>")),
        ("", table("T", "0000", paragraph("x")) + paragraph("a")),
        ("", table("Top", "0020", paragraph("x"), paragraph("a"))),
        ("", table("Top", "0000", paragraph("a"))),
        (BY_DEFAULT, paragraph("x") + paragraph("x", "P") + paragraph("a", "Shown")),
        (DEFAULT_STYLE, paragraph("x") + paragraph("x", "Unknown") + paragraph("a", "Circle")),
    ],
)
def test_text_that_a_style_hides_is_left_out(tmp_path, styles, body):
    assert document_of(tmp_path / "a.docx", word_file(body, STYLES + styles)).text == "a"


def test_a_note_is_hidden_by_its_style_or_with_its_mark(tmp_path):
    marks = (
        f"<w:p><w:r>{HIDES}<w:footnoteReference w:id='1'/></w:r>"
        "<w:r><w:footnoteReference w:id='2'/></w:r></w:p>"
    )
    notes = (
        f"<w:footnotes {NAMESPACES}><w:footnote w:id='1'>{paragraph('x')}</w:footnote>"
        f"<w:footnote w:id='2'>{paragraph('a')}{paragraph('x', 'P')}</w:footnote></w:footnotes>"
    )
    content = word_file(marks, STYLES, [("footnotes", "notes.xml", notes)])
    assert document_of(tmp_path / "a.docx", content).text == "a"
    assert document_of(CASES / "hidden-style.docx").text == "Shown."


def embedding(name, content, times=1):
    body = paragraph("a") + f"<w:altChunk w:id='{name}'/>" * times + paragraph("z")
    return word_file(body, parts=[("aFChunk", name, content)])


@pytest.mark.parametrize(
    "name, content",
    [
        ("b.htm", b"<meta charset=latin1><p>caf\xe9"),
        ("b.mht", multipart("related", f"{HTML}<p>café")),
        ("b.txt", "café".encode("utf-16")),
        ("b.docx", word_file(paragraph("café") + paragraph("x", "P"), STYLES)),
    ],
    ids=["page", "archive", "text", "word"],
)
def test_an_embedded_file_is_read_in_its_place(tmp_path, name, content):
    assert document_of(tmp_path / "a.docx", embedding(name, content)).text == "a\n\ncafé\n\nz"


def test_an_embedded_file_of_another_kind_is_named_and_all_count_to_the_limit(
    tmp_path, capsys, monkeypatch
):
    assert document_of(tmp_path / "a.docx", embedding("b.rtf", r"{\rtf1 b}")).text == "a\n\nz"
    assert "a.docx (text/rtf) cannot be read" in capsys.readouterr().err
    monkeypatch.setattr("skipthought.documents.whole_files.MAX_UNPACKED_BYTES", 50_000)
    with pytest.raises(UserError, match="unpacks to over the limit"):
        document_of(tmp_path / "a.docx", embedding("b.txt", "b" * 10_000, times=6))


@pytest.mark.parametrize("flags, expected", [(4, ["Hello", "Refund"]), (2, ["Hello"])])
@pytest.mark.parametrize("inherited", ["", "/Rotate 90", "/CropBox [0 700 842 1191]"])
def test_a_form_on_a_page_that_inherits_its_box_and_fonts(tmp_path, inherited, flags, expected):
    def stream(head, text):
        return f"<< {head} /Length {len(text)} >>\nstream\n{text}\nendstream"

    font = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [5 0 R] >> >>",
        f"<< /Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 842 1191] {inherited} {font} "
        "/Encoding << /Differences [49 /H /e /l /o] >> >> >> >> >>",
        "<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Annots [5 0 R] >>",
        stream("", "BT /F 12 Tf 700 1100 Td (12334) Tj ET"),
        f"<< /Subtype /Widget /FT /Tx /T (a) /V (Refund) /F {flags} /Rect [700 900 800 920] "
        "/AP << /N 6 0 R >> >>",
        stream(f"/BBox [0 0 100 20] {font} >> >> >>", "BT /F 12 Tf 2 5 Td (Refund) Tj ET"),
    ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    content = f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF"
    assert document_of(tmp_path / "a.pdf", content).text.split() == expected


def test_a_pdf_that_needs_no_password_opens_and_a_title_that_is_not_text_is_none():
    document = document_of(CASES / "owner-password.pdf")
    assert "A gnu ran." in document.text
    assert document_of(CASES / "null-title.pdf").title is None
