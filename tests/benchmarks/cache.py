"""Real torch for three hosts at once through the cache, against one host without it. A proxy upstream counts."""

import contextlib
import os
import tempfile

from lab import hosts
from lab.driving import Lab
from support.measuring import Folders, tell_pairs
from support.upstream import CountingProxy, running

CACHE, ALONE, ALIKE = "nocard", "k80-alone", ["k80-a", "k80-b", "k80-c"]
WISHES = {
    **{f"{part}_version": "none" for part in ("nvidia_driver", "cuda_toolkit", "cudnn")},
    "gpu_verify_level": "none",
}


def converge(lab, names, **more):
    run = lab.play("site.yml", "--limit", ",".join(names), **WISHES, **more)
    assert run.statuses == dict.fromkeys(names, "changed"), run.output


def main():
    with (
        hosts.running(f"bench-{os.getpid()}", [CACHE, ALONE, *ALIKE], cold=True) as inventory,
        tempfile.TemporaryDirectory() as folder,
        running(CountingProxy()) as upstream,
        open(os.devnull, "w") as nowhere,
        contextlib.redirect_stdout(nowhere),
    ):
        lab = Lab(inventory, Folders(folder))
        place = {"gpu_cache_listen": "127.0.0.1", "gpu_cache_port": hosts.free_port()}
        run = lab.play("cache.yml", gpu_cache=CACHE, gpu_proxy=upstream.url, **place)
        assert run.status == 0, run.output
        upstream.take_count()
        converge(lab, [ALONE], gpu_proxy=upstream.url)
        one = upstream.take_count()
        converge(lab, ALIKE, gpu_cache=CACHE)
        three = upstream.take_count()
    tell_pairs("three hosts through the cache over one host, in MB", [(three / 1e6, one / 1e6)], 1.1)


if __name__ == "__main__":
    main()
