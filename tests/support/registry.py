"""A private npm registry on loopback, which answers only to its token."""

import io
import json
import os
import subprocess
import tarfile
import threading
from base64 import b64encode
from contextlib import contextmanager
from hashlib import sha1, sha512
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from tests.support.repos import LIMIT, TOOLS, clean_environment, commit, make_repo

TOKEN = "registry-token-7d41c09e"
SCOPE = "@acme"


class Registry:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/"
        self.requests = []
        self.public = set()
        self.is_open = False
        self.cache_control = "no-store"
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
        has_token = self.headers["Authorization"] == f"Bearer {TOKEN}"
        is_allowed = has_token or registry.is_open or path in registry.public
        body = registry.answer(path) if is_allowed else None
        self.send_response(200 if body else 404 if is_allowed else 401)
        self.send_header(
            "Content-Type", "application/octet-stream" if path.endswith(".tgz") else "application/json"
        )
        self.send_header("Content-Length", str(len(body or b"{}")))
        self.send_header("Cache-Control", registry.cache_control)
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


@contextmanager
def open_registry(tmp_path, monkeypatch):
    """One that needs no token and has a compiler. Only npm's cache outlives the test."""
    with private_registry() as served:
        served.is_open = True
        compiler = {"bin/tsc": f"import({json.dumps(str(TOOLS / 'typescript7/bin/tsc'))});\n"}
        served.publish("typescript", "7.1.2", compiler)
        for name, place in {"NPM_CONFIG_CACHE": ".npm", "NPM_CONFIG_USERCONFIG": ".npmrc"}.items():
            monkeypatch.setenv(name, os.environ.get(name, str(Path.home() / place)))
        (tmp_path / "home").mkdir()
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        yield served


def repo_on(registry, tmp_path, manager, files, **fields):
    """A repo whose every package comes from the registry, with the lock file that its manager wrote."""
    name, _, version = manager.partition("@")
    fields = {"devDependencies": {"typescript": "^7.1.2"}, **fields}
    fields |= {"packageManager": manager} if version else {}
    yarnrc = {
        "npmRegistryServer": registry.url,
        "unsafeHttpWhitelist": ["127.0.0.1"],
        "nodeLinker": "node-modules",
    }
    usual = {
        "package.json": json.dumps({"name": "app", "private": True, "type": "module", **fields}, indent=2),
        ".npmrc": f"registry={registry.url}\n",
        ".yarnrc": f'registry "{registry.url}"\n',
        ".yarnrc.yml": json.dumps(yarnrc),
        ".gitignore": "node_modules/\n.yarn/\n",
        "src/a.ts": LIMIT,
    }
    repo, env = make_repo(tmp_path / "repo", usual | files, compiler=None), clean_environment(CI=None)
    is_modern_yarn = manager.startswith("yarn@4")
    if version:
        package = f"{'@yarnpkg/cli-dist' if is_modern_yarn else name}@{version}"
        subprocess.run(
            ["npm", "install", "--global", "--prefix", tmp_path / "manager", package], env=env, check=True
        )
        env["PATH"] = f"{tmp_path}/manager/bin{os.pathsep}{env['PATH']}"
    flags = ["--mode=skip-build", "--no-immutable"] if is_modern_yarn else ["--ignore-scripts"]
    subprocess.run([name, "install", *flags], cwd=repo, env=env, check=True)
    commit(repo)
    return repo
