"""Bundles from elsewhere: moved, cut off, edited, or pointing outside themselves."""

import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

import skipthought
from skipthought import Model, UserError
from skipthought.model.storage import loading
from skipthought.model.storage.saving import save_bundles
from tests import toy

FILES = ["model.json", "vocab.txt", "terms.txt", "weights.safetensors"]


def test_an_export_gives_the_same_vectors_when_moved(bundle_path, tmp_path):
    skipthought.export(bundle_path, tmp_path / "out")
    shutil.rmtree(bundle_path)
    (tmp_path / "out").rename(tmp_path / "moved")
    expected = Model(toy.random_bundle()).encode("the café")
    np.testing.assert_array_equal(skipthought.load(tmp_path / "moved").encode("the café"), expected)


@pytest.mark.parametrize("name", FILES)
def test_a_cut_off_bundle_is_refused(bundle_path, name):
    (bundle_path / name).write_bytes((bundle_path / name).read_bytes()[:-8])
    with pytest.raises(UserError, match=f"{name} is missing or damaged"):
        skipthought.load(bundle_path)


@pytest.mark.parametrize(
    "edit, message",
    [
        (lambda manifest: manifest.update(format_version=999), "newer skipthought"),
        (lambda manifest: manifest["tokenizer"].update(version=999), "newer skipthought"),
        (lambda manifest: manifest["architecture"].update(hidden_size=6), "of shape"),
        (lambda manifest: manifest.pop("tokenizer"), "tokenizer"),
        (
            lambda manifest: manifest["tokenizer"].update(lowercase=False),
            "model.json has been edited",
        ),
        (lambda manifest: manifest["architecture"].update(vocab_size=10**12), "should list"),
    ],
)
def test_a_newer_or_edited_bundle_is_refused(bundle_path, edit, message):
    manifest = json.loads((bundle_path / "model.json").read_text())
    edit(manifest)
    (bundle_path / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=message):
        skipthought.load(bundle_path)


def test_an_edit_that_keeps_the_sizes_is_refused_until_the_checksums_are_removed(bundle_path):
    weights = bytearray((bundle_path / "weights.safetensors").read_bytes())
    weights[-100] ^= 1
    (bundle_path / "weights.safetensors").write_bytes(weights)
    with pytest.raises(UserError, match="weights.safetensors has been edited"):
        skipthought.load(bundle_path)
    vocabulary = (bundle_path / "vocab.txt").read_bytes()
    (bundle_path / "vocab.txt").write_bytes(vocabulary.replace(b"\ncat\n", b"\ndog\n"))
    with pytest.raises(UserError, match="vocab.txt has been edited"):
        skipthought.load(bundle_path)
    manifest = json.loads((bundle_path / "model.json").read_text())
    del manifest["checksums"]
    (bundle_path / "model.json").write_text(json.dumps(manifest))
    assert skipthought.load(bundle_path).tokenize("dog", ids=True)[0] == 5


def test_a_copy_with_other_line_endings_and_json_layout_still_opens(bundle_path):
    expected = skipthought.load(bundle_path).encode("the café")
    manifest = json.loads((bundle_path / "model.json").read_text())
    (bundle_path / "model.json").write_text(json.dumps(manifest, sort_keys=True), "utf-8-sig")
    vocabulary = (bundle_path / "vocab.txt").read_bytes()
    (bundle_path / "vocab.txt").write_bytes(vocabulary.replace(b"\n", b"\r\n"))
    np.testing.assert_array_equal(skipthought.load(bundle_path).encode("the café"), expected)


@pytest.mark.parametrize("name", ["model.json", "2", *(f"1/{name}" for name in FILES)])
def test_a_link_out_of_a_bundle_is_refused_but_a_link_to_it_is_not(bundle_path, tmp_path, name):
    both = tmp_path / "both"
    combined = skipthought.combine([bundle_path] * 2, both)
    (tmp_path / "link").symlink_to(both)
    assert skipthought.load(tmp_path / "link").dimension == combined.dimension
    (both / name).rename(tmp_path / "outside")
    (both / name).symlink_to(tmp_path / "outside")
    with pytest.raises(UserError, match="a link to something outside"):
        skipthought.load(both)


@pytest.mark.parametrize("name", FILES)
def test_a_pickle_or_a_pipe_in_place_of_a_file_is_not_opened(bundle_path, tmp_path, name):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for replace in (lambda file: file.write_bytes(pickle.dumps(Payload())), os.mkfifo):
        (bundle_path / name).unlink()
        replace(bundle_path / name)
        with pytest.raises(UserError, match=f"{name} is missing or damaged"):
            skipthought.load(bundle_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(sys.version_info < (3, 8), reason="needs audit hooks")
def test_fifty_calls_open_only_the_bundles_own_files_and_those_once(bundle_path):
    script = """
import sys, skipthought
skipthought.load(sys.argv[1]).encode("so that all is imported")
sys.addaudithook(lambda event, details: event == "open" and print(details[0]))
model = skipthought.load(sys.argv[1])
print("loaded")
for _ in range(50):
    model.encode("the cat")
"""
    printed = subprocess.check_output([sys.executable, "-c", script, str(bundle_path)], text=True)
    *opened, last = printed.splitlines()
    assert last == "loaded" and set(opened) == {str(bundle_path / name) for name in FILES}


def test_a_model_replaced_while_it_loads_is_loaded_whole(bundle_path, monkeypatch):
    better = toy.random_bundle(["dog"], seed=1)
    map_weights = loading._read_weights

    def replace_first(*arguments):
        monkeypatch.undo()
        save_bundles([better], bundle_path)
        return map_weights(*arguments)

    monkeypatch.setattr(loading, "_read_weights", replace_first)
    loaded = skipthought.load(bundle_path)
    np.testing.assert_array_equal(loaded.encode("dog"), Model(better).encode("dog"))
