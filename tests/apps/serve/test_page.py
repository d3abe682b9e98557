"""The search page, in a real browser at the width of a phone."""

import re
import shutil

import pytest

import skipthought
from tests.apps.search.test_index import MODEL
from tests.apps.serve.test_server import serving

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
pytestmark = pytest.mark.browser

KEY = "clé 猫"
DOCUMENTS = {
    "<b>one": {
        "text": "<img src=x onerror=alert(1)> The zebras ran.\nA second line.",
        "url": "javascript:alert(1)",
    },
    "two": {
        "text": "A zebra " + "x" * 300,
        "title": "Stripes",
        "url": "https://zoo.example/z",
        "team": "zoo",
    },
    "three": {"text": "Morning\nPDF شربت القهوة في الصباح\nThe end."},
    "long": {"text": "An early okapi.\n" + "It was late.\n" * 300 + "An okapi met a yak.\n" * 30},
    **{
        f"cat {number}": {"text": f"The cat sat {number}.", "team": "pets", "age": number}
        for number in range(14)
    },
}


@pytest.fixture(scope="module")
def browser_and_url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "index"
    skipthought.index(MODEL, DOCUMENTS, folder, fields=["url", "team", "age"])
    with serving(folder, f"--api-key={KEY}", "--site-url=https://site.example/docs") as (
        _,
        url,
    ), sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")), url


@pytest.fixture
def page(browser_and_url):
    browser, url = browser_and_url
    page = browser.new_page(viewport={"width": 360, "height": 700})
    requests = []
    errors = []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(url)
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.insert_text(KEY)
    page.keyboard.press("Enter")
    expect(page.locator("header")).to_contain_text("18 documents")
    page.get_by_label("Words").check()
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(request.startswith(url) for request in requests) and not errors
    page.close()


def search(page, query):
    page.get_by_role("searchbox").fill(query)
    page.keyboard.press("Enter")


def test_hits_have_titles_links_and_marks_and_text_stays_text(page):
    search(page, "zebra quokka")
    expect(page.get_by_role("status")).to_have_text("1–2 of 2 documents for “zebra quokka”")
    expect(page.locator("#missing")).to_have_text("No document holds: quokka")
    assert sorted(page.locator("mark").all_inner_texts()) == ["zebra", "zebras"]
    expect(page.get_by_role("link", name="Stripes")).to_have_attribute(
        "href", "https://zoo.example/z"
    )
    expect(page.locator("ol")).to_contain_text("<img src=x onerror=alert(1)>")
    assert not page.locator("img, b, a[href^=javascript]").count()
    untitled = page.locator("li", has_text="<b>one")
    expect(untitled.locator("h2")).to_have_text("<img src=x onerror=alert(1)> The zebras ran.")
    expect(untitled.locator("h2 a")).to_have_attribute("href", re.compile(r"^\?"))
    expect(untitled.locator(".text")).to_have_text("A second line.")
    untitled.get_by_text("Read it all").click()
    assert page.locator("article .text").inner_text().endswith("ran.\nA second line.")
    search(page, "قهوة")
    expect(page.locator("h2 a")).to_have_attribute("href", "https://site.example/docs/three")
    expect(page.locator("li p", has=page.locator("mark"))).to_have_attribute("dir", "rtl")
    page.get_by_text("Read it all").click()
    expect(page.locator("article .text p")).to_have_count(3)
    directions = page.locator(".text p").evaluate_all("all => all.map((p) => p.dir)")
    assert directions == ["ltr", "rtl", "ltr"]


def test_a_document_opens_at_the_match_that_its_hit_showed(page):
    search(page, "okapi yak")
    expect(page.locator("h2")).to_have_text("An early okapi.")
    page.get_by_text("Read it all").click()
    expect(page.locator(".text mark", has_text="yak").first).to_be_in_viewport()
    expect(page.get_by_text("Back to the results")).to_be_in_viewport()
    expect(page.locator("h2")).not_to_be_in_viewport()


def test_a_line_stands_where_the_matches_end(page):
    search(page, "zebra")
    expect(page.locator("li")).to_have_count(2)  # and so there is no line
    search(page, "stripes zebraa")
    expect(page.locator("li")).to_have_text(
        [re.compile("^Stripes"), re.compile("^Those below have no word"), re.compile("zebras ran")]
    )


def test_the_address_keeps_the_search_through_pages_reloads_and_back(page):
    status = page.get_by_role("status")
    search(page, "cat")
    page.get_by_text("Next →").click()
    page.reload()  # and the key is not asked for again
    expect(status).to_have_text("11–14 of 14 documents for “cat”")
    page.get_by_text("More like this").first.press("Enter")
    expect(status).to_contain_text("like “The cat sat")
    expect(status).to_be_focused()
    assert not page.locator("mark").count()
    page.go_back()
    expect(status).to_contain_text("11–14")
    page.go_forward()
    page.get_by_role("searchbox").fill("zebra")
    page.get_by_label("Meaning").check()
    expect(status).to_contain_text("for “zebra”")


def test_a_filter_is_chosen_typed_and_removed(page):
    search(page, "zebra cat")
    page.get_by_text("Filter", exact=True).click()
    page.locator("#choices select").first.select_option("zoo")
    expect(page.locator("li")).to_have_count(1)
    page.get_by_label("Remove the filter team=zoo").click()
    page.get_by_label("Value", exact=True).fill("cat 1*")
    page.keyboard.press("Enter")
    expect(page.locator("li")).to_have_count(5)
    signs = page.get_by_label("Comparison").locator("option")
    page.get_by_label("Field").select_option("age")
    expect(signs).to_have_text(["is", "is not", "is at least", "is at most"])
    with page.expect_response("**/fields/team") as asked:
        page.get_by_label("Field").select_option("team")
    assert asked.value.json() == {"range": None}
    expect(signs).to_have_text(["is", "is not"])


def test_waiting_an_empty_query_and_failures_each_say_so(page):
    search(page, "cat")
    expect(page.locator("li")).to_have_count(10)
    held = []
    page.route("**/search", lambda route: held.append(route))
    for fail, message in [
        (lambda route: route.fulfill(status=502, body="<h1>Bad Gateway"), "status 502"),
        (lambda route: route.abort(), "cannot be reached"),
    ]:
        with page.expect_request("**/search"):
            search(page, "zebra")
        expect(page.get_by_role("status")).to_have_text("Searching…")
        expect(page.locator("li")).to_have_count(0)
        fail(held.pop())
        expect(page.get_by_role("alert")).to_contain_text(message)
    search(page, " ")
    expect(page.get_by_role("status")).to_have_text("Type some words to search for.")


def test_titles_are_marked_but_not_function_words_and_only_matches_are_counted(page):
    search(page, "a stripes")
    expect(page.locator("h2 mark")).to_have_text("Stripes")
    assert page.locator("mark").count() == 1 and "%" not in page.locator("ol").inner_text()
    search(page, "line")
    expect(page.get_by_role("status")).to_have_text("1–1 of 1 document for “line”")
    search(page, "The cat sat 3.")
    page.get_by_label("Meaning").check()
    expect(page.get_by_role("status")).to_have_text(re.compile(r"of (\d|1[0-5]) documents?"))


def test_the_pages_own_links_lead_back_to_the_same_page_of_hits(page):
    search(page, "cat")
    page.get_by_text("Next →").click()
    page.get_by_text("Read it all").first.click()
    page.get_by_text("Back to the results").click()
    expect(page.get_by_role("status")).to_contain_text("11–14")
    page.get_by_text("More like this").first.click()
    page.get_by_text("Back to “cat”").click()
    expect(page.get_by_role("status")).to_contain_text("11–14")
    page.goto(page.url.partition("?")[0] + "?where=team=zoo")
    page.get_by_text("More like this").click()  # it is the only one that the filter keeps
    page.get_by_text("Try without the filters").click()
    expect(page.locator("li")).to_have_count(10)
    page.go_back()
    page.get_by_text("Back to the list").click()
    expect(page.get_by_role("status")).to_have_text("1–1 of 1 document under these filters")


def test_a_long_query_leaves_the_hits_in_view_or_gets_a_plain_message(page):
    search(page, "zebra " + " ".join(f"word{number}" for number in range(500)))
    expect(page.locator("li").first).to_be_in_viewport()
    search(page, "zebra " * 2000)
    expect(page.get_by_role("alert")).to_contain_text("Shorten it to 10,000 characters")


def test_a_server_that_hangs_gets_a_message_and_another_try(page):
    page.clock.install()
    page.route("**/search", lambda route: None)
    with page.expect_request("**/search"):
        search(page, "zebra")
    page.clock.fast_forward(16_000)
    expect(page.get_by_role("alert")).to_contain_text("has not answered")
    page.unroute("**/search")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("li")).to_have_count(2)
