import gzip
import json

import pytest

from skipthought import UserError
from skipthought.documents.document import Reading
from skipthought.documents.reading import read

TEXTS = ['A cat, "Tom"; grey.', "Two\nlines", "", "Café"]
CLEAN = 'id,text\n1,"A cat, ""Tom""; grey."\n2,"Two\nlines"\n3,\n4,Café\n'


def texts_in(path, content, *names):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row.text for row in read(path, Reading(names or ["text"], plain_format="table"))]


@pytest.mark.parametrize(
    "name, content",
    [
        ("in.csv", CLEAN),
        ("in.csv.gz", gzip.compress(CLEAN.encode())),
        ("in.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n").replace("text", " Text ")),
        (
            "in.csv",
            'sep=;\nMy tickets;\n\ntext;id\n"A cat, ""Tom""; grey.";1\n"Two\nlines";2\n;3\nCafé;4',
        ),
        ("in.tsv", 'id\ttext\n1\tA cat, "Tom"; grey.\n2\t"Two\nlines"\n3\t\n4\tCafé\n'),
        ("in.csv", 'text\nA cat, "Tom"; grey.\n"Two\nlines"\n""\nCafé\n'),
        (
            "in.tsv",
            '"id"\t"text"\n"1"\t"A cat, ""Tom""; grey."\n"2"\t"Two\nlines"\n"3"\t""\n"4"\t"Café"',
        ),
        ("in.ndjson", "\n".join(json.dumps({"text": text or None}) for text in TEXTS)),
        ("unnamed", "\n".join(json.dumps({"text": text}) for text in TEXTS)),
    ],
    ids=range(9),
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name, content):
    assert texts_in(tmp_path / name, content) == TEXTS


def test_a_table_that_a_spreadsheet_garbled_is_refused(tmp_path):
    garbled = f"\ufeff{CLEAN}".encode().decode("cp1252")
    with pytest.raises(UserError, match="read as another encoding"):
        texts_in(tmp_path / "in.csv", garbled)


def test_bare_quotes_between_tabs_do_not_join_rows(tmp_path):
    rows = ['"Never', "again", 'a 5"', '"Yes" she said']
    content = "text\tid\n" + "".join(f"{text}\t{number}\n" for number, text in enumerate(rows))
    assert texts_in(tmp_path / "in.tsv", content) == rows


def test_several_fields_are_joined_as_paragraphs(tmp_path):
    content = '{"title": "A", "text": "b"}\n{"text": 7}\n{"title": "C", "text": NaN}'
    assert texts_in(tmp_path / "in.jsonl", content, "title", "text") == ["A\n\nb", "7", "C"]


@pytest.mark.parametrize(
    "name, content, message",
    [
        (
            "in.csv",
            "id,body\n1,a\n",
            "no text under 'text'. The columns are id, body. .*--text-field",
        ),
        ("in.csv", "id,text\n1,a\n2,b, c\n", "line 3: 3 cells"),
        ("in.csv", 'id,text\n1,"a\n2,b\n', "line 2: a quote is not closed"),
        ("in.csv", "id,text\n1,a ferry\0 left late\n", "line 2: it holds a NUL byte"),
        ("in.json", '[\n{"text": "a"}\n]', "line 1: expected one JSON object"),
        ("in.jsonl", '{"text": {"a": 1}}', "line 1: 'text' holds more than plain text"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        texts_in(tmp_path / name, content)


@pytest.mark.parametrize(
    "content",
    [
        "id,Body,type\n1,My parcel is late,email\n3,Call me back,text\n4,Hello,chat",
        "Body,type\nCall me back,text\nHello,chat",
        "Body,type\n\nLate,email\n\nCall me back,text\n\nHello,email",
        "My tickets\n\n,Body,type\n0,Call me back,text",
        "id;Body\n1;Call me, text, or write\n2;Hello, you, there",
        'id,Body\n1,"Send a\n\ntext\nplease"',
        "Body,type,,\nLate,email,,\nCall me,text,a,note\nHello,email,,",
        "Body\nHello\ntext\nmail",
    ],
)
def test_a_row_that_says_text_is_not_the_header(tmp_path, content):
    with pytest.raises(UserError, match="no text under 'text'. The columns are .*Body"):
        texts_in(tmp_path / "in.csv", content)


@pytest.mark.parametrize(
    "above",
    [
        "Tickets\nExported on Monday\n",
        "Tickets, March 2024\n",
        "Author,Ann\nExported,2024-01-31\n\n",
        "Text,\n,\n",
        "Text\n",
        "# A note\n" * 40,
    ],
)
def test_titles_and_notes_may_stand_above_the_header(tmp_path, above):
    assert texts_in(tmp_path / "in.csv", f"{above}Nr,text\n1,a\n2,text\n") == ["a", "text"]


@pytest.mark.parametrize(
    "second",
    ["id,label,text\n2,y,b", "\ufeffid,text,label\n2,b,y", '\ufeff"Text","ID","Label"\nb,2,y'],
)
def test_joined_files_are_each_read_by_their_own_header(tmp_path, second):
    (tmp_path / "in.csv").write_text(f"id,text,label\n1,a,x\n{second}", "utf-8")
    rows = [row for row in read(tmp_path / "in.csv", Reading(label_field="label")) if row.cells]
    assert [(row.id, row.text, row.labels) for row in rows] == [
        ("1", "a", ["x"]),
        ("2", "b", ["y"]),
    ]


@pytest.mark.parametrize("second", ["text,label", "id,body,label", "id;text;label"])
def test_a_joined_file_with_other_columns_is_refused(tmp_path, second):
    with pytest.raises(UserError, match="line 3: another header starts here"):
        texts_in(tmp_path / "in.csv", f"id,text,label\n1,a,x\n{second}\n")


def test_joined_files_of_one_column_are_known_by_the_mark(tmp_path):
    assert texts_in(tmp_path / "in.csv", "text\na\n\ufefftext\ntext") == ["a", "", "text"]


def test_a_row_whose_cells_happen_to_be_names_is_a_row(tmp_path):
    assert texts_in(tmp_path / "in.csv", "id,text,label\n1,label,text\n2,a,b") == ["label", "a"]
