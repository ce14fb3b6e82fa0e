"""A private clone for one job. It borrows the checkout's objects, and never writes to the workspace."""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from dengine_action.plumbing.retrying import retrying
from dengine_action.plumbing.safety import basic_credentials
from dengine_action.result import Failure
from dengine_action.workspace.git import Git, GitFailure
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.scratch import scratch_folder

# A record, the change under it, and that change's base.
_DEPTH_OF_A_RECORD = 3
_TRACKING = "refs/remotes/origin/"
_DENIED = r"error: 40[134]|denied|Authentication failed|could not read Username|not found"
_FINAL = re.compile(rf"rejected\]|couldn't find remote ref|{_DENIED}")
_REMEDIES = {
    "workflow": "Changing .github/workflows takes an App token with the workflows permission.",
    "signature|signed": "A rule requires signed commits. Set `signed_commits: true` in .dengine.yml.",
    "GH006|GH013|protected|rule|hook declined": "A branch rule or hook forbids it. Let D-Engine push there.",
    "stale info|fetch first|non-fast-forward": "The branch moved, and it is never forced. Try again.",
    "cannot lock ref|refname conflict": "A branch named `dengine` may be in the way. Rename it.",
    _DENIED: "Check github_token: the job needs `contents: write`.",
}


class PushRefused(Failure):
    @property
    def is_final(self) -> bool:
        return bool(_FINAL.search(self.log))

    @property
    def branch_moved(self) -> bool:
        return bool(re.search("fetch first|non-fast-forward", self.log))


class Remote:
    def __init__(self, repo: Repo, url: str, token: str) -> None:
        self.repo = repo
        self._url = f"{url}.git"
        header = f"AUTHORIZATION: basic {basic_credentials(token)}"
        self._git = repo.git.with_({f"http.{self._url}.extraHeader": header, "credential.helper": ""})

    def fetch(self, *branches: str, records: str = "", if_present: str = "") -> None:
        """`records` and `if_present` are prefixes, so that it is no error when nothing matches."""
        names = [*dict.fromkeys(branches), *([f"{if_present}*"] if if_present else [])]
        refspecs = [f"+refs/heads/{name}:{_TRACKING}{name}" for name in names]
        refspecs += [f"+{records}*:{records}*"] if records else []
        self._fetch(1, *refspecs)

    def fetch_history(self, revision: str) -> None:
        """Enough of it to replay the change that it holds."""
        self._fetch(_DEPTH_OF_A_RECORD, revision)

    def _fetch(self, depth: int, *refspecs: str) -> None:
        try:
            self._talk(
                "fetch", "--no-tags", "--no-recurse-submodules", f"--depth={depth}", self._url, *refspecs
            )
        except GitFailure as failure:
            raise Failure(f"{failure}. {_remedy(failure.log)}") from None

    def tip(self, branch: str) -> str | None:
        return self.repo.commit_of(_TRACKING + branch)

    def push(self, commit: str, branch: str, *, replacing: str | None = None) -> None:
        """Fast-forward only, unless the branch is still exactly at `replacing`."""
        lease = [f"--force-with-lease=refs/heads/{branch}:{replacing}"] if replacing else []
        self._push(branch, *lease, self._url, f"{commit}:refs/heads/{branch}")

    def push_record(self, ref: str, *, dry_run: bool = False, source: str = "") -> None:
        self._push(ref, *(["--dry-run"] if dry_run else []), self._url, f"+{source or ref}:{ref}")

    def _push(self, target: str, *arguments: str) -> None:
        try:
            self._talk("push", "--no-verify", *arguments)
        except GitFailure as failure:
            raise PushRefused(
                f"The push to {target} was refused. {_remedy(failure.log.replace(target, ''))}", failure.log
            ) from None

    def _talk(self, *arguments: str) -> None:
        retrying(_may_pass)(self._git, *arguments)


def _may_pass(failure: Failure) -> bool:
    return isinstance(failure, GitFailure) and not _FINAL.search(failure.log)


def _remedy(log: str) -> str:
    said = re.sub(r"\w+://\S+|\b[0-9a-f]{7,}\b", "", log)
    return next((remedy for sign, remedy in _REMEDIES.items() if re.search(sign, said)), "Rerun the job.")


@contextmanager
def open_remote(workspace: Path, working_directory: str, url: str, token: str) -> Iterator[Remote]:
    workspace = workspace.resolve()
    folder = (workspace / working_directory).resolve()
    if not folder.is_relative_to(workspace):
        raise Failure(f"working_directory {working_directory!r} lies outside the workspace.")
    places = (place for place in (folder, *folder.parents) if place.is_relative_to(workspace))
    checkout = next((place for place in places if (place / ".git").exists()), workspace)
    identity = {
        "user.name": "github-actions[bot]",
        "user.email": f"41898282+github-actions[bot]@users.noreply.{urlsplit(url).hostname}",
    }
    with scratch_folder() as scratch, _credentials_hidden(checkout):
        # So that the repo's tests may run git. No secret is stored here.
        scratch.chmod(0o711)
        git = Git(scratch, identity)
        git("init", "--quiet", "--template=")
        _borrow_objects(checkout / ".git", scratch / ".git")
        yield Remote(
            Repo(git, scratch / ".git", checkout, "/".join(folder.relative_to(checkout).parts)), url, token
        )


def _borrow_objects(theirs: Path, ours: Path) -> None:
    is_partial = any(theirs.glob("objects/pack/*.promisor"))
    if (theirs / "objects").is_dir() and not is_partial:
        (ours / "objects/info/alternates").write_text(f"{theirs / 'objects'}\n")
        if (theirs / "shallow").exists():
            shutil.copyfile(theirs / "shallow", ours / "shallow")


@contextmanager
def _credentials_hidden(checkout: Path) -> Iterator[None]:
    """actions/checkout leaves its token in files that the sandbox's uid could read."""
    with ExitStack() as restore:
        if os.geteuid() == 0 and (checkout / ".git").is_dir():
            configs = [checkout / ".git/config", *checkout.glob(".git/modules/**/config")]
            for folder in {os.environ.get("RUNNER_TEMP", "/github/runner_temp"), "/github/runner_temp"}:
                configs += Path(folder).glob("git-credentials-*")
            for file in (file for file in configs if file.is_file()):
                if re.search(rb"(?i)extraheader|://[^/\s]+@", file.read_bytes()):
                    mode = stat.S_IMODE(file.stat().st_mode)
                    restore.callback(file.chmod, mode)
                    file.chmod(mode & ~stat.S_IRWXO)
        yield
