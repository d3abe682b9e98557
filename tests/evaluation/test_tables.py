import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skipthought
from skipthought import UserError
from skipthought.base.console import showing_log
from skipthought.evaluation import tables
from tests import toy

CASES = toy.ROOT / "tests" / "cases"
LABELLED = [('a cat, "Tom"', "pet"), ("café; mat", "home")] * 3
CLEAN = '"a cat, ""Tom""",pet\ncafé; mat,home\n' * 3


def numbered(prefix):
    return "".join(f"{prefix}{n},{line}\n" for n, line in enumerate(CLEAN.splitlines()))


def read(folder, text, columns=()):
    (folder / "mine.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return tables.read_table_task(folder / "mine.csv", "utf-8", columns).test


@pytest.mark.parametrize(
    "text, columns",
    [
        (CLEAN, ()),
        ("\ufeffReview,Topic\r\n" + CLEAN.replace("\n", "\r\n"), ()),
        ("Rezension,Thema\n" + CLEAN, ()),
        (
            "sep=;\nMy survey;;\n;;\n" + '"a cat, ""Tom""";Pet ;\n"café; mat";home;\n' * 3 + ";;\n",
            (),
        ),
        ('pet\ta cat, "Tom"\nhome\tcafé; mat\n' * 3, ()),
        ("ID,Label,Text\n" + '1,pet,"a cat, ""Tom"""\n2,home,café; mat\n' * 3, ()),
        ("id,text,category\n" + numbered(""), ()),
        (",review,sentiment\n" + numbered(""), ()),
        ("date,review,stars\n" + numbered("2024-01-1"), ()),
        ("Reviews, March 2024\ntext,label\n" + CLEAN, ()),
        ("Nr,Satz,Art\n" + numbered(""), ["satz", "Art"]),
        (numbered(""), ["2", "3"]),
    ],
    ids=range(12),
)
def test_a_labelled_table_reads_the_same_however_it_was_saved(tmp_path, text, columns):
    assert [(text, label) for (text,), label in zip(*read(tmp_path, text, columns))] == LABELLED


@pytest.mark.parametrize(
    "text",
    [
        'a,"b, c",4.5\nd,e,1\n',
        "One;Two;Score\na;b, c;4,5\nd;e;1\n",
        "4.5\ta\tb, c\n1\td\te",
        'id,score,sentence1,sentence2\n1,4.5,a,"b, c"\n2,1,d,e\n',
    ],
)
def test_a_table_of_pairs_reads_the_same_however_it_was_saved(tmp_path, text):
    texts, gold = read(tmp_path, text)
    assert texts == [("a", "b, c"), ("d", "e")] and gold.tolist() == [4.5, 1]


@pytest.mark.parametrize(
    "text, message",
    [
        (CLEAN + "a, cat,pet\n", "line 7: 3 cells"),
        (CLEAN + "a cat,\n", "line 7: a cell is empty"),
        (CLEAN + "a cat,pett\n", "line 7: the label 'pett'"),
        (CLEAN + '"a cat,pet\n', "quote"),
        ("1,a cat,0\n2,a mat,1\n", "cannot tell what the columns are.*--columns"),
        ("Nr,Satz,Art\n" + numbered(""), "cannot tell what the columns are"),
        ("2024-01-03,a cat,4\n2024-01-04,a mat,1\n", "cannot tell what the columns are"),
        ("a,b,1\nc,d,n/a\ne,f,2\n", "line 2: the score 'n/a'"),
        ("text,label\n", "mine.csv"),
        (CLEAN.encode("cp1252"), "line 2.*--encoding"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


def test_what_is_guessed_from_the_layout_is_said(tmp_path, capsys):
    with showing_log():
        read(tmp_path, "Thema\tSatz\n" + "pet\ta cat\nhome\ta mat, red\n" * 3)
    said = capsys.readouterr().err
    assert "--columns 2,1" in said and "took line 1 as its header" in said


def test_labels_are_text_however_their_letters_are_stored(tmp_path):
    labels = ["café", "cafe\u0301", "ｃａｆé", "tea", "Tea", "tea", *["1.1", "1.10"] * 3]
    _, gold = read(tmp_path, "".join(f"text {n},{label}\n" for n, label in enumerate(labels)))
    assert set(gold) == {"café", "tea", "1.1", "1.10"}


def test_a_stray_quote_between_tabs_joins_no_rows():
    assert len(tables.read_table_task(CASES / "stray-quote.tsv", "utf-8").test.gold) == 12


def test_repeated_rows_are_reported_and_do_not_raise_the_score(capsys):
    words = sorted(set((CASES / "repeated-rows.csv").read_text("utf-8").replace(",", " ").split()))
    model = skipthought.Model(toy.random_bundle(words, hidden_size=64))
    results = skipthought.evaluate(model, CASES, only="repeated-rows")
    assert results["protocol"]["repeated_rows"] == {"repeated-rows": 180}
    assert "180 repeated rows" in capsys.readouterr().err
    for scores in (results["model"], results["controls"]["tfidf"]):
        assert scores["repeated-rows"]["accuracy"] < 68  # chance, with 60 texts, is 50 ± 13


def test_texts_that_differ_only_in_case_or_punctuation_are_one(bundle_path, tmp_path):
    (tmp_path / "mine.csv").write_text("text,label\n" + "A cat.,pet\na cat,pet\nmat,home\n" * 3)
    with pytest.raises(UserError, match="only 2 different texts"):
        skipthought.evaluate(bundle_path, tmp_path / "mine.csv")


cell = st.text('ab ,;"\t\né', min_size=1, max_size=8).filter(
    # A cell with both a tab and a line break can look just like two rows with stray quotes.
    lambda text: text == text.strip() and not {"\t", "\n"} <= set(text)
)


@given(st.lists(cell, min_size=6, max_size=9), st.sampled_from(",;\t"), st.permutations(range(3)))
def test_what_the_csv_module_writes_reads_back(tmp_path_factory, texts, delimiter, order):
    rows = [("id", "text", "label"), *((n, text, "xy"[n % 2]) for n, text in enumerate(texts))]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([row[at] for at in order] for row in rows)
    found, gold = read(tmp_path_factory.getbasetemp(), content.getvalue())
    assert [(text, label) for (text,), label in zip(found, gold)] == [row[1:] for row in rows[1:]]


PIECES = [*',,;\t\n\n" ', "a", "b c", "1", "2,5", "text", "label", "sep=", "a,x\n", "b,y\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=20))
def test_any_table_is_a_task_or_gets_a_message_naming_it(tmp_path_factory, pieces):
    try:
        texts, gold = read(tmp_path_factory.getbasetemp(), "".join(pieces))
        assert len(texts) == len(gold) > 1
    except UserError as error:
        assert "mine.csv" in str(error)


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TASK_LINES", 5)
    with pytest.raises(UserError, match="over the limit of 5 lines"):
        read(tmp_path, CLEAN)


CLASSIFIER = toy.ROOT / "tests" / "stored" / "format-4" / "run"


@pytest.mark.parametrize(
    "text, message",
    [
        (
            "text,label\n" + "boats,water\nrye,food\n" * 3,
            "has food, water, and the model has .*sea",
        ),
        ("id,label\n" + "".join(f"{n},sea\n" for n in range(6)), "`text`"),
        ("".join(f"T-100{n},sea\n" for n in range(6)), "`text`"),
    ],
)
def test_a_classifier_is_not_scored_on_other_labels_or_on_ids(tmp_path, text, message):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        skipthought.evaluate(CLASSIFIER, tmp_path / "mine.csv")


def test_a_jsonl_table_in_a_folder_is_scored_as_a_csv_is(bundle_path, tmp_path):
    (tmp_path / "tasks").mkdir()
    rows = [(f"{text} {'a ' * n}", label) for n in range(4) for text, label in LABELLED[:2]]
    with open(tmp_path / "tasks" / "a.csv", "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("text", "label"), *rows])
    lines = (json.dumps({"text": text, "label": label}) for text, label in rows)
    (tmp_path / "tasks" / "b.jsonl").write_text("\n".join(lines))
    scores = skipthought.evaluate(bundle_path, tmp_path / "tasks")["model"]
    assert scores["a"] == scores["b"]
