"""A private clone for one job. It starts from the checkout's objects, and never writes to the workspace."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from urllib.parse import urlsplit

from dengine_action.plumbing.retrying import retrying
from dengine_action.plumbing.safety import basic_credentials
from dengine_action.result import Failure
from dengine_action.run.history import Log, ShallowRepo
from dengine_action.workspace.git import Git, GitFailure
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.scratch import scratch_folder

# A record, the change under it, and that change's base.
_DEPTH_OF_A_RECORD = 3
_FIRST_DEPTH, _DEEPER_BY = 32, 8
_TRACKING = "refs/remotes/origin/"
_DENIED = r"error: 40[134]|denied|Authentication failed|could not read Username|not found"
_FINAL = re.compile(rf"rejected\]|couldn't find remote ref|{_DENIED}")
_TIMED_OUT = "due to timeout"


class Cause(Enum):
    """Git and the forge give their reason only as text. Each has its sign in that, and its remedy."""

    TIMED_OUT = _TIMED_OUT, "The forge's own check of it timed out. Rerun the job."
    WORKFLOW = (
        "workflow",
        "It changes .github/workflows, or is based on older ones. "
        "That takes an App token with the workflows permission.",
    )
    REWRITTEN = "shallow update not allowed", "The commit that it is based on was forced away. Rerun the job."
    UNSIGNED = (
        "signature|signed",
        "A rule requires signed commits. Set `signed_commits: true` in .dengine.yml.",
    )
    FORBIDDEN = (
        "GH006|GH013|protected|rule|hook declined",
        "A branch rule or hook forbids it. Let D-Engine push there.",
    )
    NAME_TAKEN = (
        "exists; cannot create|refname conflict|directory file conflict",
        "A branch named `dengine` may be in the way. Rename it.",
    )
    MOVED = (
        "stale info|fetch first|non-fast-forward|cannot lock ref|failed to update ref"
        "|incorrect old value|reference already exists|reference does not exist",
        "Someone else pushed there meanwhile, and that is never overwritten. Try again.",
    )
    DENIED = _DENIED, "Check github_token: the job needs `contents: write`."
    UNKNOWN = "", "Rerun the job."

    def __init__(self, sign: str, remedy: str) -> None:
        self.sign = sign
        self.remedy = remedy

    @property
    def may_be_the_base(self) -> bool:
        """GitHub takes a workflow that the base has just changed for one that the push changes."""
        return self in (Cause.WORKFLOW, Cause.REWRITTEN)

    @classmethod
    def of(cls, log: str) -> "Cause":
        said = re.sub(r"\w+://\S+|\b[0-9a-f]{7,}\b", "", log)
        return next(cause for cause in cls if re.search(cause.sign, said))


class PushRefused(Failure):
    def __init__(self, target: str, failure: GitFailure) -> None:
        self.cause = Cause.of(failure.log.replace(target, ""))
        self.is_final = not _may_pass(failure)
        super().__init__(f"The push to {target} was refused. {self.cause.remedy}", failure.log)


class Remote:
    def __init__(self, repo: Repo, url: str, token: str) -> None:
        self.repo = repo
        self._url = f"{url}.git"
        self._offered: set[str] = set()
        header = f"AUTHORIZATION: basic {basic_credentials(token)}"
        self._git = repo.git.with_({f"http.{self._url}.extraHeader": header, "credential.helper": ""})

    def fetch(self, *branches: str, records: str = "", if_present: str = "", depth: int = 1) -> None:
        """`records` and `if_present` are prefixes, so that it is no error when nothing matches."""
        names = [*dict.fromkeys(branches), *([f"{if_present}*"] if if_present else [])]
        refspecs = [f"+refs/heads/{name}:{_TRACKING}{name}" for name in names]
        refspecs += [f"+{records}*:{records}*"] if records else []
        # A shallow fetch of nothing at all fails without a word.
        self._fetch(depth, "--prune", *refspecs, *([] if branches else ["HEAD"]))

    def fetch_to_the_fork(self, one: str, other: str) -> None:
        """Every commit that only one of two branches has, so that git finds their true merge base."""
        depth, shallow = _FIRST_DEPTH, self.repo.git_dir / "shallow"
        while True:
            self.fetch(one, other, depth=depth)
            apart = self.repo.git("rev-list", f"{self.tip(one)}...{self.tip(other)}").split()
            if not shallow.exists() or set(apart).isdisjoint(shallow.read_text().split()):
                return
            depth *= _DEEPER_BY

    def holds(self, branch: str, commit: str) -> bool:
        """Whether it is among the branch's latest commits."""
        if self.tip(branch) != commit:
            self.fetch(branch, depth=_FIRST_DEPTH)
        return self.repo.git.ask("merge-base", "--is-ancestor", commit, str(self.tip(branch))) is not None

    def fetch_history(self, revision: str) -> None:
        """Enough of it to replay the change that it holds."""
        self._fetch(_DEPTH_OF_A_RECORD, revision)

    def _fetch(self, depth: int, *refspecs: str) -> None:
        try:
            self._talk(
                "fetch", "--no-tags", "--no-recurse-submodules", f"--depth={depth}", self._url, *refspecs
            )
        except GitFailure as failure:
            raise Failure(f"{failure}. {Cause.of(failure.log).remedy}") from None

    def tip(self, branch: str) -> str | None:
        return self.repo.commit_of(_TRACKING + branch)

    def push(self, commit: str, branch: str, *, replacing: str | None = None) -> None:
        """Only if the branch is still exactly at `replacing`, or with None, does not exist."""
        self._push_leased(branch, commit, f"refs/heads/{branch}", replacing)

    def push_record(self, ref: str, *, replacing: str | None) -> None:
        commit = str(self.repo.commit_of(ref))
        self._offered.add(commit)
        try:
            self._push_leased(ref, commit, ref, replacing)
        except PushRefused as refusal:
            # An earlier push of this job may have gone through, though its answer was lost.
            if refusal.cause is not Cause.MOVED or (there := self._position_of(ref)) not in self._offered:
                raise
            self._push_leased(ref, commit, ref, there)

    def check_access(self, commit: str, ref: str) -> None:
        self._push(ref, "--dry-run", self._url, f"+{commit}:{ref}")

    def _position_of(self, ref: str) -> str:
        try:
            return self._talk("ls-remote", self._url, ref).partition("\t")[0]
        except GitFailure as failure:
            raise PushRefused(ref, failure) from None

    def _push_leased(self, target: str, commit: str, ref: str, replacing: str | None) -> None:
        self._push(target, f"--force-with-lease={ref}:{replacing or ''}", self._url, f"{commit}:{ref}")

    def _push(self, target: str, *arguments: str) -> None:
        try:
            self._talk("push", "--no-verify", *arguments)
        except GitFailure as failure:
            raise PushRefused(target, failure) from None

    def _talk(self, *arguments: str) -> str:
        return retrying(_may_pass)(self._git, *arguments)


def _may_pass(failure: Failure) -> bool:
    return isinstance(failure, GitFailure) and (_TIMED_OUT in failure.log or not _FINAL.search(failure.log))


@contextmanager
def open_remote(
    workspace: Path, working_directory: str, url: str, token: str, log: Callable[[], Log]
) -> Iterator[Remote]:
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
    with scratch_folder() as scratch:
        # So that the repo's tools may read the objects. No secret is stored here.
        scratch.chmod(0o711)
        git = Git(scratch, identity)
        git("init", "--quiet", "--template=")
        _copy_objects(checkout / ".git", scratch / ".git")
        inner = "/".join(folder.relative_to(checkout).parts)
        yield Remote(ShallowRepo(git, scratch / ".git", checkout, inner, log), url, token)


def _copy_objects(theirs: Path, ours: Path) -> None:
    is_partial = any(theirs.glob("objects/pack/*.promisor"))
    if (theirs / "objects").is_dir() and not is_partial:
        # Not borrowed: the workspace is closed to the sandbox's uid.
        shutil.copytree(
            theirs / "objects", ours / "objects", copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        if (theirs / "shallow").exists():
            shutil.copyfile(theirs / "shallow", ours / "shallow")
