"""Real git repos with a real compiler, and the installed command to run on them."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools/node_modules"
DENGINE = str(Path(sys.executable).with_name("dengine"))
SHOP = ROOT / "dengine_action/cli/demo_data/shop"
API_KEY = "test-key-4f9a1c77"

DEFAULT_FILES = {
    "package.json": '{"private": true, "type": "module"}\n',
    "tsconfig.json": json.dumps(
        {
            # The DOM's declarations would be most of each compile.
            "compilerOptions": {
                "strict": True,
                "target": "ES2022",
                "module": "NodeNext",
                "lib": ["ES2022"],
                "skipLibCheck": True,
            },
            "include": ["src"],
        }
    ),
    ".gitignore": "node_modules/\n",
}
LIMIT = "export const limit: number = 1;\n"


def block(path, search, replace):
    return f"{path}\n<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n"


RAISE = block("src/a.ts", LIMIT, LIMIT.replace("1", "2"))
BREAK = block("src/a.ts", LIMIT, LIMIT.replace("1", "'one'"))


def clean_environment(**variables):
    ours = ("LLM_", "DENGINE_", "GITHUB_", "INPUT_", "GIT_DIR", "GIT_INDEX", "NODE_AUTH", "NPM_TOKEN")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    env |= {"GIT_CONFIG_GLOBAL": "/nonexistent/gitconfig", "NPM_CONFIG_PREFER_OFFLINE": "true"}
    # No test downloads Node, unless from a server of its own.
    env |= {"NODEJS_ORG_MIRROR": "file:none"} | variables
    return {name: str(value) for name, value in env.items() if value is not None}


def git(folder, *arguments):
    identity = [
        "-c",
        "user.name=Tester",
        "-c",
        "user.email=tester@example.com",
        "-c",
        "protocol.file.allow=always",
    ]
    done = subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, env=clean_environment(), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode(errors="surrogateescape").strip()


def write(folder, files):
    for path, content in files.items():
        file = folder / path
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())


def link(folder, links):
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def link_compiler(folder, version=7):
    link(
        folder,
        {"node_modules/typescript": TOOLS / ("typescript" if version == 5 else f"typescript{version}")},
    )


def commit(folder, files=None, message="A change"):
    write(folder, files or {})
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")


def make_repo(folder, files=None, compiler=7, links=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    link(folder, links or {})
    commit(folder, DEFAULT_FILES | ({"src/a.ts": LIMIT} if files is None else files), "Start")
    if compiler:
        link_compiler(folder, compiler)
    return folder


def repo_of_ours(folder, changes=None):
    """This project's files as they now stand, in a repo of their own."""
    paths = git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    ours = {path: (ROOT / path).read_bytes() for path in paths if (ROOT / path).is_file()}
    return make_repo(folder, dict.fromkeys(DEFAULT_FILES) | ours | (changes or {}), compiler=None)


def shop_files():
    return {str(file.relative_to(SHOP)): file.read_bytes() for file in SHOP.rglob("*") if file.is_file()}


def files_of(folder):
    found = (
        file for file in folder.rglob("*") if file.is_file() and ".git" not in file.relative_to(folder).parts
    )
    return {str(file.relative_to(folder)): file.read_bytes() for file in found}


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str

    @property
    def result(self):
        return json.loads(self.stdout)

    @property
    def outcome(self):
        return self.result["outcome"]

    def __repr__(self):
        return f"exit {self.status}\n{self.stdout}\n{self.stderr}"


def start_dengine(folder, *arguments, model=None, **variables):
    """Temporary files go beside the repo, so that a test can see what is left behind."""
    (folder.parent / "tmp").mkdir(exist_ok=True)
    llm = {"LLM_BASE_URL": model.url, "LLM_API_KEY": API_KEY, "LLM_MODEL": "scripted"} if model else {}
    env = clean_environment(**{"TMPDIR": folder.parent / "tmp", **llm, **variables})
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([DENGINE, *map(str, arguments)], cwd=folder, env=env, text=True, **pipes)


def finished(process):
    stdout, stderr = process.communicate(timeout=240)
    assert "Traceback" not in stdout + stderr, stdout + stderr
    return Ran(process.returncode, stdout, stderr)


def dengine(folder, *arguments, model=None, **variables):
    return finished(start_dengine(folder, *arguments, model=model, **variables))


def run(folder, model, *flags, request="Make the change", **variables):
    return dengine(folder, "run", request, "--json", *flags, model=model, **variables)


def assert_nothing_left(folder):
    assert len(git(folder, "worktree", "list").splitlines()) == 1
    wait_until(lambda: not list((folder.parent / "tmp").glob("dengine-*")))
