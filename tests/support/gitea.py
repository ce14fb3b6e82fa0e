"""A real forge on loopback."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest
import requests

from tests.support.repos import ROOT, clean_environment

GITEA = ROOT / ".tools/conda/bin/gitea"
PASSWORD = "not-a-secret-1"
USERS = ("owner", "writer", "stranger", "robot")

_CONFIG = """
RUN_MODE = prod
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
"""


class Gitea:
    """`robot` holds the job's token. It is an admin, so that it may ask about others' permissions."""

    def __init__(self, url):
        self.server_url = url
        self.api_url = f"{url}/api/v1"
        self.tokens = {}

    def call(self, user, verb, path, patience=100, **body):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        response = requests.request(verb, self.api_url + path, json=body or None, headers=headers, timeout=60)
        # Gitea takes in a push, and checks a PR, in the background.
        if response.status_code in (404, 405) and "/pulls" in path and patience:
            time.sleep(0.2)
            return self.call(user, verb, path, patience - 1, **body)
        assert response.ok, response.text
        return response.json() if response.content else None

    def create_repo(self, name):
        """Returns a URL that its owner can push to."""
        self.call("owner", "POST", "/user/repos", name=name, default_branch="main")
        self.call("owner", "PUT", f"/repos/owner/{name}/collaborators/writer", permission="write")
        return f"{self.server_url}/owner/{name}.git".replace("://", f"://owner:{self.tokens['owner']}@")


def require(program):
    if not program.exists():
        give_up = pytest.fail if os.environ.get("REQUIRE_GITEA") else pytest.skip
        give_up(f"{program.name} is missing: scripts/setup installs it with micromamba")


@contextmanager
def running_gitea(folder):
    require(GITEA)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "app.ini").write_text(_CONFIG.format(port=port))
    command = [GITEA, "--work-path", folder, "--custom-path", folder, "--config", folder / "app.ini"]
    env = clean_environment(GIT_CONFIG_GLOBAL=None, HOME=folder)

    def gitea_says(*arguments):
        return subprocess.run(
            [*command, *arguments], env=env, check=True, capture_output=True, text=True
        ).stdout

    gitea = Gitea(f"http://127.0.0.1:{port}")
    gitea_says("migrate")
    for user in USERS:
        account = ["--username", user, "--password", PASSWORD, "--email", f"{user}@example.com"]
        rights = [f"--admin={str(user == 'robot').lower()}", "--must-change-password=false", "--access-token"]
        said = gitea_says("admin", "user", "create", *account, *rights, "--access-token-scopes", "all")
        gitea.tokens[user] = next(word for word in said.split() if len(word) == 40)
    with subprocess.Popen([*command, "web"], env=env, stdout=subprocess.DEVNULL) as server:
        try:
            _wait_for(gitea.api_url + "/version")
            yield gitea
        finally:
            server.kill()


def _wait_for(url):
    for _ in range(600):
        with suppress(requests.ConnectionError):
            return requests.get(url, timeout=30)
        time.sleep(0.1)
    raise TimeoutError(url)
