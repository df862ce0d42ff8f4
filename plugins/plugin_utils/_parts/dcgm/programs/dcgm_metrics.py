"""dcgm_metrics.py ADDRESS: the exporter there has metrics of a card. It takes some seconds to start."""

import sys
import time
from urllib.request import ProxyHandler, build_opener


def main(address: str) -> None:
    host, _colon, port = address.rpartition(":")
    url = "http://{}:{}/metrics".format("127.0.0.1" if host in ("", "0.0.0.0", "[::]") else host, port)
    deadline = time.monotonic() + 30
    while True:
        try:
            with build_opener(ProxyHandler({})).open(url, timeout=10) as page:
                count, trouble = sum(line.startswith(b"DCGM_FI_") for line in page), "it has no metric of a card"
        except OSError as error:
            count, trouble = 0, str(error)
        if count:
            print(f"{url} has {count} metrics")
            break
        if time.monotonic() > deadline:
            sys.exit(f"{url}: {trouble}")
        time.sleep(1)


if __name__ == "__main__":
    main(sys.argv[1])
