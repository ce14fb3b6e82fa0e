import ctypes
import fcntl
import socket
import struct
from pathlib import Path

import pytest

from tests.support.gitea import require, running_gitea
from tests.support.project import Project
from tests.support.registry import open_registry, repo_on
from tests.support.repos import RAISE
from tests.workflows.act import ACT, Runner

_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


@pytest.fixture(scope="module")
def loopback_only():
    """A network with no way out: act looks up a route to the internet at start."""
    libc, network = ctypes.CDLL(None), Path("/proc/thread-self/ns/net")
    if not network.exists():
        pytest.skip("The action runs on Linux runners only.")
    with network.open() as usual:
        if libc.unshare(_CLONE_NEWNET) != 0:
            pytest.skip("act runs only in a network of its own, which takes root.")
        with socket.socket() as control:
            fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        yield
        assert libc.setns(usual.fileno(), _CLONE_NEWNET) == 0


@pytest.fixture(scope="module")
def gitea(loopback_only, tmp_path_factory):
    require(ACT)
    with running_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def registry(gitea, tmp_path, monkeypatch):
    monkeypatch.setenv("NPM_CONFIG_CACHE", str(tmp_path / "npm-cache"))
    monkeypatch.setenv("NPM_CONFIG_UPDATE_NOTIFIER", "false")
    with open_registry(tmp_path, monkeypatch) as served:
        served.cache_control = "max-age=0"
        yield served


@pytest.fixture
def project(gitea, registry, model, tmp_path):
    return Project(gitea, model.says(propose=RAISE), tmp_path, repo_on(registry, tmp_path, "npm", {}))


@pytest.fixture
def runner(project):
    return Runner(project)
