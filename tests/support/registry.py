"""A private npm registry on loopback, which answers only to its token."""

import io
import json
import tarfile
import threading
from base64 import b64encode
from contextlib import contextmanager
from hashlib import sha1, sha512
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

TOKEN = "registry-token-7d41c09e"
SCOPE = "@acme"


class Registry:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/"
        self.requests = []
        self.public = set()
        self._versions = {}
        self._tarballs = {}

    @property
    def npmrc(self):
        return (
            f"{SCOPE}:registry={self.url}\n{self.url.removeprefix('http:')}:_authToken=${{NODE_AUTH_TOKEN}}\n"
        )

    @property
    def yarnrc(self):
        scope = {"npmRegistryServer": self.url, "npmAuthToken": "${NODE_AUTH_TOKEN}", "npmAlwaysAuth": True}
        return json.dumps({"npmScopes": {SCOPE[1:]: scope}, "unsafeHttpWhitelist": ["127.0.0.1"]})

    def publish(self, name, version, files, **fields):
        manifest = {"name": name, "version": version, **fields}
        content = _tarball({"package.json": json.dumps(manifest), **files})
        path = f"{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        self._tarballs[path] = content
        integrity = "sha512-" + b64encode(sha512(content).digest()).decode()
        dist = {"tarball": self.url + path, "integrity": integrity, "shasum": sha1(content).hexdigest()}
        self._versions.setdefault(name, {})[version] = {**manifest, "dist": dist}

    def answer(self, path):
        if versions := self._versions.get(path):
            # Package managers hold back a release that is only hours old.
            times = dict.fromkeys(["created", "modified", *versions], "2020-01-01T00:00:00.000Z")
            listing = {
                "name": path,
                "dist-tags": {"latest": max(versions)},
                "versions": versions,
                "time": times,
            }
            return json.dumps(listing).encode()
        return self._tarballs.get(path)


def _tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size, entry.mode = len(text.encode()), 0o644
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server.registry, unquote(self.path).lstrip("/")
        registry.requests.append(path)
        is_allowed = path in registry.public or self.headers["Authorization"] == f"Bearer {TOKEN}"
        body = registry.answer(path) if is_allowed else None
        self.send_response(200 if body else 404 if is_allowed else 401)
        self.send_header(
            "Content-Type", "application/octet-stream" if path.endswith(".tgz") else "application/json"
        )
        self.send_header("Content-Length", str(len(body or b"{}")))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body or b"{}")

    def log_message(self, *_):
        pass


@contextmanager
def private_registry(port=0):
    with ThreadingHTTPServer(("127.0.0.1", port), _Handler) as server:
        server.registry = Registry(server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.registry
        finally:
            server.shutdown()
