"""The labelling page: the real command, and a real browser at the width of a phone."""

import csv
import json
import shutil
import subprocess
import urllib.request
from contextlib import contextmanager
from urllib.error import HTTPError

import pytest

from tests import toy
from tests.apps.classify import pile

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)> zebra\nPDF شربت القهوة في الصباح مع أصدقائي"
expect.set_options(timeout=60_000)  # milliseconds, in which a busy machine learns


@contextmanager
def labelling(run, *arguments):
    """It ends by SIGKILL."""
    command = toy.command("label", run, *arguments, "--port=0")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(line for line in server.stderr if "Serving" in line).split()[-1]
        finally:
            server.kill()
        assert "Traceback" not in server.stderr.read()  # it returns once the learner has ended too


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def tab(browser, url, key=None):
    page = browser.new_page(viewport={"width": 360, "height": 700})
    requests = []
    errors = []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(url)
    if key:
        expect(page.get_by_role("alert")).to_have_text("This server needs an API key.")
        page.keyboard.type(f"{key}\n")
    expect(page.locator("#text")).to_be_focused()
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(request.startswith(url) for request in requests) and not errors
    page.close()


def press(page, *keys, typed=""):
    """Returns the text that was shown, once another is."""
    text = page.locator("#text").text_content()
    page.keyboard.type(typed)
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#text")).not_to_have_text(text)
    return text


def show(page, view):
    busy = page.locator("[aria-busy]")
    expect(busy).to_have_count(0)
    page.get_by_role("button", name=view, exact=True).click()
    expect(busy).to_have_count(0)


def open_text(page, query):
    page.keyboard.press("/")
    page.get_by_role("searchbox").fill(query)
    expect(page.locator("#found")).to_have_text("1 text")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#text")).to_be_focused()


def download(page):
    with page.expect_download() as saved:
        page.get_by_role("button", name="CSV").click()
    with open(saved.value.path(), encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def write(path, rows):
    path.write_text("".join(json.dumps({"text": x, "label": y}) + "\n" for x, y in rows))
    return path


def test_a_new_pile_is_labelled_by_keyboard_in_two_tabs_and_survives_a_kill(browser, tmp_path):
    texts = [MARKUP, *(text for text, _ in pile.rows(20, 0))]
    given = write(tmp_path / "pile.jsonl", [(text, None) for text in texts])
    expected = dict.fromkeys(texts, "")
    with labelling(tmp_path / "run", given) as url, tab(browser, url) as one:
        with tab(browser, url) as other:
            assert one.inner_text("#text") != other.inner_text("#text")
            open_text(one, "ZEBRA")
            assert one.locator("#text p").last.get_attribute("dir") == "rtl"
            open_text(other, "zebra")
            one.keyboard.type("a<b>\n")
            expect(one.locator("#done")).to_contain_text("Saved a<b> for “<img")
            other.keyboard.press("0")
            expect(other.get_by_role("alert")).to_contain_text("in another tab")
        assert not one.locator("img, b").count()
        show(one, "Label")
        expected[press(one, "Enter", typed="bee")] = ["bee"]
        expected[press(one, "0")] = []
        shown = one.locator("#text").text_content()
        one.wait_for_timeout(700)  # so that the 0 is no part of the name
        one.keyboard.type("2fa", delay=30)
        expect(one.locator("#typed")).to_have_value("2fa")
        expect(one.locator("#text")).to_have_text(shown)
        for key in ["Escape", "+"]:  # and now the digit would tick a class
            one.keyboard.press(key)
        expect(one.locator("#save")).to_be_visible()
        one.keyboard.type("2fa", delay=30)
        expect(one.locator("#typed")).to_have_value("2fa")
        expect(one.locator("#save")).to_be_disabled()
        one.keyboard.press("Escape")
        skipped = press(one, "ArrowRight")
        mistaken = press(one, "1")
        press(one, "ArrowLeft")
        expect(one.locator("#text")).to_have_text(mistaken)
        press(one, "ArrowLeft")
        expect(one.locator("#text")).to_have_text(skipped)
        expected[press(one, "Shift+Digit1", "Shift+Digit2", "Enter")] = ["ant", "bee"]
        show(one, "Classes")
        one.get_by_label("The name of a<b>").fill("ant")
        one.keyboard.press("Enter")
        expect(one.locator("#done")).to_have_text("Renamed a<b> to ant")
        expected[MARKUP] = ["ant"]
        show(one, "Label")
        one.keyboard.type("bee;ant\n")  # training refuses it, and yet the page must open again
        expect(one.locator("#save")).to_be_enabled()
        expected[press(one, "Enter")] = ["bee;ant"]

        body = json.dumps({"name": "spam"}).encode()
        headers = {"Content-Type": "application/json", "Origin": "https://elsewhere.example"}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(HTTPError, match="403"):
            opener.open(urllib.request.Request(f"{url}/class", body, headers))
    with labelling(tmp_path / "run", "--api-key=clé") as url, tab(browser, url, "clé") as page:
        expect(page.locator("#learning")).to_contain_text("seems to be several")
        found = {x["text"]: x["label"] and sorted(json.loads(x["label"])) for x in download(page)}
        assert found == expected


def test_it_learns_hides_its_guess_for_random_rows_and_finds_a_wrong_label(browser, tmp_path):
    truth = dict(pile.rows(150, 0))
    texts = list(truth)
    wrong = texts[0]  # it is about ants
    rows = [(wrong, "bee"), *((x, truth[x]) for x in texts[1:45]), *((x, None) for x in texts[45:])]
    arguments = [write(tmp_path / "pile.jsonl", rows), "--set=embedding.size=64"]
    plugin = tmp_path / "plugin.py"
    plugin.write_text("with open(__file__ + '.log', 'a') as log: log.write('x')")
    arguments.append(f"--plugin={plugin}")
    with labelling(tmp_path / "run", *arguments) as url, tab(browser, url) as page:
        expect(page.locator("#learning")).to_contain_text("has learnt")
        assert (tmp_path / "plugin.py.log").read_text() == "xx"  # the server and its learner
        expect(page.locator("#accuracy")).to_contain_text("Not known yet")
        show(page, "Review")
        page.locator("#rows button", has_text=wrong).click()
        expect(page.locator("#about")).to_contain_text("Labelled bee · the other rows suggest ant")
        page.keyboard.type("ant\n")
        expect(page.locator("#done")).to_contain_text("Saved ant")
        show(page, "Label")
        kinds = set()
        for _ in range(12):
            is_random = "at random" in page.inner_text("#about")
            kinds.add(is_random)
            assert ("%" in page.inner_text("#choices")) != is_random
            right = truth[page.locator("#text").text_content()]
            press(page, str(pile.NAMES.index(right) + 1) if is_random else "1")
        assert kinds == {True, False}
        answers = download(page)
        assert [row["text"] for row in answers] == texts
        assert sum(row["label"] == truth[row["text"]] for row in answers) >= 55
        assert sum(row["best_guess"] == truth[row["text"]] for row in answers) >= 140
