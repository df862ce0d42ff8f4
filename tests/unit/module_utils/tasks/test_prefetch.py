import time

import pytest

from ansible_collections.gpulab.cuda.plugins.module_utils._host.errors import HostError
from ansible_collections.gpulab.cuda.plugins.module_utils._tasks import prefetch
from ansible_collections.gpulab.cuda.plugins.module_utils._tasks.transaction import apply_transaction


@pytest.mark.parametrize(("free", "fetched"), [(prefetch.ROOM + 1, ["second"]), (prefetch.ROOM, [])])
def test_a_failed_transaction_waits_for_the_prefetch_which_needs_room(host, monkeypatch, free, fetched):
    def download(urls, _checksum, folder):
        if urls == ["first"]:
            raise HostError("It is not there.")
        time.sleep(0.2)
        host.write(f"{folder}/{urls[0]}")

    monkeypatch.setattr(prefetch, "download", download)
    monkeypatch.setattr(prefetch, "free_bytes", lambda _path: free)
    host.answer("--simulate", "Inst tool (1 Debian)\n")
    host.answer("--download-only")
    files = [{"urls": [name], "checksum": None, "folder": "/downloads"} for name in ("first", "second")]
    downloads = {"transactions": [], "files": files, "tools": [], "wheels": [], "environments": []}
    with pytest.raises(HostError, match="apt failed"), prefetch.prefetching(downloads) as when_fetched:
        apply_transaction(host.machine, {"packages": ["tool"]}, when_fetched)
    assert [path.name for path in host.path("/downloads").glob("*")] == fetched
