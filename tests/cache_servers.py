"""Cache servers on loopback: nginx itself, and one that holds clients to bazel-remote's rules."""

import hashlib
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import unavailable, wait_for

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log access.log;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{
    listen 127.0.0.1:{port};
    root data;
    dav_methods PUT; create_full_put_path on; client_max_body_size {limit};
  }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder, limit="0"):
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")  # not on a user's PATH
    if not program:
        unavailable("nginx is not installed")
    (folder / "data").mkdir(parents=True)
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port, limit=limit))
    command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: listening(port))
            yield f"http://127.0.0.1:{port}/team"
        finally:
            process.terminate()


def fields(message):
    """Protobuf, read apart from the product's own reader."""
    stream = iter(message)

    def number(byte):
        return byte if byte < 128 else byte - 128 + (number(next(stream)) << 7)

    found = []
    for first in stream:
        tag, value = number(first), number(next(stream))
        assert tag & 7 in (0, 2)
        found.append((tag >> 3, bytes([next(stream) for _ in range(value)]) if tag & 7 else value))
    return found


def listed(message):
    """The blobs of an ActionResult, which must be valid as bazel-remote has it."""
    blobs = {}
    for number, value in fields(message):
        assert number in (2, 9)
        if number == 2:
            file = dict(fields(value))
            digest = dict(fields(file[2]))
            assert file[1].decode()[0] != "/" and re.fullmatch(b"[0-9a-f]{64}", digest[1])
            blobs[digest[1].decode()] = digest.get(2, 0)
    return blobs


class Strict(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.stored = {}  # by "ac/KEY" or "cas/DIGEST"
        self.requests = []  # method, path, and the Authorization header
        self.breaches = []
        # Is given the handler, and may answer in the server's place by returning a status.
        self.meddle = lambda handler: None
        self.stopping = threading.Event()

    def handle_error(self, request, client_address):
        """A client that gives up is not this server's fault."""

    def count(self, method, kind=""):
        return sum(m == method and f"/{kind}" in path for m, path, _ in self.requests)

    def complete(self, message):
        return all(
            len(self.stored.get(f"cas/{d}", "-" * (n + 1))) == n for d, n in listed(message).items()
        )


@contextmanager
def strict():
    with Strict() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
    assert server.breaches == []


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def refuse(self, why):
        self.server.breaches.append(f"{self.command} {self.path}: {why}")
        self.answer(400)

    def serve(self):
        server = self.server
        server.requests.append((self.command, self.path, self.headers["Authorization"]))
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if status := server.meddle(self):
            return status is True or self.answer(status)
        # A prefix does not keep keys apart.
        if not (match := re.fullmatch("/(?:.*/)?((ac|cas)/([0-9a-f]{64}))", self.path)):
            return self.refuse("not a resource")
        if self.command == "PUT":
            return self.put(*match.groups())
        body = server.stored.get(match[1])
        with suppress(Exception):  # a test may have planted something else
            body = body if match[2] == "cas" or server.complete(body) else None
        return self.answer(404) if body is None else self.answer(200, body)

    def put(self, name, kind, digest):
        if "Content-Length" not in self.headers or "Transfer-Encoding" in self.headers:
            return self.refuse("no length")
        if kind == "cas" and hashlib.sha256(self.body).hexdigest() != digest:
            return self.refuse("wrong digest")
        try:
            if kind == "ac" and not self.server.complete(self.body):
                return self.refuse("an entry before its blobs")
        except Exception:
            return self.refuse("not an ActionResult")
        self.server.stored[name] = self.body
        return self.answer(200)

    do_GET = do_HEAD = do_PUT = do_MKCOL = serve
