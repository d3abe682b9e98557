"""The real command, with the real OpenAI client and a real browser."""

import json
import shutil
import subprocess
import urllib.request
from urllib.error import HTTPError

import numpy as np
import pytest

import skipthought
from tests import toy
from tests.retrieval.test_index import MODEL

openai = pytest.importorskip("openai")

DOCUMENTS = {
    "<b>one": "<img src=x onerror=alert(1)> The zebras ran.",
    "two": "A zebra " + "x" * 300,
    **{f"cat {number}": "The cat sat. 天黑了" for number in range(6)},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "index"
    skipthought.index(MODEL, DOCUMENTS, folder)
    return folder


@pytest.fixture(scope="module")
def url(folder):
    command = toy.command("serve", folder, "--port=0", "--api-key=secret")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stderr.readline().split()[-1]
        finally:
            server.kill()


def post(url, body, key="secret"):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Authorization": f"Bearer {key}"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, json.load(response)
    except HTTPError as error:
        return error.code, json.load(error)


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}, {"dimensions": 3}])
def test_the_openai_client_gets_the_models_vectors(url, options):
    assert url.startswith("http://127.0.0.1:")
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="secret")  # it asks for base64 by default
    answer = client.embeddings.create(model="mine", input=["a cat", "gnu"], **options)
    expected = MODEL.encode(["a cat", "gnu"], truncate_dim=options.get("dimensions"))
    np.testing.assert_allclose([each.embedding for each in answer.data], expected, atol=1e-6)


@pytest.mark.parametrize(
    "path, body, key, status",
    [
        ("/v1/embeddings", {"input": "a"}, "wrong", 401),
        ("/search", {"query": "a"}, "", 401),
        ("/v1/embeddings", {"input": "a" * 2_000_001}, "secret", 413),
        ("/v1/embeddings", {"input": [1, 2]}, "secret", 400),
        ("/v1/embeddings", {"input": []}, "secret", 400),
        ("/search", b"{", "secret", 400),
        ("/search", {"query": "a", "mode": "best"}, "secret", 400),
    ],
    ids=range(7),
)
def test_a_bad_request_gets_its_status_and_a_message(url, path, body, key, status):
    code, answer = post(url + path, body, key)
    assert code == status and answer["error"]["message"]


def test_a_change_to_the_index_shows_without_a_restart(url, folder):
    asked, index = {"query": "quokka", "mode": "words"}, skipthought.load_index(folder)
    assert post(f"{url}/search", asked) == (200, {"query": "quokka", "hits": []})
    index.add({"new": "A quokka."})
    assert [hit["id"] for hit in post(f"{url}/search", asked)[1]["hits"]] == ["new"]
    index.remove("new")


@pytest.mark.browser
def test_the_page_searches_marks_words_and_keeps_text_as_text_at_phone_width(url):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        page.get_by_role("searchbox").fill("zebra")
        page.keyboard.press("Enter")
        page.get_by_label("API key").fill("secret")
        page.get_by_label("Words").check()
        expect(page.locator("li")).to_have_count(2)
        assert sorted(page.locator("mark").all_inner_texts()) == ["zebra", "zebras"]
        expect(page.locator("ol")).to_contain_text("<img src=x onerror=alert(1)>")
        assert not page.locator("img, b").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.locator("li", has_text="<b>one").get_by_text("More like this").click()
        expect(page.get_by_role("status")).to_have_text("Documents like <b>one")
        assert "<b>one" not in page.locator("strong").all_inner_texts()
        assert all(request.startswith(url) for request in requests)
