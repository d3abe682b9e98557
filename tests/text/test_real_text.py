"""Text as people really write it, in several scripts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skipthought
from skipthought.corpus.store import Corpus
from skipthought.documents.document import Reading
from skipthought.documents.reading import read
from skipthought.text.paragraphs import paragraphs
from skipthought.text.sentences import sentences_of
from skipthought.text.tokens import Tokenizer
from tests import toy

CASES = toy.ROOT / "tests" / "cases"
EMOJI = ["👨‍👩‍👧", "👍🏽", "🇳🇴", "😍", "🏴󠁧󠁢󠁳󠁣󠁴󠁿", "❤", "🧑🏿‍🚀"]
PIECES = [*'ab .!?;()[]"\n-。．။1¹', ". ", " Mr", " The", " word", "[3]", "İ", "I", "-\n", *EMOJI]
messy = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def prepared(tmp_path, corpus):
    settings = {"data.corpus": corpus, "data.dev": corpus, "embedding.init": "random"}
    summary = skipthought.prepare(settings, tmp_path / "run")
    return summary, Corpus.of_run(tmp_path / "run" / "prepared")


@pytest.mark.parametrize(
    "file, documents, sentences, present, absent",
    [
        ("turkish-capitals.txt", 1, 8, "istanbul ırmak ışık taştı", "irmak işık i̇stanbul"),
        ("emoji.txt", 1, 7, "👨‍👩‍👧 👍🏽 🇳🇴", "\u200d 👍 👨"),
        ("hyphens-at-line-ends.txt", 1, 6, "well known laboratory", "ments ern ment wellknown"),
        ("burmese-stops.txt", 1, 4, "။", ""),
        ("khmer-stops.txt", 1, 4, "។", ""),
        ("full-width-stops.txt", 1, 4, "．", ""),
        ("footnote-marks.txt", 1, 6, "ford wheel", ""),
        ("markdown-page.md", 1, 12, "turning guide begin", "layout idx https example * # | -"),
        ("rows-without-text.jsonl", 4, 8, "heron", "null id"),
        ("json-lines-named.json", 4, 8, "heron", "doc0 {"),
        ("json-lines-named.ndjson", 4, 8, "heron", "doc0 {"),
        ("text-column.csv", 4, 8, "heron wait", "a101 id"),
    ],
)
def test_a_real_file_gives_its_sentences_and_words(
    tmp_path, file, documents, sentences, present, absent
):
    summary, corpus = prepared(tmp_path, CASES / file)
    assert (summary["documents"], summary["train"]["sentences"]) == (documents, sentences)
    words = set(corpus.vocabulary.words)
    assert set(present.split()) <= words and not set(absent.split()) & words


@pytest.mark.parametrize(
    "expected",
    [
        ["The cake was perfect 😍", "Nobody left.", "It rained. 😢😢", "We went in. 👍🏽"],
        ["I ❤ New York.", "We met the 🇳🇴 Norwegian team."],
        ["Die Mühle steht dort.[3][4]", "Sie ist alt.²³", "So J. Holt sagt.[Beleg fehlt]", "Gut."],
        ["It spread.12", "See Fig. 3 and vol.2 London (Holt et al. 2001).", "Mr. Holt left."],
        ["水位は１．５上がった．[1]", "橋が落ちた。😢", "待った．"],
        ["ང་བོད་པ་ཡིན།", "ཁྱེད་རང་ག་ནས་ཡིན།"],
        ["그는 집에 갔다.", "비가 왔다.[1]", "끝났다."],
    ],
)
def test_sentences_keep_their_notes_and_emoji(expected):
    assert sentences_of(" ".join(expected)) == expected


@pytest.mark.parametrize(
    "lines, expected",
    [
        ("Die Ver-\nwaltung", "Die Verwaltung"),
        ("иссле‐\n  дование", "исследование"),
        ("Baden-\nWürttemberg", "Baden-Württemberg"),
        ("peut-\nêtre, peut-être", "peut-être, peut-être"),
        ("with-\nout, without, out", "without, without, out"),
        ("Ein-\nund Ausgang und", "Ein- und Ausgang und"),
        ("1914-\n18 or a -\nb", "1914- 18 or a - b"),
    ],
)
def test_a_word_broken_at_a_lines_end_is_mended(lines, expected):
    assert list(paragraphs(lines.split("\n"))) == [expected]


def test_a_new_model_mends_broken_words_when_it_encodes():
    model = skipthought.Model(toy.random_bundle(terms=["kitten"]))
    assert model.encode("the kit-\nten sat") == pytest.approx(model.encode("the kitten sat"))


def test_only_a_turkic_model_gives_capital_i_no_dot():
    assert Tokenizer().tokenize("It IRMAK İzmir") == ["it", "irmak", "izmir"]
    turkish = Tokenizer(turkic=True).tokenize("It IRMAK İYİ Iğdır'ın KIZI'NI Internet")
    assert turkish == ["it", "ırmak", "iyi", "ığdır'ın", "kızı'nı", "internet"]


def test_version_1_keeps_its_tokens_and_sentences():
    old = Tokenizer(version=1)
    assert old.tokenize("İz 👍🏽") == ["i̇z", "👍", "🏽"]
    assert old.split("It fell.[1] We sat.\nmea-\nsure") == ["It fell.[1] We sat. mea- sure"]


def test_markdown_gives_only_its_prose(tmp_path):
    page = (
        '+++\ntitle = "x"\n+++\nTitre\n=====\n> Voir ![logo](a.png)<https://a.fr> `f` &amp;[^1]\n'
        "> [ceci][r] https://b.fr/c.\n\n    code\n\n1. [x] un\n"
        "<!-- note -->\n\n<p>fin</p>\n\n[r]: /d"
    )
    (tmp_path / "page.md").write_text(page)
    (document,) = read(tmp_path / "page.md", Reading())
    assert list(document.paragraphs) == ["Titre", "Voir  f & ceci .", "un", "fin"]


@given(st.lists(st.sampled_from([*EMOJI, "word"]), max_size=8))
def test_each_emoji_is_one_token(items):
    assert Tokenizer().tokenize(" ".join(items).replace(" 😍", "😍")) == items


@given(messy.filter(lambda text: "-\n" not in text.replace(" ", "")))
def test_splitting_loses_and_moves_nothing_but_white_space(text):
    found = sentences_of(text)
    assert all(each and each == each.strip() for each in found)
    assert "".join("".join(found).split()) == "".join(text.split())


@given(messy, st.booleans())
def test_tokens_hold_no_white_space_and_no_capital(text, turkic):
    for token in Tokenizer(turkic=turkic).tokenize(text):
        assert token.split() == [token] == [token.lower()]
