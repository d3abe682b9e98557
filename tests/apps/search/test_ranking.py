"""The hybrid's ranking, what it leaves out, and the marks in a hit."""

import json

import pytest

import skipthought
from skipthought import Hit
from skipthought.apps.search import ranking
from skipthought.apps.search.folder import IndexFolder
from skipthought.apps.search.query_words import QueryWords
from skipthought.apps.serve import routes
from tests import toy
from tests.apps.search.test_documents import CASES
from tests.apps.search.test_index import MODEL, ids
from tests.word_channel.test_word_channel import TOPICS, documents


@pytest.fixture(scope="module")
def topics(tmp_path_factory):
    folder = tmp_path_factory.mktemp("topics")
    settings = {"data.corpus": documents(), "embedding.size": 96}
    model = skipthought.train("search", folder / "run", overrides=settings)
    return skipthought.index(model, dict(enumerate(documents())), folder / "index")


def test_a_query_about_something_else_gets_no_hits_and_its_missing_words_are_named(topics, capsys):
    assert topics.search("the recipe is chocolate cake") == [[]]
    assert "No document holds: recipe, chocolate, cake" in capsys.readouterr().err
    (whole,), (half,) = topics.search([TOPICS[0, 0], f"{TOPICS[0, 0]} cake"], top=1)
    assert whole.match > 0.6 > half.match and topics.missing_words("The heres cake") == ["cake"]


def test_a_misspelt_word_is_found_by_its_pieces(topics):
    assert TOPICS[3, 0] in topics.search("a" + TOPICS[3, 0][1:])[0][0].text


def test_a_word_that_is_like_no_other_leaves_the_hits_of_the_rest(topics):
    word = TOPICS[3, 0]
    holders = {str(number) for number, text in enumerate(documents()) if word in text}
    assert holders and holders <= set(ids(topics, f"qqzxj wwvkq zzyqx {word}", top=100))


CODES = {
    "joined": "Build hadoop-3.3.1-linux-aarch64.tar with org.apache.hadoop.fs.s3a.S3AFileSystem.",
    "alone": "On aarch64, s3a fails in 3.3.1.",
    "parts": "The md5 sum of log4j in a shell, on aarch 64, s3 and 3.1 or 3.3, since COVID-19.",
    "more": "FS_OAUTH2_TOKEN, größe_v2 und die Nummer 13404344, in org.apache.NameNode.",
    "others": "Use oauth2 or namenode, 9 times.",
}


@pytest.mark.parametrize(
    "query, expected, missing",
    [
        ("aarch64", "alone joined", []),
        ("S3A", "alone joined", []),
        ("3.3.1", "alone joined", []),
        ("oauth2", "more others", []),
        ("namenode", "more others", []),
        ("v2", "more", []),
        ("fs.s3a", "joined", []),
        ("org.apache.hadoop.fs.s3a", "joined", []),
        ("covid19", "parts", []),
        ("md5sum", "", ["md5sum"]),
        ("log4shell", "", ["log4shell"]),
        ("13404345", "", ["13404345"]),
        ("3.3.9", "", ["3.3.9"]),
    ],
)
def test_a_code_is_found_wherever_it_is_joined_and_nowhere_else(tmp_path, query, expected, missing):
    index = skipthought.index(MODEL, CODES, tmp_path)
    assert sorted(ids(index, query, mode="bm25")) == expected.split()
    assert index.missing_words(query) == missing


def test_documents_like_the_best_hits_rise_and_the_first_stays(topics, monkeypatch):
    queries = [
        f"{TOPICS[topic, 0]} {TOPICS[topic, 1]} {TOPICS[topic - 1, 0]}" for topic in range(20)
    ]

    def firsts_and_precision():
        found = topics.search(queries, top=8)
        right = sum(int(hit.id) % 20 == topic for topic, hits in enumerate(found) for hit in hits)
        return [hits[0].id for hits in found], right

    firsts, right = firsts_and_precision()
    monkeypatch.setattr(ranking, "_regularize_scores", lambda _, best: best)
    plain_firsts, plain_right = firsts_and_precision()
    assert firsts == plain_firsts and right > plain_right


def test_only_matches_keeps_the_nearest_of_what_a_filter_or_an_example_leaves(tmp_path, topics):
    texts = documents()
    rows = {str(number): {"text": text, "topic": number % 20} for number, text in enumerate(texts)}
    skipthought.index(topics.model, {**rows, "copy": texts[0]}, tmp_path, fields="topic")
    vectors = topics.model.encode([*texts, texts[0]])
    cosines = vectors @ vectors[0]
    for asked, left in [
        ({"like": "0"}, cosines[1:]),
        ({"query": texts[0], "where": "topic=7"}, cosines[7::20]),
    ]:
        request = routes.SearchRequest(mode="vectors", only_matches=True, **asked)
        hits = routes.search(IndexFolder(tmp_path), request)["hits"]
        nearest = sorted(left, reverse=True)[:10]
        assert [hit["score"] for hit in hits] == pytest.approx(nearest, abs=1e-4)


def test_pages_join_up_to_the_whole_list(topics):
    pages = [ids(topics, "the here", top=60, offset=offset) for offset in (0, 60, 120)]
    assert sum(pages, []) == ids(topics, "the here", top=180) and len(pages[2]) == 40


def test_a_word_is_found_without_its_accents_and_the_exact_spelling_is_first(tmp_path):
    model = skipthought.train(
        "search", tmp_path / "r", overrides={"data.corpus": CASES / "accents.jsonl"}
    )
    index = skipthought.index(model, CASES / "accents.jsonl", tmp_path / "index")
    for plain, word in [("ete", "été"), ("ble", "blé"), ("eleve", "élève"), ("velo", "vélo")]:
        assert all(word in hits[0].text.lower() for hits in index.search([plain, word]))
    index.add({"plain": "La cote monte.", "marked": "La côte monte."})
    assert [ids(index, query)[0] for query in ("cote", "côte")] == ["plain", "marked"]


@pytest.mark.parametrize(
    "query, text, expected",
    [
        ("jets of the boundary", "The jet left its boundary.", ["jet", "boundary"]),
        ("compressor", "A compromise on compressors.", ["compressors"]),
        ("猫", "我的猫很好", ["猫"]),
        ("قهوة", "شربت القهوة اليوم", ["القهوة"]),
        ("pointer 12500", "A NullPointer in 12,500 of 12 runs", ["NullPointer", "12,500"]),
    ],
)
def test_the_words_that_matched_are_marked(tmp_path, query, text, expected):
    others = {number: f"The boundary of the {number}" for number in "abc"}
    skipthought.index(MODEL, {"own": text, **others}, tmp_path)
    parts = QueryWords(IndexFolder(tmp_path).state().snapshot, query).marked(text)
    assert parts[1::2] == expected and "".join(parts) == text


def test_an_excerpt_shows_the_match_and_cuts_no_character(tmp_path):
    skipthought.index(MODEL, CASES / "late-match.jsonl", tmp_path / "i")
    printed = toy.run_command("search", tmp_path / "i", "--query=defibrillator", "--top=1").stdout
    assert "defibrillator" in printed.splitlines()[2]
    as_json = toy.run_command("search", tmp_path / "i", "--query=defibrillator x9", "--json").stdout
    assert (json.loads(as_json)["id"], json.loads(as_json)["missing_words"]) == ("1", ["x9"])
    words = QueryWords(IndexFolder(tmp_path / "i").state().snapshot, "gnu")
    family = "👨‍👩‍👧"
    for width in range(50, 55):
        excerpt = "".join(words.excerpt(Hit("a", 0, f"{family * 40}gnu{family * 40}"), width))
        assert excerpt.replace(family, "") == "…gnu…"


@pytest.mark.parametrize("mode", ["hybrid", "vectors"])
def test_a_document_that_is_like_no_other_still_has_its_nearest(tmp_path, topics, mode):
    texts = {"odd": "Quokkas juggle marzipan.", **dict(enumerate(documents()[:20]))}
    skipthought.index(topics.model, texts, tmp_path)
    answer = routes.search(IndexFolder(tmp_path), routes.SearchRequest(like="odd", mode=mode))
    assert len(answer["hits"]) == 10 and "odd" not in [hit["id"] for hit in answer["hits"]]
