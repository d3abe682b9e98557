import json
import math
import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st

import skipthought
from skipthought import Model, UserError
from skipthought.apps.search import changing, entries, postings, snapshot
from skipthought.text.forms import forms_of
from skipthought.word_channel.terms import terms_of
from tests import toy

WORDS = ["cat", "cats", "mat", "zebra", "gnu", "NullPointer", "café"]
MODEL = Model(toy.random_bundle(terms=WORDS[:5], word_share=1))
DOCUMENTS = {"a": "The cat sat.", "b": "A zebra and a gnu.", "c": "Cats, cats and a mat"}
MODES = ["hybrid", "vectors", "bm25"]


@pytest.fixture
def index(tmp_path):
    return skipthought.index(MODEL, DOCUMENTS, tmp_path / "index")


def ids(index, query, **options):
    return [hit.id for hit in index.search(query, **options)[0]]


def brute_force(documents, query, mode):
    """The textbook formulas, over every document."""
    if mode == "vectors":
        return dict(zip(documents, MODEL.encode(documents.values()) @ MODEL.encode(query)))
    bags = [Counter(t for f in forms_of(text) for t in terms_of(f)) for text in documents.values()]
    lengths = np.array([sum(bag.values()) for bag in bags])
    bm25 = np.zeros(len(bags))
    for term in (term for form in forms_of(query) for term in terms_of(form)):
        counts = np.array([bag[term] for bag in bags])
        holders = np.count_nonzero(counts)
        idf = math.log(1 + (len(bags) - holders + 0.5) / (holders + 0.5))
        damping = 1.5 * (0.25 + 0.75 * lengths / lengths.mean())
        bm25 += idf * (0.5 if term[0] == "#" else 1) * 2.5 * counts / (counts + damping)
    return {name: score for name, score in zip(documents, bm25) if score}


texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)
changes = st.dictionaries(st.sampled_from("abcdefghij"), st.none() | texts, max_size=5)


@settings(max_examples=25)
@given(st.lists(changes, max_size=8))
def test_after_any_changes_it_follows_the_formulas_and_answers_as_a_fresh_index(
    tmp_path_factory, steps
):
    index = skipthought.index(MODEL, DOCUMENTS, tmp_path_factory.mktemp("i"))
    documents = dict(DOCUMENTS)
    for step in steps:
        index.search("cat")  # so that there is a cache to go stale
        index.remove([name for name, text in step.items() if text is None and name in documents])
        index.add({name: text for name, text in step.items() if text})
        documents = {name: text for name, text in {**documents, **step}.items() if text}
    assert len(index) == len(documents)
    assert index.ids() == sorted(documents)
    for mode in ["vectors", "bm25"] if documents else []:
        found = {hit.id: hit.score for hit in index.search("cats gnu cat", top=20, mode=mode)[0]}
        assert found == pytest.approx(brute_force(documents, "cats gnu cat", mode), abs=5e-3)
    fresh = skipthought.index(MODEL, documents, tmp_path_factory.mktemp("fresh"))
    ours, theirs = (
        {hit.id: hit.score for hit in each.search("cats gnu")[0]} for each in (index, fresh)
    )
    assert ours == pytest.approx(theirs, abs=5e-3)


def test_many_small_changes_leave_few_blocks(index, tmp_path):
    for number in range(64):
        index.add({"a": f"cat {number}", number: "a gnu"})
    assert (
        sqlite3.connect(str(tmp_path / "index" / "index.sqlite"))
        .execute("SELECT count(DISTINCT block) FROM parts")
        .fetchone()[0]
        < 8
    )
    assert ids(index, "gnu", top=3, mode="bm25") == ["0", "1", "10"]  # equal ones go by their ids


def test_a_long_document_is_one_hit_with_its_best_passage(tmp_path):
    long = "The cat sat on the mat. " * 400 + "A zebra — “gnu” ran. " + "It was late. " * 400
    index = skipthought.index(MODEL, {"long": long, **DOCUMENTS}, tmp_path / "index")
    (hit,) = (hit for hit in index.search("zebra ran", mode="bm25")[0] if hit.id == "long")
    assert "A zebra — “gnu” ran." in hit.text and hit.text.endswith(".") and len(hit.text) <= 3000


@given(
    st.lists(st.sampled_from(["It was late. ", "word ", "x" * 40, "\n\n", "天黑了。"])).map("".join)
)
def test_passages_hold_all_of_the_text_within_the_limit(text):
    found = list(entries.slices_of(text.lstrip(), 30))
    assert "".join(found) == text.lstrip()
    assert all(len(each.strip()) <= 30 for each in found)


@pytest.mark.parametrize("mode", MODES)
def test_a_query_that_shares_nothing_gets_no_hits_and_a_message(index, mode, capsys):
    assert index.search(["qqqq xxxx", "", "?"], mode=mode) == [[], [], []]
    assert "nothing matches 'qqqq xxxx'" in capsys.readouterr().err


def test_a_moved_index_needs_nothing_outside_its_folder(bundle_path, tmp_path):
    expected = skipthought.index(bundle_path, DOCUMENTS, tmp_path / "index").search("a cat")
    shutil.rmtree(bundle_path)
    shutil.copytree(tmp_path / "index", tmp_path / "moved #?")
    assert skipthought.load_index(tmp_path / "moved #?").search("a cat") == expected


@pytest.mark.parametrize(
    "files, options, expected",
    [
        ({"d/x.txt": "A cat.", "d/e/y.txt": "A gnu."}, [], ["e/y.txt"]),
        ({"d": "A cat.\n\nA gnu."}, ["--format=documents"], ["3"]),
        ({"d/1": "A cat.\nSat.", "d/2": "A gnu."}, ["--format=sentences"], ["2:1"]),
        (
            {"d/t.csv": "key;body\nk1;A cat.\nk2;A gnu."},
            ["--text-field=body", "--id-field=key"],
            ["k2"],
        ),
        ({"d/t.jsonl": '{"id": 7, "text": "A gnu \\ud800"}\n{"id": 8}'}, [], ["7"]),
    ],
)
def test_a_documents_id_is_its_field_its_path_or_its_line(
    bundle_path, tmp_path, files, options, expected
):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    toy.run_command(
        "index", bundle_path, tmp_path / "d", "--output", tmp_path / "i", *options, check=True
    )
    assert ids(skipthought.load_index(tmp_path / "i"), "gnu", mode="bm25") == expected


def test_the_commands_add_remove_search_and_find_duplicates(index, bundle_path, tmp_path):
    folder = tmp_path / "index"
    output = ["--output", tmp_path / "index"]
    (tmp_path / "new.csv").write_text("id,text\nmy doc,A zebra and a gnu!\nd,Café\n")
    assert (
        "is an index already"
        in toy.run_command("index", bundle_path, tmp_path / "new.csv", *output).stderr
    )
    assert (
        "not the model"
        in toy.run_command("index", bundle_path, tmp_path / "new.csv", "--add", *output).stderr
    )
    toy.run_command("index", folder / "model", tmp_path / "new.csv", "--add", *output, check=True)
    assert "3 documents" in toy.run_command("index", *output, "--remove", "a", "c").stderr
    printed = toy.run_command(
        "search", folder, "--query", "café", "gnu", "--top=1", "--json"
    ).stdout
    assert [
        (row["query"], row["hits"][0]["id"]) for row in map(json.loads, printed.splitlines())
    ] == [("café", "d"), ("gnu", "b")]
    run_file = toy.run_command("search", folder, "--queries", tmp_path / "new.csv", "--trec").stdout
    assert run_file.split()[:4] == ["my%20doc", "Q0", "b", "1"]
    group = json.loads(toy.run_command("duplicates", folder, "--threshold=1", "--json").stdout)
    assert group["ids"] == ["b", "my doc"]
    assert group["documents"][1] == {"id": "my doc", "cosine": 1, "text": "A zebra and a gnu!"}
    assert "1.000  b: A zebra and a gnu." in toy.run_command("duplicates", folder).stdout


def test_duplicates_are_joined_across_blocks_and_never_with_removed_documents(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(changing, "BLOCK_DOCUMENTS", 3)
    documents = dict(
        enumerate(["cat mat", "gnu", "zebra", "mat cat", "Gnu.", "café", "cat, mat", "zebra"])
    )
    index = skipthought.index(MODEL, documents, tmp_path / "index")
    index.remove([7])
    assert index.duplicates(0.999) == [["0", "3", "6"], ["1", "4"]]


def test_a_refused_change_changes_nothing(index):
    class Twice:
        def items(self):
            return [("a", "gnu"), ("a", "gnu")]

    before = index.search("cat gnu")
    for change, message in [
        (lambda: index.add(Twice()), "Two documents"),
        (lambda: index.remove(["a", "z"]), "no document 'z'"),
    ]:
        with pytest.raises(UserError, match=message):
            change()
    with toy.full_disk(40_000), pytest.raises(OSError, match="SQLite says"):
        index.add({number: f"gnu {number} " * 99 for number in range(500)})
    assert index.search("cat gnu") == before


def test_a_change_in_progress_is_unseen_keeps_out_another_writer_and_survives_a_kill(
    index, tmp_path
):
    script = """
import sys, skipthought
from skipthought.apps.search import changing
changing.BLOCK_DOCUMENTS = 50
class Endless:
    def items(self):
        yield from ((number, f"gnu {number} " * 300) for number in ["a", *range(2000)])
        print("halfway", flush=True)
        input()
skipthought.load_index(sys.argv[1]).add(Endless())
"""
    before = index.search("cat gnu")
    command = [sys.executable, "-c", script, str(tmp_path / "index")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline() == b"halfway\n"
        assert skipthought.load_index(tmp_path / "index").search("cat gnu") == before
        with pytest.raises(UserError, match="Another process is changing"):
            index.remove("a")
        writer.kill()
    assert index.search("cat gnu") == before
    index.remove("a")
    assert len(index) == 2


def test_close_vectors_are_no_duplicates_without_shared_words(tmp_path):
    documents = {"a": "cat " * 50 + "one two three four", "b": "cat " * 50 + "five six seven eight"}
    bundle = toy.random_bundle(terms=["cat"], word_share=1)
    bundle.tensors["terms/weights"][-50:] = 0  # the model cannot see the words that differ
    index = skipthought.index(Model(bundle), {**documents, "c": documents["a"]}, tmp_path / "i")
    assert [hit.score for hit in index.search("cat", mode="vectors")[0]] == pytest.approx([1] * 3)
    assert index.duplicates() == [["a", "c"]]


@pytest.mark.parametrize(
    "start, plain, denial",
    [
        ("The refund of the invoice from monday for the cat ", "was approved", "was not approved"),
        ("Pazartesi günkü cat faturasının iadesi müdür tarafından ", "onaylandı", "onaylanmadı"),
        ("cat 星期一那张发票的退款申请经过审核以后", "被批准了", "没被批准"),
    ],
)
def test_a_short_text_is_no_duplicate_of_its_denial(tmp_path, start, plain, denial):
    bundle = toy.random_bundle(terms=["cat"], word_share=1)
    bundle.tensors["terms/weights"][-50:] = 0  # so that all three have one vector
    documents = {"a": start + plain, "b": start + denial, "c": f" {start}{plain}!"}
    index = skipthought.index(Model(bundle), documents, tmp_path)
    assert index.duplicates() == [["a", "c"]] and index.duplicates(0.9) == [["a", "b", "c"]]


def test_a_list_is_texts_and_one_number_is_an_id(tmp_path):
    texts = ["GET /api/users failed with 500", "I/O error on disk 3", "login page is slow"]
    index = skipthought.index(MODEL, texts, tmp_path / "index")
    index.remove(2)
    index.add(["A gnu came."])
    assert [index.get(name).text for name in index.ids()] == [texts[0], texts[2], "A gnu came."]
    settings = {"data.corpus": texts * 9, "model.word_share": 1}
    assert skipthought.prepare(settings, tmp_path / "run")["documents"] == 27


def test_a_string_in_a_list_never_reads_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    notes = Path("notes")
    notes.mkdir()
    (notes / "a.txt").write_text("The password is gnu.")
    index = skipthought.index(MODEL, ["notes"], "index")
    assert "give Path objects" in capsys.readouterr().err
    texts = ["Please see example.com", "notes/a.txt", "*", "~", "-"]
    for text in texts:
        index.add([text])
    assert {index.get(name).text for name in index.ids()} == {"notes", *texts}
    with pytest.raises(UserError, match="a list of only Paths"):
        index.add(["notes", notes])
    index.add([notes])
    assert index.get("a.txt").text == "The password is gnu."
    settings = {"data.corpus": ["notes", "notes/a.txt", "example.com"], "model.word_share": 1}
    assert skipthought.prepare(settings, "run")["documents"] == 3


def test_bare_words_are_texts_in_python_and_paths_on_the_command_line(tmp_path):
    words = ["refund", "invoice", "login"]
    index = skipthought.index(MODEL, words, tmp_path / "index")
    assert [index.get(name).text for name in index.ids()] == words
    options = ["--run-dir", tmp_path / "run", "--set=data.corpus=[refund, invoice]"]
    assert "no file or folder matches" in toy.run_command("prepare", *options).stderr


def test_trec_eval_reads_the_order_that_is_printed_and_ids_stay_distinct(tmp_path):
    names = ["a b", "a%20b", "c\x1b[2J", "d"]
    skipthought.index(MODEL, dict.fromkeys(names, "A gnu."), tmp_path / "i")
    printed = toy.run_command("search", tmp_path / "i", "--query=gnu", "--trec").stdout
    rows = [line.split() for line in printed.splitlines()]
    assert [unquote(row[2]) for row in rows] == names and "\x1b" not in printed
    for place, row in enumerate(rows, 1):
        judge = pytrec_eval.RelevanceEvaluator({"1": {row[2]: 1}}, {"recip_rank"})
        assert (
            judge.evaluate(pytrec_eval.parse_run(printed.splitlines()))["1"]["recip_rank"]
            == 1 / place
        )


def test_rows_without_ids_never_replace_other_documents(bundle_path, tmp_path):
    def add(*rows):
        (tmp_path / "new.csv").write_text("\n".join(["text", *rows]))
        return toy.run_command("index", tmp_path / "new.csv", "--add", *output, check=True).stderr

    output = ["--output", tmp_path / "index"]
    (tmp_path / "old.csv").write_text("text\nA ferry.\nSome bread.")
    toy.run_command("index", bundle_path, tmp_path / "old.csv", *output, check=True)
    assert "Added 3, replaced 0 and removed 0" in add("A gnu.", "A cat.", "A mat.")
    assert "Added 1, replaced 1 and removed 0" in add("A zebra.", "A cat.")  # the cat is the same
    index = skipthought.load_index(tmp_path / "index")
    assert len(index) == 6 and all(ids(index, each, mode="bm25") for each in ["ferry", "gnu"])
    assert "removed 1" in toy.run_command("index", "--remove", "2", *output).stderr


@pytest.mark.parametrize("mode", ["hybrid", "vectors"])
def test_the_compiled_loops_give_the_exact_hits(tmp_path, monkeypatch, mode):
    monkeypatch.setattr(changing, "BLOCK_DOCUMENTS", 200)
    random = np.random.RandomState(0)
    words = [*WORDS, *(f"w{number}" for number in range(40))]
    texts = [" ".join(random.choice(words, random.randint(2, 12))) for _ in range(710)]
    index = skipthought.index(MODEL, dict(enumerate(texts[10:])), tmp_path / "a", passage_size=100)
    index.remove(range(0, 700, 7))
    options = [{"top": 3}, {"top": 120, "offset": 5}, {"top": 900}, {"where": "id=1*"}]
    asked = [(query, own) for query in texts[:10] for own in options]
    exact = [index.search(query, mode=mode, **own)[0] for query, own in asked]

    monkeypatch.setattr(snapshot, "_NUMBERS_TO_QUANTIZE", 0)
    monkeypatch.setattr(snapshot, "_SEARCHES_TO_QUANTIZE", 1)
    monkeypatch.setattr(postings, "_POSTINGS_TO_COMPILE", 0)
    monkeypatch.setattr(postings, "_add_by_numpy", None)
    monkeypatch.setattr(
        snapshot.Snapshot, "cosines", None
    )  # so that only the quantised vectors can answer
    for (query, own), expected in zip(asked, exact):
        (hits,) = index.search(query, mode=mode, **own)
        scores = {hit.id: hit.score for hit in hits}
        assert scores == pytest.approx({hit.id: hit.score for hit in expected}, abs=1e-4)


def test_files_without_text_make_no_index(tmp_path):
    (tmp_path / "empty.txt").write_text("\n")
    with pytest.raises(skipthought.UserError, match="no text to index"):
        skipthought.index(MODEL, tmp_path / "empty.txt", tmp_path / "index")
    assert not (tmp_path / "index").exists()


def test_an_index_at_rest_is_not_opened_again_until_it_changes(index, tmp_path, monkeypatch):
    database = tmp_path / "index" / "index.sqlite"
    monkeypatch.setattr("skipthought.apps.search.folder._SETTLED_SECONDS", -1)
    os.utime(database, (0, 0))
    assert ids(index, "gnu", mode="bm25") == ["b"]
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", None)
        assert ids(index, "gnu", mode="bm25") == ["b"]
    skipthought.load_index(tmp_path / "index").add({"b": "A cat.", "d": "A gnu."})
    assert ids(index, "gnu", mode="bm25") == ["d"]
