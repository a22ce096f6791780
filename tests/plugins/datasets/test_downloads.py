import functools
import hashlib
import socket
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from fdframe import DataError
from fdframe_plugins.datasets import downloads

NAME, CONTENT = "plant/run.csv", b"1,2\n3,4\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file as a server on this machine has it. The manifest knows that file alone."""
    (tmp_path / "site/plant").mkdir(parents=True)
    server = HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    entry = {"sha256": hashlib.sha256(CONTENT).hexdigest(), "url": f"http://127.0.0.1:{server.server_port}/{NAME}"}
    monkeypatch.setattr(downloads, "manifest", lambda: {NAME: entry})
    monkeypatch.setenv("FDFRAME_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FDFRAME_MIRROR", raising=False)
    yield tmp_path / "site" / NAME
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served, tmp_path):
    served.write_bytes(CONTENT)
    assert downloads.fetch(NAME) == [tmp_path / "cache" / NAME]
    served.unlink()
    assert downloads.fetch(NAME)[0].read_bytes() == CONTENT


def test_a_download_with_the_wrong_checksum_is_not_kept(served, tmp_path):
    served.write_bytes(b"other")
    with pytest.raises(DataError, match="wrong checksum, and was not kept"):
        downloads.fetch(NAME)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_changed_file_in_the_cache_is_refused_and_left_alone(served, tmp_path):
    served.write_bytes(CONTENT)
    downloads.fetch(NAME)[0].write_bytes(b"edited")
    with pytest.raises(DataError, match="not the published file"):
        downloads.fetch(NAME)
    assert (tmp_path / "cache" / NAME).read_bytes() == b"edited"


def test_offline_it_says_which_file_to_put_where(served, tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("FDFRAME_MIRROR", mirror := f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(DataError) as refusal:
            downloads.fetch(NAME)
    assert f"Get {mirror}/{NAME} by other means, and save it as {tmp_path / 'cache' / NAME}" in str(refusal.value)
