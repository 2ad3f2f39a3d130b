"""Mocks the Hugging Face hub on loopback, with a second server that stores its large files."""

import contextlib
import hashlib
import http.server
import threading

NAME = "lab/tiny"


class Handler(http.server.BaseHTTPRequestHandler):
    """Answers requests to both servers. The hub redirects weight files to the storage server."""

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        hub = self.server.hub
        stored = self.server is hub.storage
        hub.requests.append((self.command, stored, self.path.split("/")[-1], dict(self.headers)))
        file = hub.folder / self.path.split("/")[-1]
        if not stored and hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.reply(401)
        if not file.exists() or not (stored or self.path.startswith(f"/{NAME}/resolve/")):
            return self.reply(404)
        if not stored and (refusal := next(hub.refusals, None)):
            return self.reply(*refusal)
        if not stored and self.path.split("/")[4] not in [*hub.revisions, hub.commit, "again"]:
            return self.reply(404)
        body = file.read_bytes()
        if stored:
            return self.send_stored(hub, body)
        if file.suffix in (".safetensors", ".bin"):
            linked = {
                "Location": f"http://127.0.0.1:{hub.storage.server_port}/{file.name}",
                "X-Linked-ETag": f'"{hashlib.sha256(body).hexdigest()}"',
                "X-Linked-Size": len(body),
            }
            return self.reply(302, linked)
        digest = hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
        if "/again/" not in self.path:
            again = f"/{NAME}/resolve/again/{file.name}"
            return self.reply(307, {"Location": again, "X-Linked-ETag": f'"{digest}"'})
        if hub.busy:
            return self.reply(429, {"Retry-After": 0}, b"Later.")
        return self.reply(200, {"ETag": f'W/"{digest}"'}, body)

    def send_stored(self, hub, body):
        if hub.flips:
            body = body[:-1] + bytes([body[-1] ^ 1])
        first = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.ranges else 0
        span = {"Content-Range": f"bytes {first}-{len(body) - 1}/{len(body)}"} if first else {}
        sent = body[first : hub.cut_at]
        self.reply(206 if first else 200, span | {"Content-Length": len(body) - first}, sent)

    def reply(self, status, headers=None, body=b""):
        self.send_response(status)
        defaults = {"Content-Length": len(body), "X-Repo-Commit": self.server.hub.commit}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Hub:
    """Serves `folder` as the model NAME.

    Tests set `token` to require one, `cut_at` to truncate downloads, `flips` to corrupt them,
    `busy` to answer 429, and `ranges` to False to ignore Range headers. `refusals` yields a
    status and headers for each of the next requests. `revisions` are the names of `commit`.
    """

    def __init__(self, folder):
        self.folder, self.commit, self.requests = folder, "1" * 40, []
        self.refusals, self.revisions = iter([]), ["main"]
        self.token = self.cut_at = None
        self.ranges, self.flips, self.busy = True, False, False
        self.front, self.storage = (
            http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)
        )

    @contextlib.contextmanager
    def serving(self, tls=None):
        if tls:
            self.front.socket = tls.wrap_socket(self.front.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.front.server_port}"
        for server in [self.front, self.storage]:
            server.hub = self
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield self
        finally:
            self.close()

    def close(self):
        for server in [self.front, self.storage]:
            server.shutdown()
            server.server_close()

    def downloads(self, stored):
        """Returns the headers of each GET to the storage server if `stored`, or else to the hub."""
        return [headers for *what, _, headers in self.requests if what == ["GET", stored]]
