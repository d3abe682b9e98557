"""An index takes in nothing that nobody meant to publish."""

import pytest

import skipthought
from skipthought.base import reading
from tests.apps.search.test_documents import write
from tests.apps.search.test_index import MODEL

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk\n"
WAYS = pytest.mark.parametrize("given", [".", "*", "**/*"])


@pytest.fixture(autouse=True)
def in_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "docs", {"a.txt": "A cat."}))


@WAYS
def test_a_link_out_of_the_folder_is_named_and_read_only_if_it_is_given(tmp_path, given, capsys):
    private = write(tmp_path / "private", {"pay.txt": "A gnu."})
    (tmp_path / "docs" / "link").symlink_to(private)
    (tmp_path / "docs" / "f.txt").symlink_to("../private/pay.txt")
    index = skipthought.index(MODEL, given, tmp_path / "index")
    assert index.ids() == ["a.txt"]
    assert "lead out of the folder: f.txt, link" in capsys.readouterr().err
    index.add("f.txt")
    assert index.get("f.txt").text == "A gnu."


@WAYS
def test_secrets_and_dependencies_are_named_and_pages_about_them_are_read(tmp_path, given, capsys):
    secrets = {
        "prod.env": "KEY=hunter3",
        "key.pem": "MIIEvQ",
        "backup.txt": KEY,
        "db-credentials.yml": "password: hunter3",
        "node_modules/x/README.md": "A package.",
        "env/pyvenv.cfg": "home = /usr",
        "env/lib/LICENSE": "A licence.",
    }
    pages = {"secrets.md": f"A key looks like this:\n\n{KEY}", "vendor/list.txt": "Our vendors."}
    write(tmp_path / "docs", {**secrets, **pages})
    assert skipthought.index(MODEL, given, tmp_path / "index").ids() == ["a.txt", *pages]
    log = capsys.readouterr().err
    assert all(name.partition("/")[0] in log for name in secrets)


@WAYS
def test_an_index_does_not_open_its_own_files_or_a_models(given, monkeypatch):
    index = skipthought.index(MODEL, ".", "idx")
    skipthought.export(MODEL, "shipped")
    opened = []
    usual = reading.xopen
    monkeypatch.setattr(
        reading,
        "xopen",
        lambda path, *how, **more: opened.append(path) or usual(path, *how, **more),
    )
    index.sync(given)
    assert index.ids() == ["a.txt"] and set(opened) == {"a.txt"}


@pytest.mark.parametrize(
    "name, text",
    [
        ("p.html", '<p>Shown</p><p hidden="hidden">two</p><p style="display:none">three</p>'),
        ("p.html", '<p hidden=until-found>Shown<b style="color: red; DISPLAY : None">two</b></p>'),
        ("p.html", '<div hidden><main>two</main></div><main>Shown <a href="#a" hidden>three</a>'),
        ("p.md", "<img hidden src=a>Shown <span hidden>two <span>three</span> four</span>"),
        ("p.md", "<div style='display: none'>\n\n# Two\n\n<div>three</div>\n\n</div>\n\nShown"),
    ],
)
def test_hidden_text_is_left_out(tmp_path, name, text):
    write(tmp_path / "docs", {name: text})
    assert skipthought.index(MODEL, name, tmp_path / "index").get(name).text == "Shown"


def test_a_link_is_judged_by_what_it_leads_to(tmp_path):
    folder = write(
        tmp_path / "docs",
        {".env": "KEY=gnu", "env.local": "KEY=gnu", "node_modules/x.md": "A gnu."},
    )
    for name, target in [("b.txt", ".env"), ("c.txt", "env.local"), ("d.md", "node_modules/x.md")]:
        (folder / name).symlink_to(target)
    assert skipthought.index(MODEL, ".", tmp_path / "index").ids() == ["a.txt"]
