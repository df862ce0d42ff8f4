"""What lies upstream of the lab's cache: a proxy that counts the bytes it passes down, and a site behind HTTPS."""

import contextlib
import functools
import http.server
import math
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from urllib.parse import urlsplit

BURST_SECONDS = 0.05


class _Relay(socketserver.StreamRequestHandler):
    rbufsize = 0

    def _connect(self):
        method, target, version = self.rfile.readline().decode().split()
        headers = list(iter(self.rfile.readline, b"\r\n"))
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        origin = socket.create_connection((url.hostname, url.port or 80))
        if method == "CONNECT":
            self.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            kept = b"".join(line for line in headers if not line.lower().startswith(b"connection:"))
            path = target.partition(url.netloc)[2]
            origin.sendall(f"{method} {path} {version}\r\nConnection: close\r\n".encode() + kept + b"\r\n")
        return origin

    def handle(self):
        with contextlib.suppress(OSError, ValueError), self._connect() as origin:
            other = {origin: self.connection, self.connection: origin}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(1 << 18):
                if source is origin:
                    self.server.let_pass(len(data))
                other[source].sendall(data)


class CountingProxy(socketserver.ThreadingTCPServer):
    daemon_threads, block_on_close, request_queue_size = True, False, 128

    def __init__(self, bytes_a_second=math.inf):
        """All connections share the rate, as they would a lab's link."""
        super().__init__(("127.0.0.1", 0), _Relay)
        self._rate, self._link, self._free_at = bytes_a_second, threading.Lock(), 0
        self.url, self.passed = f"http://127.0.0.1:{self.server_address[1]}", []

    def let_pass(self, size):
        with self._link:
            self.passed.append(size)
            self._free_at = max(self._free_at, time.monotonic() - BURST_SECONDS) + size / self._rate
            wait = self._free_at - time.monotonic()
        if wait > 0:
            time.sleep(wait)

    def take_count(self):
        passed, self.passed = self.passed, []
        return sum(passed)


@contextlib.contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_arguments):
        pass


def _certify(keys, name, *more):
    options = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", name]
    subprocess.run(["openssl", "req", *options, *more], cwd=keys, check=True, capture_output=True)


def https_site(folder, keys):
    """For the name localhost. Its `certificate` is that of the authority which vouches for it."""
    _certify(keys, "authority")
    extensions = ("-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=critical,CA:false")
    _certify(keys, "localhost", "-CA", "authority", "-CAkey", "authority.key", *extensions)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(keys / "localhost", keys / "localhost.key")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Quiet, directory=folder))
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.url, server.certificate = f"https://localhost:{server.server_port}", (keys / "authority").read_text()
    server.handle_error = lambda *_request: None
    return server
