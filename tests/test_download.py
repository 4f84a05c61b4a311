"""Downloads, from a server on this machine."""

import hashlib
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch
import pytest

from fbal.datasets import DataUnavailable, download, entry, fetch, load, registry

CONTENT = b"1,2\n3,4\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
GOOD, ERROR_PAGE = (200, CONTENT), (200, b"<html>Sign in</html>")
PASSING_FAULTS = [(503, b"busy"), (429, b"slow down"), ERROR_PAGE, "hang up", "cut short", "stall"]


class Scripted(BaseHTTPRequestHandler):
    """Gives the server's next reply."""

    def do_GET(self):
        reply = self.server.replies.pop(0)
        if reply == "stall":
            self.server.done.wait()
        if reply in ("hang up", "stall"):
            return
        status, body = GOOD if reply == "cut short" else reply
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:3] if reply == "cut short" else body)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server to give `replies` to, with an empty cache, no mirror, and `waits` only noted."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/table.csv"
        server.cache, server.waits, server.done = tmp_path / "cache", [], threading.Event()
        monkeypatch.delenv("FBAL_DATA_DIR", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(pooch, "os_cache", lambda name: server.cache)
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=server.waits.append))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


@pytest.mark.parametrize("content", [CONTENT, b"1,2\r\n3,4\r\n", b"1,2\r3,4"])
def test_a_file_is_downloaded_once_whatever_its_line_ends(server, content):
    server.replies = [(200, content), (404, b"")]
    assert fetch(server.url, SHA256) == fetch(server.url, SHA256) == CONTENT
    assert len(server.replies) == 1


def test_a_damaged_cache_is_downloaded_again(server):
    server.replies = [GOOD, GOOD]
    fetch(server.url, SHA256)
    (server.cache / "table.csv").write_bytes(b"1,")
    assert fetch(server.url, SHA256) == CONTENT


@pytest.mark.parametrize("fault", PASSING_FAULTS, ids=str)
def test_a_passing_fault_is_retried(server, monkeypatch, fault):
    if fault == "stall":
        monkeypatch.setattr(download, "TIMEOUT", (5, 1))
    server.replies = [fault, GOOD]
    assert fetch(server.url, SHA256) == CONTENT
    assert server.waits == [1]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(ERROR_PAGE, "wrong checksum"), ((502, b"<html>"), "answered 502"), ("hang up", "aborted")],
)
def test_a_fault_that_lasts_makes_the_file_unavailable_and_keeps_nothing(server, fault, cause):
    server.replies = [fault] * 3 + [GOOD]
    with pytest.raises(DataUnavailable, match=f"table.csv from {server.url}.*{cause}"):
        fetch(server.url, SHA256)
    assert server.replies == [GOOD]
    assert not list(server.cache.iterdir())


def test_an_impossible_download_says_at_once_what_to_do(server, monkeypatch):
    server.replies = [(404, b"<html>No such file</html>")]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        unreachable = f"http://127.0.0.1:{deaf.getsockname()[1]}/table.csv"
        for url, cause in (server.url, "404"), (unreachable, "cannot be reached"):
            monkeypatch.setitem(registry._entries(), "heart", entry("heart")._replace(origin=url))
            with pytest.raises(DataUnavailable, match=f"from {url}.*{cause}.*FBAL_DATA_DIR"):
                load("heart")
    assert server.waits == []
    assert issubclass(DataUnavailable, OSError)


def test_local_folders_come_first_in_their_order_and_are_checked(server, tmp_path, monkeypatch):
    _, first, second = folders = [tmp_path / name for name in ("empty", "first", "second")]
    for folder in folders:
        folder.mkdir()
    monkeypatch.setenv("FBAL_DATA_DIR", os.pathsep.join(map(str, folders)))
    (second / "table.csv").write_bytes(CONTENT)
    server.replies = [GOOD]
    assert fetch(server.url, SHA256) == CONTENT
    assert server.replies == [GOOD]
    (first / "table.csv").write_bytes(b"1,2\n")
    with pytest.raises(ValueError, match=r"first.table\.csv has the wrong checksum"):
        fetch(server.url, SHA256)
