"""Servers on loopback that demand a login: a site, which also redirects, and a proxy."""

import base64
import contextlib
import http.client
import http.server
import os
import select
import socket
import ssl
import subprocess
import threading
from urllib.parse import quote, unquote, urlsplit


def header_of(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def with_login(url, user, password):
    return url.replace("://", f"://{quote(user, safe='')}:{quote(password, safe='')}@", 1)


def write_certificate(folder):
    """For 127.0.0.1, and its own authority. Returns the certificate and its key."""
    files = folder / "site.crt", folder / "site.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=site"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    return files


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_arguments):
        pass

    def is_admitted(self, header, status, challenge):
        self.server.requests.append((self.path, dict(self.headers)))
        self.server.on_request(self.path)
        if self.server.login and self.headers.get(header) != header_of(*self.server.login):
            self.answer(status, {challenge: 'Basic realm="site"'})
            return False
        return True

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": "0"}.items():
            self.send_header(name, value)
        self.end_headers()


class Site(Handler):
    def translate_path(self, path):
        paths = [f"{folder}{unquote(urlsplit(path).path)}" for folder in self.server.folders]
        return next(filter(os.path.exists, paths), paths[0])

    def send_head(self):
        if not self.is_admitted("Authorization", 401, "WWW-Authenticate"):
            return None
        for ending, place in self.server.redirects.items():
            if self.path.endswith(ending):
                return self.answer(302, {"Location": place.format(path=self.path)})
        return super().send_head()


class Proxy(Handler):
    """It reaches only the ports of `server.ports`, on loopback."""

    def reaches(self, address):
        if not self.is_admitted("Proxy-Authorization", 407, "Proxy-Authenticate"):
            return False
        if address.hostname != "127.0.0.1" or address.port not in self.server.ports:
            self.answer(403, {})
            return False
        return True

    def do_GET(self):
        url = urlsplit(self.path)
        if self.reaches(url):
            with contextlib.closing(http.client.HTTPConnection(url.netloc)) as far:
                headers = {name: value for name, value in self.headers.items() if "proxy" not in name.lower()}
                far.request(self.command, self.path.partition(url.netloc)[2], headers=headers)
                answer = far.getresponse()
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.read())

    do_HEAD = do_GET

    def do_CONNECT(self):
        address = urlsplit(f"//{self.path}")
        if self.reaches(address):
            with socket.create_connection((address.hostname, address.port)) as far, contextlib.suppress(OSError):
                self.send_response(200)
                self.end_headers()
                other = {far: self.connection, self.connection: far}
                while block := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(block)


@contextlib.contextmanager
def _serving(handler, login, certificate=None, **settings):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        vars(server).update(settings, url=url, login=login, requests=[], on_request=lambda _path: None)
        server.url_with_login = with_login(url, *login) if login else url
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def guarded_site(*folders, login=None, certificate=None):
    """`redirects` maps the end of a path to where it is sent."""
    return _serving(Site, login, certificate, folders=folders, redirects={})


def guarded_proxy(*urls, login):
    return _serving(Proxy, login, ports=[urlsplit(url).port for url in urls])
