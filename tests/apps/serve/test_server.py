"""The real command, with the real clients of OpenAI and LangChain."""

import json
import socket
import subprocess
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.error import HTTPError

import numpy as np
import pytest

import skipthought
from skipthought.apps.search import ranking
from skipthought.apps.search.folder import IndexFolder
from tests import toy
from tests.apps.search.test_index import MODEL

openai = pytest.importorskip("openai")

DOCUMENTS = {f"cat {number}": "The cat sat." for number in range(12)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "index"
    skipthought.index(MODEL, DOCUMENTS, folder)
    return folder


@contextmanager
def serving(folder, *options):
    command = toy.command("serve", folder, "--port=0", *options)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stderr.readline().split()[-1]
        finally:
            server.kill()


@pytest.fixture(scope="module")
def url(folder):
    with serving(folder, "--api-key=secret") as (_, url):
        yield url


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
        ("/v1/embeddings", {"input": "a", "dimensions": 7}, "secret", 400),
        ("/search", {"query": "a", "filter": "a=b"}, "secret", 400),
        ("/search", {"query": "a", "where": ["team=it"]}, "secret", 400),
        ("/document", {"id": "cat 1"}, "wrong", 401),
        ("/classify", {"input": "a"}, "secret", 400),
        ("/search", b"{", "secret", 400),
        ("/search", {"query": "a", "mode": "best"}, "secret", 400),
    ],
    ids=range(12),
)
def test_a_bad_request_gets_its_status_and_a_message(url, path, body, key, status):
    code, answer = post(url + path, body, key)
    assert code == status and answer["error"]["message"]


def test_a_change_to_the_index_shows_without_a_restart(url, folder):
    asked = {"query": "quokka", "mode": "bm25"}
    index = skipthought.load_index(folder)
    nothing = {"query": "quokka", "hits": [], "total": 0, "missing_words": ["quokka"]}
    assert post(f"{url}/search", asked) == (200, nothing)
    index.add({"new": "A quokka."})
    assert [hit["id"] for hit in post(f"{url}/search", asked)[1]["hits"]] == ["new"]
    index.remove("new")


def test_a_search_takes_a_filter_and_an_offset(url):
    asked = {"query": "cat", "where": ["id=cat 1*"], "offset": 1}
    answer = post(f"{url}/search", asked)[1]
    assert [hit["id"] for hit in answer["hits"]] == ["cat 10", "cat 11"] and answer["total"] == 3


def test_langchains_client_is_told_what_to_set_and_then_works(url):
    from langchain_openai import OpenAIEmbeddings

    client = openai.OpenAI(base_url=f"{url}/v1", api_key="secret")
    assert [model.id for model in client.models.list()] == ["skipthought"]
    assert client.models.retrieve("skipthought").id == "skipthought"
    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
        client.embeddings.create(model="mine", input=[[64, 8415]])  # as LangChain sends them
    theirs = OpenAIEmbeddings(
        base_url=f"{url}/v1", api_key="secret", check_embedding_ctx_length=False
    )
    np.testing.assert_allclose(theirs.embed_query("a cat"), MODEL.encode("a cat"), atol=1e-6)


def test_clients_that_stall_or_hang_up_neither_keep_it_running_nor_leave_a_traceback(folder):
    with serving(folder) as (server, url):
        address = ("127.0.0.1", int(url.rpartition(":")[2]))
        with socket.create_connection(address) as stalled, socket.create_connection(
            address
        ) as gone:
            for client in (stalled, gone):
                client.sendall(
                    b"POST /search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"
                )
            gone.close()
            assert post(f"{url}/search", {"query": "cat"})[0] == 200
            server.terminate()
            assert "Traceback" not in server.communicate(timeout=60)[1]


def test_a_slow_search_holds_up_no_other(folder, monkeypatch):
    from fastapi.testclient import TestClient

    from skipthought.apps.serve.routes import routes_for
    from skipthought.apps.serve.server import make_app

    started = threading.Event()
    may_end = threading.Event()
    usual = ranking.word_scores

    def word_scores(snapshot, query, weights):
        if query == "slow cat":
            started.set()
            assert may_end.wait(60)
        return usual(snapshot, query, weights)

    monkeypatch.setattr(ranking, "word_scores", word_scores)
    app = make_app(routes_for(IndexFolder(folder), None), {}, None, only_local_names=False)
    with TestClient(app) as client, ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client.post, "/search", json={"query": "slow cat"})
        assert started.wait(60)
        assert client.post("/search", json={"query": "cat"}).json()["total"] == len(DOCUMENTS)
        assert not slow.done()
        may_end.set()
        assert slow.result().status_code == 200
