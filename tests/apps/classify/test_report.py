"""The classifier's report, in a real browser."""

import shutil

import pytest

import skipthought
from tests.apps.classify import pile
from tests.apps.classify.test_labels import table, train

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.browser

LONG = "<i>" + "_".join(["a_very_long_label"] * 5)
ARABIC = "PDF شربت القهوة في الصباح مع أصدقائي وكان الجو جميلا جدا في ذلك اليوم من أيام الربيع"


def test_the_report_opens_with_its_answer_and_the_weakest_labels(tmp_path):
    named = {"ant": "ant", "bee": "bee", "cow": LONG}
    train(tmp_path, [(text, named[label]) for text, label in pile.rows(90, 0)], **pile.SETTINGS)
    # Of the 20 rows labelled bee, 10 are about ants. So are 2 of the 12 with the long label.
    rows = [(text, named[label]) for text, label in pile.rows(30, 1)]
    rows += [(text, "bee") for text, _ in pile.rows(10, 2, ["ant"])]
    rows += [(f"<img src=x> {text}\n{ARABIC}", LONG) for text, _ in pile.rows(2, 3, ["ant"])]
    skipthought.evaluate(tmp_path / "run", table(tmp_path / "march.csv", rows), tmp_path / "out")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "out" / "report.html").as_uri())
        assert "rows.csv" in page.inner_text("#data") and "march.csv" in page.inner_text("#data")
        answer = page.inner_text(".answer")
        assert answer.startswith("It gives the right label to 71.4% of the 42 rows of march.")
        labels = page.locator(".labels").first.locator("li").all_inner_texts()
        assert [" ".join(each.split()) for each in labels] == [
            "bee Found 50% of 20 · right 100% of 10 Taken for ant (10)",
            f"{LONG} Found 83.3% of 12 · right 100% of 10 Taken for ant (2)",
            "ant Found 100% of 10 · right 45.5% of 22",
        ]
        paragraphs = page.locator("blockquote", has_text="<img src=x>").first.locator("p").all()
        assert [each.get_attribute("dir") for each in paragraphs] == ["ltr", "rtl"]
        assert not page.locator("img, i").count() and len(requests) == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        ground = "getComputedStyle(document.body).backgroundColor"
        assert page.evaluate(ground) != "rgb(255, 255, 255)"
        page.emulate_media(media="print")
        assert page.evaluate(ground) == "rgb(255, 255, 255)"
