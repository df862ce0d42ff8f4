import hashlib
import http.server
import threading

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._download import files as _download
from ansible_collections.gpulab.cuda.plugins.module_utils._download.openpgp import armoured, read_keys
from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._packages.apt_repositories import add_repository
from support.keys import FINGERPRINT, KEY, OTHER_FINGERPRINT, OTHER_KEY

CONTENT = bytes(range(256)) * 40
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
URL = "https://vendor.test/compute/cuda/repos/debian12/x86_64/"


@pytest.fixture
def breaking_server(monkeypatch):
    """Each answer breaks off after `limit` bytes."""
    monkeypatch.setattr(_download, "PAUSE_SECONDS", 0)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * server.resumes
            self.send_response(404 if "absent" in self.path else 206 if start else 200)
            self.send_header("Content-Length", str(len(CONTENT) - start))
            self.end_headers()
            self.wfile.write(CONTENT[start : start + server.limit])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.limit, server.resumes, server.url = 4000, True, f"http://me:secret@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_that_breaks_off_is_resumed_from_the_first_url_that_has_it(breaking_server, tmp_path):
    _download.download([f"{breaking_server.url}/absent/a.run", f"{breaking_server.url}/a.run"], CHECKSUM, str(tmp_path))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.run": CONTENT}


def test_one_that_never_ends_leaves_nothing_and_shows_no_password(breaking_server, tmp_path):
    breaking_server.resumes = False
    with pytest.raises(HostError, match="broke off") as error:
        _download.download([f"{breaking_server.url}/a.run"], None, str(tmp_path))
    assert (list(tmp_path.iterdir()), "secret" in str(error.value)) == ([], False)


def test_fingerprints_are_gpgs_in_every_form_of_a_key_file():
    keys = read_keys((KEY + OTHER_KEY).replace("\n", "\r\n").encode())
    assert list(keys) == [FINGERPRINT, OTHER_FINGERPRINT]
    assert (read_keys(b"".join(keys.values())), armoured(keys[FINGERPRINT])) == (keys, KEY)
    assert read_keys(b"<html>") == read_keys(b"\x99") == {}


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "key.pub").write_text(OTHER_KEY + KEY)
    return {
        "name": "nvidia",
        "url": URL,
        "key_url": f"file://{tmp_path}/key.pub",
        "fingerprints": [FINGERPRINT],
        "keyring": "/usr/share/keyrings/cuda.gpg",
    }


def test_only_the_expected_key_is_trusted_and_a_stale_entry_is_disabled_with_a_copy(host, repository):
    text = f"deb http://other.test stable main\ndeb {URL} / # from a forum\n"
    host.write("/etc/apt/sources.list.d/mine.list", text)
    assert add_repository(host.machine, repository)
    assert list(read_keys(host.path("/usr/share/keyrings/cuda.gpg").read_bytes())) == [FINGERPRINT]
    assert host.path("/etc/apt/sources.list.d/mine.list").read_text() == text.replace(
        "\ndeb", "\n# Disabled by gpulab.cuda: deb"
    )
    assert host.path("/etc/apt/sources.list.d/mine.list.gpulab-backup").read_text() == text
    assert not add_repository(host.machine, repository)


def test_the_hosts_own_sound_entry_is_kept_in_place_of_ours(host, repository):
    add_repository(host.machine, repository)
    host.write("/etc/own.asc", KEY)
    host.write("/etc/apt/sources.list.d/own.list", f"deb [signed-by=/etc/own.asc] {URL} /\n")
    host.write("/etc/apt/sources.list.d/old.sources", f"Types: deb\nURIs: {URL}\nSuites: /\n")
    assert add_repository(host.machine, repository)
    assert "Enabled: no" in host.path("/etc/apt/sources.list.d/old.sources").read_text()
    assert not host.path("/etc/apt/sources.list.d/gpulab-nvidia.sources").exists()
