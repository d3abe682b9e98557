"""`topics`, on texts whose subjects are known."""

import csv
import json
import random
import re
import shlex
import shutil

import pandas
import pytest
from sklearn.metrics import normalized_mutual_info_score

import skipthought
from skipthought import UserError
from skipthought.apps.topics.boilerplate import without_boilerplate, without_markup
from tests import toy

SUBJECTS = {
    "sea": "boat harbour sail anchor tide mast captain voyage deck reef",
    "food": "soup onion recipe oven butter flour pepper stew garlic pastry",
    "music": "violin chord melody piano concert rhythm choir drum tempo sonata",
    "law": "judge verdict appeal lawyer court statute witness jury trial contract",
}
SIGNATURES = [f"Kind regards from {name}, of the northern desk." for name in ("Acme", "Zenith")]
TRACE = "\n".join(f"\tat org.shop.Basket.step{n}(Basket.java:{n})" for n in range(12))
HOSTILE = "</script><img src=x onerror=alert(1)> =boat harbour sail anchor"
AWAY = "I am away from my désk until Monday, and will answer when I am back."


def text_on(subject, chance):
    words = chance.sample(SUBJECTS[subject].split(), 6)
    return "The {} and the {} of a {} with {}, {} or {}.".format(*words)


@pytest.fixture(scope="module")
def pile(tmp_path_factory):
    """A signature and a stack trace cut across the subjects. The last 90 rows have none."""
    chance = random.Random(0)
    rows = []
    for number in range(200):
        subject = list(SUBJECTS)[number % 4]
        text = f"{text_on(subject, chance)}\n{chance.choice(SIGNATURES)}"
        text += f"\n{TRACE}" if chance.random() < 0.3 else ""
        text = f'<div class="msg"><p style="color:red">{text}</p></div>' if number % 5 else text
        month = 1 if subject == "sea" else chance.randint(1, 6)
        rows.append({"body": text, "subject": subject, "day": f"{month}/28/2024", "topic": "=x"})
    others = [f"{HOSTILE} {'and so on, ' * 50}to the reef", *["No comment"] * 29, *[AWAY] * 60, " "]
    rows += [{**rows[0], "body": text} for text in others]
    folder = tmp_path_factory.mktemp("topics")
    rows[0]["day"] = rows[-2]["day"] = ""
    pandas.DataFrame(rows).to_csv(folder / "pile.csv", index=False)
    options = ["--text-field=body", "--date-field=day", "--stop-word=msg,Boats div"]
    options += ["--output", folder / "found"]
    result = toy.run_command("topics", folder / "pile.csv", *options, check=True)
    for said in (result.stderr, (folder / "found" / "report.html").read_text("utf-8")):
        assert "leave out 1 text with no date" in said
    return folder


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_subjects_are_found_and_named_whatever_else_the_texts_share(pile):
    *rows, blank = table(pile / "found" / "documents.csv")
    assert list(blank) == ["id", "topic", "body", "subject", "day", "input_topic"]
    assert (blank["id"], blank["topic"], blank["input_topic"]) == ("291", "", "'=x")
    assert {row["topic"] for row in rows[201:]} == {""}
    pairs = [(row["subject"], row["topic"]) for row in rows[:201]]
    assert normalized_mutual_info_score(*zip(*pairs)) > 0.95
    topics = table(pile / "found" / "topics.csv")
    assert [int(topic["size"]) for topic in topics] == [51, 50, 50, 50]
    assert "anchor" in topics[0]["words"] and "boat" not in topics[0]["words"]
    for subject, number in set(pairs):
        name = topics[int(number)]["name"]
        assert set(name.replace(",", "").split()) - {"and", "the", "or", "of", "a", "with"} <= set(
            SUBJECTS[subject].split()
        )


def test_the_order_of_the_rows_changes_nothing(pile, capsys):
    texts = pandas.read_csv(pile / "pile.csv")["body"]
    found = skipthought.topics(texts[::-1], stop_words="tram")
    assert "No text holds these stop words: tram" in capsys.readouterr().err
    stored = [row["topic"] for row in table(pile / "found" / "documents.csv")]
    assert ["" if each is None else str(each) for each in found.assignments[::-1]] == stored
    assert found.are_real and len(set(found.topics[0].examples)) == 5


def test_edited_names_train_a_classifier_by_the_steps_of_the_report(pile, tmp_path, monkeypatch):
    chance = random.Random(1)
    new = [text_on(subject, chance) for subject in SUBJECTS]
    pandas.DataFrame({"body": new}).to_csv(tmp_path / "new.csv", index=False)
    printed = toy.run_command("classify", pile / "found", tmp_path / "new.csv", "--json").stdout
    names = [json.loads(line)["labels"][0]["label"] for line in printed.splitlines()]
    assert all(name.split(",")[0].split()[0] in SUBJECTS[at] for name, at in zip(names, SUBJECTS))

    folder = shutil.copytree(pile / "found", tmp_path / "found")
    topics = pandas.read_csv(folder / "topics.csv")
    topics["name"] = topics["name"].map(dict(zip(names, ["fun", "fun", "music", ""])))
    topics[::-1].to_csv(folder / "topics.csv", index=False)
    assert "has been edited" in toy.run_command("classify", folder, tmp_path / "new.csv").stderr
    report = (folder / "report.html").read_text("utf-8").replace(str(pile), str(tmp_path))
    train, _, _, _, classify = map(shlex.split, re.findall("<pre>skipthought (.*)</pre>", report))
    monkeypatch.chdir(tmp_path)
    toy.run_command(*train, check=True)
    toy.run_command(*classify, check=True)
    assert [row["predicted"] for row in table("answers.csv")[:3]] == ["fun", "fun", "music"]

    frame = pandas.read_csv(pile / "pile.csv")[:200]
    settings = {"data.corpus": frame["body"], "data.classes": folder / "topics.csv"}
    settings["model.word_share"] = 1
    topics.assign(size=7).to_csv(folder / "other.csv", index=False)
    with pytest.raises(UserError, match="not one of the 4 topics that were found in this folder"):
        foreign = {**settings, "data.classes": folder / "other.csv"}
        skipthought.train("classify", tmp_path / "c", overrides=foreign, labels=[None] * 200)
    labels = ["lunch" if subject == "food" else None for subject in frame["subject"]]
    model = skipthought.train("classify", tmp_path / "b", overrides=settings, labels=labels)
    assert [found[0].label for found in model.classify(new[:3])] == ["fun", "lunch", "music"]


def test_a_large_pile_is_clustered_by_a_sample_and_assigned_whole(pile, monkeypatch, tmp_path):
    monkeypatch.setattr("skipthought.apps.topics.api._MOST_CLUSTERED", 100)
    monkeypatch.setattr("skipthought.apps.topics.report._MOST_TEXTS", 150)
    monkeypatch.setattr("skipthought.apps.topics.report._MOST_CHARACTERS", 150 * 30)
    frame = pandas.read_csv(pile / "pile.csv")[:202]
    found = skipthought.topics(frame, text_field="body", count=4, teacher=toy.TEACHERS / "bert")
    *assigned, no_comment = found.assignments
    assert normalized_mutual_info_score(frame["subject"][:201], assigned) > 0.8
    assert no_comment is None
    found.save(tmp_path)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "leaves out 52 rows, and holds only the first 30 characters of" in report


def test_files_of_words_at_random_are_said_to_have_no_clusters(tmp_path):
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghij", k=6)) for _ in range(300)]
    texts = [" ".join(chance.sample(words, 12)) for _ in range(80)]
    (tmp_path / "notes").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / "notes" / f"{number:03}.txt").write_text(text)
    found = skipthought.topics([tmp_path / "notes"], count=5)
    found.save(tmp_path / "found")
    report = (tmp_path / "found" / "report.html").read_text("utf-8")
    assert not found.are_real and "no real clusters" in report and "80 files in" in report
    assert len({topic.name for topic in found.topics}) == 5
    assert [row["text"].strip() for row in table(tmp_path / "found" / "documents.csv")] == texts


@pytest.mark.parametrize(
    "options, message",
    [
        ({"count": 31}, "31 topics are too many for 30 different texts"),
        ({"stop_words": ["card", ""]}, "Each stop word must be a word"),
        ({"date_field": "when"}, "No row has the field 'when'"),
        ({"date_field": "text"}, "cannot be read as a date"),
        ({"date_field": "day"}, "day first or month first"),
        ({"text_field": "day"}, "at least 20 different texts"),
    ],
)
def test_a_mistake_gets_a_clear_message(options, message):
    frame = pandas.DataFrame({"text": [f"Text {n}." for n in range(30)], "day": "01/02/2024"})
    with pytest.raises(UserError, match=message):
        skipthought.topics(frame, **options)


def test_a_folder_that_holds_anything_is_never_replaced(pile):
    result = toy.run_command("topics", pile / "pile.csv", "--output", pile / "found")
    assert "is not empty" in result.stderr


def test_boilerplate_goes_but_a_text_is_never_emptied():
    texts = [f"My {word} is gone today. {SIGNATURES[0]}\n{TRACE}" for word in "abcdef"]
    cleaned = without_boilerplate([*texts, SIGNATURES[0]], 1000)
    assert cleaned[0] == "My a is gone today." and cleaned[-1] == SIGNATURES[0]


def test_markup_goes_but_not_what_only_looks_like_it():
    page = "<style>p {top: 0}</style><!-- x --><P>Caf&eacute; <b>t</b>ea<br/>&lt;A HREF=x&gt;milk"
    assert without_markup(page).split() == ["Café", "tea", "milk"]
    assert without_markup("List<String> if a<b or c>d") == "List<String> if a<b or c>d"


def test_line_breaks_take_no_room_from_a_text():
    # Reading each run of them once for each of its lines would take minutes.
    assert without_boilerplate(["Top" + "\n \r\n" * 300_000 + "End"], 10**6) == ["Top\n\nEnd"]


@pytest.mark.browser
def test_the_report_can_be_explored_on_a_phone_and_asks_for_nothing(pile):
    sync_api = pytest.importorskip("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((pile / "found" / "report.html").as_uri())
        assert "pile.csv" in page.inner_text("#source")
        assert "no topic for 89 texts" in page.inner_text(".answer")
        assert "before Feb 2024 to 0.0% from then on" in page.inner_text(".answer")

        page.fill("#query", "201")
        page.click("#found >> text=Read it all")
        assert page.inner_text("#found .text").startswith(HOSTILE)
        assert page.inner_text("#found .text").endswith("to the reef")
        page.fill("#query", "mönday AWAY desk")
        assert "60 rows have this text" in page.inner_text("#found li:has(mark)")

        page.click("#topic-0 > summary")
        page.click("#topic-0 >> text=Show more")
        assert page.locator("#topic-0 li").count() == 51
        page.click("#topic-0 >> text=Light it up")
        assert page.locator("#map .coloured").count() == 51
        page.click("#map")
        assert "0. " in page.inner_text("#pinned a")
        assert page.locator("#pinned").bounding_box()["y"] < 600
        page.select_option("#lit", "")
        page.press("#map", "ArrowDown")
        assert "1. " in page.inner_text("#pinned a")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert len(requests) == 1 and not page.locator("img").count()
