import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import skipthought
from tests import toy

COMMIT = "a" * 40


@pytest.fixture
def hub(bundle_path, tmp_path):
    """The environment for a stand-in hub, which has a combined model as owner/name."""
    folder = tmp_path / "both"
    skipthought.combine([bundle_path] * 2, folder)
    (folder / "large.bin").write_text("not needed")
    paths = filter(lambda path: path.is_file(), folder.rglob("*"))
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            # As some mirrors do, it lists nothing, and its 404 does not say what is missing.
            path = self.path.split("?")[0]
            body = None
            if path.startswith("/owner/name/resolve/"):
                body = files.get(path.split("/", 5)[5])
            self.send_response(404 if body is None else 200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha1(body or b"").hexdigest()}"')
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            return body or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {
            **{name: value for name, value in os.environ.items() if not name.startswith("HF_")},
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "cache"),
            "NO_PROXY": "127.0.0.1",
        }
        server.shutdown()


def test_a_model_loads_from_a_repository_without_its_other_files(hub, tmp_path):
    fetched = toy.run_process("encode", "hf:owner/name@v1", "-", input="a cat", env=hub)
    local = toy.run_command("encode", tmp_path / "both", "-", input="a cat", check=True)
    assert fetched.stdout == local.stdout, fetched.stderr
    assert not list((tmp_path / "cache").rglob("large.bin"))
    offline = {**hub, "HF_HUB_OFFLINE": "1"}
    cached = toy.run_process("encode", "hf:owner/name@v1", "-", input="a cat", env=offline)
    assert cached.stdout == local.stdout, cached.stderr


def test_a_missing_repository_is_a_users_mistake(hub):
    result = toy.run_process("info", "hf:owner/other@v2", env=hub)
    assert result.returncode == 2 and "Cannot fetch hf:owner/other" in result.stderr
    assert "hf download owner/other --revision v2" in result.stderr
