"""Documents as people have them: their formats, fields, ids and changes."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import skipthought
from skipthought import Hit, UserError
from skipthought.model.runtime import Runtime
from tests import toy
from tests.apps.search.test_index import MODEL, ids

CASES = toy.ROOT / "tests" / "cases"
ROWS = {
    "1": {
        "text": "A gnu.",
        "title": "One",
        "url": "https://a.example/1",
        "team": "billing",
        "year": 999,
    },
    "2": {"text": "A gnu ran.", "team": ["it", "billing"], "year": "2020", "day": "2020-06-30"},
    "3": {"text": "A gnu sat.", "team": "a*b", "year": 2021.0, "day": "2020-07-01"},
    "x/4": {"text": "The gnu.", "year": float("nan")},
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


@pytest.mark.parametrize(
    "case, answers",
    [
        ("html-pages", {"crème": "bread.html", "strong": "wind.html"}),
        ("markdown-notes", {"quota exceeded": "backup.md", "systemctl": "printer.md"}),
        ("markdown-notes", {"backups": "backup.md", "paper jams": "printer.md"}),
        ("object-ids.jsonl", {"ferry": "5f00000000000000000000a1"}),
        ("mail", {"plumber": "boiler.eml", "crêpes": "lunch.eml"}),
        ("arabic-marks.jsonl", {"العسل": "honey", "القمر": "moon", "ارز": "rice"}),
        ("thousands.jsonl", {"12500": "roof", "18,400": "van", "12,500": "roof"}),
    ],
)
@pytest.mark.slow
def test_a_model_of_the_documents_finds_each(tmp_path, case, answers):
    model = skipthought.train("search", tmp_path / "run", overrides={"data.corpus": CASES / case})
    index = skipthought.index(model, CASES / case, tmp_path / "index")
    for query, name in answers.items():
        best = index.search(query)[0][0]
        assert best.id == name and not {"<", "{", "="} & set(best.text)


@pytest.mark.parametrize(
    "case, word",
    [
        ("admonition.md", "reactor"),
        ("rule-at-top.md", "launch"),
        ("comment.md", "visible"),
        ("package.json.md", "explains"),
        ("quoted.tsv", "second"),
    ],
)
def test_no_text_is_dropped_in_an_index_or_in_training(tmp_path, case, word):
    (hit,) = skipthought.index(MODEL, CASES / case, tmp_path / "i").search(word, mode="bm25")[0]
    assert word in hit.text.lower() and '"' not in hit.id
    skipthought.prepare(
        {"data.corpus": CASES / case, "data.dev": CASES / case, "model.word_share": 1},
        tmp_path / "r",
    )
    assert word in (tmp_path / "r" / "prepared" / "corpus" / "vocab.txt").read_text().split()


@pytest.mark.parametrize(
    "name, text",
    [
        (
            "a.md",
            "---\ntitle: 'The: zoo'\n---\n# Beasts\n\nA cat.\n"
            "## Big ones {#big}\n```\ngnu --feed\n```",
        ),
        (
            "a.html",
            "<title>The: zoo</title><nav>gnu menu</nav><main><h1>Beasts</h1><p>A cat."
            "<section id=big><h2>Big ones<a href='#big'>¶</a></h2>"
            "<pre><b>gnu</b> --feed</pre><script>x</script>",
        ),
    ],
)
def test_a_hit_has_its_title_and_its_section_and_code_is_kept(tmp_path, name, text):
    folder = write(tmp_path / "site", {name: text, "logo.svg": "<svg>gnu</svg>", "a.css": "gnu {}"})
    index = skipthought.index(MODEL, folder, tmp_path / "index")
    (hit,) = index.search("gnu", mode="bm25")[0]
    assert (hit.title, hit.section, hit.anchor) == ("The: zoo", "Big ones", "big")
    assert hit == Hit(name, hit.score, "Big ones\n\ngnu --feed") and len({hit, hit}) == 1
    assert index.get(name).text == "Beasts\n\nA cat.\n\nBig ones\n\ngnu --feed"


def test_a_page_is_read_in_the_encoding_that_it_names_and_deep_lists_are_whole(tmp_path):
    write(tmp_path / "d", {"b.md": "".join(f"{'  ' * n}- item\n" for n in range(12)) + "\nzebra"})
    (tmp_path / "d" / "a.html").write_bytes(b'<meta charset="iso-8859-1"><p>\x93Caf\xe9\x94')
    index = skipthought.index(MODEL, tmp_path / "d", tmp_path / "index")
    assert index.get("a.html").text == "“Café”" and index.get("b.md").text.endswith("zebra")


def test_pdf_and_word_files_are_read_and_those_that_cannot_be_are_named(
    tmp_path, capsys, monkeypatch
):
    import docx

    folder = write(tmp_path / "d", {"cut.pdf": "%PDF-1.4 and no more", "a.txt": "A mat."})
    for name in ("two-pages.pdf", "scan.pdf"):
        shutil.copy(CASES / name, folder)
    word = docx.Document()
    word.add_heading("Beasts", 0)
    word.add_heading("Small ones", 1)
    word.add_table(1, 2).rows[0].cells[1].text = "A zebra <b>"
    word.save(str(folder / "b.docx"))
    index = skipthought.index(MODEL, folder, tmp_path / "index")
    in_pdf, in_word = (hits[0] for hits in index.search(["gnu", "zebra"], mode="bm25"))
    assert (in_pdf.id, in_pdf.anchor, in_pdf.text) == ("two-pages.pdf", "page=2", "A gnu ran.")
    assert (in_word.title, in_word.section) == ("Beasts", "Small ones") and "<b>" in in_word.text
    log = capsys.readouterr().err
    assert "scan.pdf has no text" in log and "cut.pdf is damaged" in log
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    index.sync(folder)
    assert "skipthought[documents]" in capsys.readouterr().err and len(index) == 3
    with pytest.raises(UserError, match=r"skipthought\[documents\]"):
        index.add(folder / "two-pages.pdf")


@pytest.mark.parametrize(
    "where, expected",
    [
        ("team=billing", "1 2"),
        (["Team = billing", "year>=2020"], "2"),
        ("team!=billing", "3 x/4"),
        ("year<2021", "1 2"),
        ("year=2021", "3"),
        ("team=", "x/4"),
        ('team="a*b"', "3"),
        ("id=x/*", "x/4"),
        ("day<=2020-06", "2"),
        ("title=O*e", "1"),
    ],
)
def test_a_filter_keeps_just_the_documents_that_meet_it(tmp_path, where, expected):
    index = skipthought.index(MODEL, ROWS, tmp_path, fields=["team", "year", "day"])
    assert sorted(ids(index, "gnu", where=where)) == expected.split()


def test_fields_are_kept_and_an_unknown_one_is_refused(tmp_path):
    index = skipthought.index(MODEL, ROWS, tmp_path / "index")
    printed = toy.run_command(
        "search", tmp_path / "index", "--query=gnu", "--where=id=1", "--top=1", "--json"
    )
    (hit,) = json.loads(printed.stdout)["hits"]
    assert (hit["title"], hit["fields"]) == ("One", {"url": "https://a.example/1"})
    for where, message in [
        ("team=it", "no field 'team'. It has id, title, url"),
        ("team", "not a condition"),
    ]:
        with pytest.raises(UserError, match=message):
            index.search("gnu", where=where)
    with pytest.raises(UserError, match="No document has the field 'taem'"):
        skipthought.index(MODEL, ROWS, tmp_path / "other", fields="taem")


def test_a_named_field_is_kept_beside_the_usual_ones(tmp_path):
    index = skipthought.index(MODEL, {"r": {**ROWS["1"], "to": "x"}}, tmp_path, fields="team")
    assert index.get("r").fields == {"url": "https://a.example/1", "team": "billing"}
    index.add(CASES / "mail")
    assert set(index.get("boiler.eml").fields) == {"from", "to", "date"}


@pytest.mark.parametrize("first", ["docs", "docs/**/*.md"])
@pytest.mark.parametrize(
    "then", ["docs/g/b.md", "docs/g/*.md", "docs/g", "docs", "./docs/../docs/g/b.md"]
)
def test_a_file_keeps_its_id_however_it_is_given(tmp_path, monkeypatch, first, then):
    monkeypatch.chdir(write(tmp_path, {"docs/b.md": "A cat.", "docs/g/b.md": "A mat."}))
    index = skipthought.index(MODEL, first, "index")
    before = index.ids()
    Path("docs/g/b.md").write_text("A gnu.")
    index.add(then)
    assert index.ids() == before and ids(index, "gnu", mode="bm25") == [before[1]]


@pytest.mark.parametrize(
    "given, options, expected",
    [
        ("own.csv", {}, "Gnus\n\nA gnu."),
        ("own.jsonl", {}, "Gnus\n\nA gnu."),
        ({"a": {"title": "Gnus", "body": "A gnu.", "text": "No."}}, {}, "Gnus\n\nA gnu."),
        ("own.csv", {"text_field": "body"}, "A gnu."),
        ("other.csv", {}, "A cat."),
        ({"a": {"title": "Cats", "text": "A cat."}}, {}, "A cat."),
    ],
)
def test_rows_are_read_by_the_models_fields_if_they_have_them(
    tmp_path, monkeypatch, given, options, expected
):
    files = {
        "own.csv": "id,Title,Body\na,Gnus,A gnu.",
        "own.jsonl": '{"id": "a", "title": "Gnus", "body": "A gnu."}',
        "other.csv": "id,title,text\na,Cats,A cat.",
    }
    monkeypatch.chdir(write(tmp_path, files))
    bundle = toy.random_bundle(terms=["gnu"], word_share=1)
    bundle.manifest.provenance["settings"] = {"data.text_field": ["title", "body"]}
    index = skipthought.index(skipthought.Model(bundle), given, "index", **options)
    assert index.get("a").text == expected
    index.sync(given)
    assert index.get("a").text == expected


def test_sync_matches_its_input_and_encodes_only_new_text(tmp_path, monkeypatch, capsys):
    files = {
        "a.md": "# A\n\nA cat.\n# B\n\nA mat.",
        "b.md": "Gone.",
        "c.md": "Same.",
        "d.md": "Moved.",
        "e.md": "Full.",
    }
    folder = write(tmp_path / "docs", files)
    index = skipthought.index(MODEL, folder, tmp_path / "index")
    encoded = []
    encode = Runtime.encode
    write(folder, {"a.md": files["a.md"].replace("mat", "gnu"), "e.md": " ", "f.md": "New."})
    (folder / "b.md").unlink()
    (folder / "d.md").rename(folder / "g.md")
    with monkeypatch.context() as patch:
        patch.setattr(
            Runtime,
            "encode",
            lambda self, texts, *how: encoded.extend(texts) or encode(self, texts, *how),
        )
        index.sync(folder)
    assert encoded == ["A\n\nB\n\nA gnu.", "New."]
    log = capsys.readouterr().err
    assert "Added 2, replaced 1 and removed 3" in log and "earlier text" in log
    fresh = skipthought.index(MODEL, folder, tmp_path / "fresh")
    assert index.search("gnu moved", mode="vectors") == fresh.search("gnu moved", mode="vectors")
    for mistyped in [tmp_path / "dcos", write(tmp_path / "src", {"z.txt": "Other."}), {}]:
        with pytest.raises(UserError, match="no file or folder|mistyped"):
            index.sync(mistyped)
    write(folder, {"c.md": "Dama\0\0\0"})
    index.sync(folder)
    assert index.ids() == ["a.md", "c.md", "f.md", "g.md"]


def test_a_change_reads_rows_as_the_index_was_made_and_an_emptied_row_goes(bundle_path, tmp_path):
    table = tmp_path / "t.csv"
    output = ["--output", tmp_path / "index"]
    table.write_text("key,body,team\nk1,A cat.,it\nk2,A mat.,it")
    options = ["--text-field=body", "--id-field=key", "--field=team", "--passage-size=100"]
    toy.run_command("index", bundle_path, table, *output, "--sync", *options, check=True)
    table.write_text("key,body,team\nk1,,it\nk3," + "A gnu ran. " * 30 + ",hr")
    assert (
        "Added 1, replaced 0 and removed 1"
        in toy.run_command("index", table, *output, "--add").stderr
    )
    index = skipthought.load_index(tmp_path / "index")
    (hit,) = index.search("gnu", where="team=hr")[0]
    assert hit.id == "k3" and 70 < len(hit.text) <= 100
    table.write_text("text\nA zebra.")
    index.add(table)
    assert index.ids() == ["2", "k2", "k3"]


def test_titles_come_from_the_field_that_is_named_now_and_in_later_changes(bundle_path, tmp_path):
    table = tmp_path / "tickets.csv"
    table.write_text("id,Summary,title,text\n1,Zebra  down,Dr,A cat.\n2,,Prof,A mat.\n")
    make = ["index", bundle_path, table, "--output", tmp_path / "i"]
    refused = toy.run_command(*make, "--title-field=subject").stderr
    assert "No document has the field 'subject'" in refused
    refused = toy.run_command(*make, "--title-field=summary", "--field=title").stderr
    assert "'title' cannot be kept" in refused
    toy.run_command(*make, "--title-field=Summary", check=True)
    index = skipthought.load_index(tmp_path / "i")
    assert ids(index, "zebra", mode="bm25") == ["1"]
    index.sync(table)
    index.add({3: {"text": "A gnu.", "summary": "Added"}, 4: {"text": "A gnu.", "title": "Own"}})
    assert [index.get(name).title for name in "1234"] == ["Zebra down", None, "Added", "Own"]
    index.add({5: {"text": "", "summary": "Giraffes"}})
    assert ids(index, "giraffes", mode="bm25") == ["5"]
    other = skipthought.index(MODEL, table, tmp_path / "other", title_field="text")
    assert other.get(1).title == "A cat."
    other.sync(table, title_field="title")
    assert other.get(1).title == "Dr"
