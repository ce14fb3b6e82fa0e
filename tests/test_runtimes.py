import hashlib
import json
import platform
import shutil
import sys
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from dengine_action.node.runtimes import _pinned
from dengine_action.source.layout import Layout
from dengine_action.typescript.compiler import ARCHITECTURES
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.repos import RAISE, commit, run, write

NAME = f"node-v99.1.0-{sys.platform}-{ARCHITECTURES.get(platform.machine(), platform.machine())}"
TEST = """import { test } from 'node:test';
const limit = () => import('../src/a.js');
test(`runs on ${process.env.WHICH_NODE}`, () => { throw new Error('so that it is named'); });
"""


@pytest.fixture
def mirror(tmp_path):
    """Its Node is this machine's, with a mark."""
    folder = tmp_path / "mirror"
    releases = [{"version": it, "lts": False} for it in ("v100.0.0", "v99.1.0", "v99.0.0")]
    script = f'#!/bin/sh\nWHICH_NODE=pinned exec {shutil.which("node")} "$@"\n'
    write(folder, {"index.json": json.dumps(releases), "v99.1.0/node": script})
    (folder / "v99.1.0/node").chmod(0o755)
    with tarfile.open(archive := folder / f"v99.1.0/{NAME}.tar.gz", "w:gz") as files:
        files.add(folder / "v99.1.0/node", f"{NAME}/bin/node")
    write(
        folder,
        {"v99.1.0/SHASUMS256.txt": f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n"},
    )
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("is_intact", [True, False])
def test_tests_run_on_the_node_that_the_repo_pins(repo, model, mirror, is_intact):
    manifest = '{"type": "module", "scripts": {"test": "node --test"}}'
    commit(repo, {".nvmrc": "v99.0.0\r\n", "package.json": manifest, "test/a.test.js": TEST})
    write(mirror[0], {} if is_intact else {"v99.1.0/SHASUMS256.txt": ""})

    ran = run(repo, model.says(propose=RAISE), "--checks=tests", NODEJS_ORG_MIRROR=mirror[1])

    said = " ".join(ran.result["gaps"])
    assert ("runs on pinned" in said, "does not match its checksum" in said) == (is_intact, not is_intact), (
        ran
    )


def test_the_pin_as_people_save_it(repo):
    files = {
        "a/.nvmrc": "v22.11.0\r\n".encode("utf-16"),
        "b/.nvmrc": "# Ours\n\n  V22.11  # until spring\n",
        "c/.nvmrc": "mirror=elsewhere\n22",
        "d/.node-version": "22.11.0\r\n".encode("utf-8-sig"),
        "e/.tool-versions": "python 3.13.0\nnodejs\t22.11.0\n",
    }
    head = commit(repo, files)
    layout = Layout(Snapshot(Repo.containing(repo), head))
    assert {folder: _pinned(folder, layout) for folder in "abcde"} == dict.fromkeys("abcde", "22")
