"""A stand-in for AWX's API, on loopback. It keeps what it is sent, and judges none of it."""

import collections
import contextlib
import itertools
import json
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, HTTPServer

PREFIX = "/api/v2/"
PLAIN_FILTERS = ("name", "identifier", "type")


class Store:
    def __init__(self, **named):
        self._ids = itertools.count(1)
        self.objects = {}
        self.links = collections.defaultdict(list)
        self.surveys = {}
        for kind, name in named.items():
            self.create(kind, {"name": name})

    def create(self, kind, fields):
        number = next(self._ids)
        url = f"{PREFIX}{kind}/{number}/"
        own = {"id": number, "type": kind[:-1], "url": url, "related": {"survey_spec": f"{url}survey_spec/"}}
        self.objects[number] = {**fields, **own, "summary_fields": {}, "scm_revision": ""}
        return self.objects[number]

    def find(self, kind, **wanted):
        of_kind = (one for one in self.objects.values() if kind in (f"{one['type']}s", "unified_job_templates"))
        return [one for one in of_kind if all(one.get(key) == value for key, value in wanted.items())]

    def answer(self, method, path, query, body):
        kind, number, relation = [*path.removeprefix(PREFIX).strip("/").split("/"), None, None][:3]
        if relation == "survey_spec":
            if method == "POST":
                self.surveys[int(number)] = body
            return 200, self.surveys.get(int(number), {})
        if relation == "create_approval_template":
            approval = self.create("workflow_approvals", body)
            self.objects[int(number)]["unified_job_template"] = approval["id"]
            return 201, approval
        if relation and method == "POST":
            self.links[int(number), relation].append(body["id"])
            return 204, None
        if number and not relation:
            self.objects[int(number)].update(body or {})
            return 200, self.objects[int(number)]
        if method == "POST":
            return 201, self.create(kind, body)
        if relation:
            found = [self.objects[other] for other in self.links[int(number), relation]]
        else:
            found = self.find(kind, **{key: value for key, value in query.items() if key in PLAIN_FILTERS})
        return 200, {"count": len(found), "next": None, "results": found}


@contextlib.contextmanager
def serving(store):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            address = urllib.parse.urlsplit(self.path)
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            status, reply = store.answer(self.command, address.path, dict(urllib.parse.parse_qsl(address.query)), body)
            self.send_response(status)
            self.send_header("X-API-Product-Name", "AWX")
            self.send_header("X-API-Product-Version", "24.6.1")
            self.end_headers()
            self.wfile.write(b"" if reply is None else json.dumps(reply).encode())

        do_GET = do_POST = do_PATCH = respond

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
