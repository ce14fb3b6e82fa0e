"""Comment to PR inside the image. Only scripts/test-image, which builds the image, collects this file."""

import json
import os
import re
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from tests.image.container import cancel, running_image
from tests.image.scripted_model import PROPOSAL, SHOP
from tests.support.gitea import running_gitea
from tests.support.repos import API_KEY, BREAK, LIMIT, RAISE, commit, git, make_repo, repo_of_ours, write

RUNNER_UID = os.geteuid() or 1001
CHECKOUT_TOKEN = "persisted-by-checkout-7c1e"
APP_TOKEN = "left-by-an-earlier-step-91d0"
EXPOSED = {
    *("parent_environment", "git_config", "git_credentials"),
    *("file_commands", "saved_state", "home", "docker_socket"),
}
REGISTRY_TOKEN = "registry-token-52ab"
LOCKERS = {
    "npm": "npm install --package-lock-only",
    "pnpm": "npx --yes pnpm@10 install --lockfile-only",
    "yarn": "npx --yes yarn@1 install",
}


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as forge:
        yield forge


@pytest.fixture
def job(gitea, model, tmp_path):
    return Job(gitea, model, tmp_path)


class Job:
    """A repo on the forge, a command in one of its issues, and the folders that a runner would mount."""

    def __init__(self, gitea, model, folder):
        self.gitea, self.model, self.folder = gitea, model, folder
        self.name = uuid.uuid4().hex[:12]
        self.origin, self.workspace = folder / "origin", folder / "workspace"

    def api(self, verb, path, user="owner", **body):
        return self.gitea.call(user, verb, f"/repos/owner/{self.name}{path}", **body)

    def check_out(self, manager="npm", typescript="5.9.3", installed=False):
        manifest = {"private": True, "type": "module", "devDependencies": {"typescript": typescript}}
        files = {
            "package.json": json.dumps(manifest),
            "probe.cjs": Path(__file__).with_name("probe.cjs").read_text(),
            "src/a.ts": LIMIT,
            "src/b.ts": 'import { limit } from "./a.js";\nexport const twice = limit * 2;\n',
        }
        make_repo(self.origin, files, compiler=None)
        subprocess.run(LOCKERS[manager].split(), cwd=self.origin, check=True)
        commit(self.origin, message="Lock")
        self.clone(self.origin, installed)

    def clone(self, origin, installed=False):
        url = self.gitea.create_repo(self.name)
        git(origin, "push", url, "main")
        git(self.folder, "clone", "--depth=1", url, self.workspace)
        git(self.workspace, "remote", "set-url", "origin", re.sub("//.*@", "//", url))
        # Where actions/checkout persists its token: in .git/config before v6, then in the runner's folder.
        git(self.workspace, "config", "http.extraheader", f"AUTHORIZATION: basic {CHECKOUT_TOKEN}")
        write(self.folder, {"runner_temp/git-credentials-1.config": f"extraheader = {CHECKOUT_TOKEN}"})
        if installed:
            subprocess.run(["npm", "ci"], cwd=self.workspace, check=True)
        issue = self.api("POST", "/issues", title="The limit")
        comment = self.api("POST", "/issues/1/comments", "writer", body="/dengine change limit in src/a.ts")
        event = {"action": "created", "issue": issue, "comment": comment, "repository": self.api("GET", "")}
        write(self.folder, {"workflow/event.json": json.dumps(event), "file_commands/output": ""})
        # What earlier steps leave behind. A plain file that anyone may read stands in for the Docker socket.
        left = ("file_commands/set_output_1", "runner_temp/_runner_file_commands/save_state_1", "home/.netrc")
        write(self.folder, dict.fromkeys((*left, "docker.sock"), APP_TOKEN))
        (self.folder / "probe").mkdir()
        (self.folder / "probe").chmod(0o777)
        subprocess.run(["chown", "-hR", f"{RUNNER_UID}:{os.getegid() or 1001}", self.folder], check=True)
        self.workspace_before = self.workspace_now()

    def workspace_now(self):
        return {
            path: (facts.st_uid, facts.st_gid, facts.st_mode, path.is_file() and path.read_bytes())
            for path in (self.workspace, *self.workspace.rglob("*"))
            for facts in [path.lstat()]
        }

    def start(self, **variables):
        names = ("workspace", "home", "workflow", "file_commands", "runner_temp")
        mounts = {f"/github/{name}": self.folder / name for name in names} | {"/probe": self.folder / "probe"}
        # Where the runner's /var/run/docker.sock leads.
        mounts["/run/docker.sock"] = self.folder / "docker.sock"
        runner = {
            "HOME": "/github/home",
            "GITHUB_EVENT_NAME": "issue_comment",
            "GITHUB_EVENT_PATH": "/github/workflow/event.json",
            "GITHUB_WORKSPACE": "/github/workspace",
            "RUNNER_TEMP": "/github/runner_temp",
            "GITHUB_OUTPUT": "/github/file_commands/output",
            "GITHUB_REPOSITORY": f"owner/{self.name}",
            "GITHUB_API_URL": self.gitea.api_url,
            "GITHUB_SERVER_URL": self.gitea.server_url,
            "INPUT_GITHUB_TOKEN": self.gitea.tokens["robot"],
            "INPUT_LLM_API_KEY": API_KEY,
            "INPUT_LLM_BASE_URL": self.model.url,
            "INPUT_LLM_MODEL": "scripted",
            "NODE_AUTH_TOKEN": REGISTRY_TOKEN,
        }
        return running_image(mounts, runner | variables)

    def run(self, **variables):
        with self.start(**variables) as process:
            print(process.communicate(timeout=300)[0])
        assert process.returncode == 0
        return self.result()

    def result(self):
        assert self.workspace_now() == self.workspace_before
        assert {facts[0] for facts in self.workspace_before.values()} == {RUNNER_UID}
        return json.loads(re.search(r"(?m)^result<<.*\n(.*)", self.read("file_commands/output"))[1])

    def read(self, path):
        return (self.folder / path).read_text()

    def pull_request(self):
        """What the one PR's branch holds in each file that it changes."""
        (pull,) = self.api("GET", "/pulls")
        assert pull["html_url"] in self.api("GET", "/issues/1/comments")[-1]["body"]
        git(self.folder, "clone", f"{self.gitea.server_url}/owner/{self.name}.git", "review")
        review, head = self.folder / "review", f"origin/{pull['head']['ref']}"
        changed = git(review, "diff", "--name-only", "main", head).split()
        return {path: git(review, "show", f"{head}:{path}") for path in changed}

    def leaks(self):
        secrets = (API_KEY, APP_TOKEN, CHECKOUT_TOKEN, REGISTRY_TOKEN, self.gitea.tokens["robot"])
        seen = json.loads(self.read("probe/seen.json"))
        return {place for place, text in seen.items() if any(secret in text for secret in secrets)}


@pytest.mark.parametrize(
    "repo",
    [{}, {"manager": "pnpm"}, {"manager": "yarn"}, {"installed": True}, {"typescript": "7.1.2"}],
    ids=["npm", "pnpm", "yarn", "with-node-modules", "native-compiler"],
)
def test_a_comment_becomes_a_pr_and_the_repos_code_is_confined(job, model, repo):
    job.check_out(**repo)
    model.says(propose=RAISE)

    assert job.run(INPUT_TEST_COMMAND="node probe.cjs")["outcome"] == "green"

    assert job.pull_request() == {"src/a.ts": "export const limit: number = 2;"}
    assert job.leaks() == set()
    seen = json.loads(job.read("probe/seen.json"))
    assert seen["id"] == "uid=54917(sandbox) gid=54917(sandbox) groups=54917(sandbox)"
    assert seen["git"].endswith("Lock")
    for place in (*EXPOSED, "event", "workspace_write"):
        assert seen[place] == "EACCES", place


def test_the_probe_finds_the_secrets_when_the_sandbox_is_off(job, model):
    job.check_out()
    model.says(propose=RAISE)
    job.run(INPUT_TEST_COMMAND="node probe.cjs", DENGINE_SANDBOX_UID="")
    assert job.leaks() == EXPOSED
    assert "DENGINE_INSTALL_UID=54918" in json.loads(job.read("probe/seen.json"))["parent_environment"]


def test_trimming_left_what_the_action_and_a_repos_commands_use(job, model):
    job.check_out()
    model.says(propose=RAISE)
    write(job.folder, {"probe/tools.sh": Path(__file__).with_name("tools.sh").read_text()})
    result = job.run(INPUT_TEST_COMMAND="sh /probe/tools.sh")
    assert (result["outcome"], job.read("probe/tools.log")) == ("green", "All there.\n")


def test_the_self_tests_step_holds_its_change(job, model):
    job.clone(repo_of_ours(job.origin))
    model.says(select=f"{SHOP}/src/cart.ts", propose=PROPOSAL)
    inputs = {"INPUT_REQUEST": "Add a greeting", "INPUT_WORKING_DIRECTORY": SHOP, "INPUT_MODE": "shadow"}
    result = job.run(GITHUB_EVENT_NAME="push", **inputs)
    assert (result["outcome"], result["files"]) == ("held", [f"{SHOP}/src/greeting.ts"])


def test_the_store_belongs_to_the_runner_and_serves_the_next_job(job, model):
    job.check_out()
    assert job.run(INPUT_FILL_STORE="true")["outcome"] == "no_change"
    archive = job.folder / "runner_temp/dengine-store.tar"
    filled = archive.read_bytes()
    assert archive.stat().st_uid == RUNNER_UID and REGISTRY_TOKEN.encode() not in filled
    write(job.folder, {"file_commands/output": ""})
    model.says(propose=RAISE)
    assert job.run(NPM_CONFIG_OFFLINE="true")["outcome"] == "green"
    assert archive.read_bytes() == filled


def test_a_red_change_opens_no_pr(job, model):
    job.check_out()
    model.says(propose=BREAK)
    assert job.run(INPUT_MAX_REPAIRS="0")["outcome"] == "red"
    assert job.api("GET", "/pulls") == []
    assert "TS2322" in job.api("GET", "/issues/1/comments")[-1]["body"]


@pytest.mark.parametrize("repo", [{"installed": True}, {"typescript": "7.1.2"}], ids=["borrowed-5", "native"])
def test_the_compiler_renames(job, model, repo):
    job.check_out(**repo)
    model.says(propose="RENAME src/a.ts#limit ceiling")
    assert job.run()["outcome"] == "green"
    assert "twice = ceiling * 2" in job.pull_request()["src/b.ts"]


def test_sigterm_stops_the_repos_command_and_says_so(job, model):
    job.check_out()
    model.says(propose=RAISE)
    pulse = job.folder / "probe/pulse"
    with job.start(
        INPUT_TEST_COMMAND="for _ in $(seq 600); do echo >> /probe/pulse; sleep 0.1; done"
    ) as process:
        deadline = time.monotonic() + 120
        while not pulse.exists():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        cancel(process)
        # Well before the command would end by itself.
        print(process.communicate(timeout=20)[0])
        beats = pulse.read_text()
        time.sleep(0.5)
        assert pulse.read_text() == beats
    assert job.result()["outcome"] == "error"
    assert "interrupted" in job.api("GET", "/issues/1/comments")[-1]["body"]
    assert job.api("GET", "/pulls") == []
