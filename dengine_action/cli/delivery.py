"""Brings a gated commit into the user's checkout, or holds it on a branch. It never touches their work."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from dengine_action.cli.holding import hold, keep
from dengine_action.cli.merging import files_restored_on_failure
from dengine_action.result import Result
from dengine_action.run.job import Observer
from dengine_action.run.stopping import guarded
from dengine_action.settings import Settings
from dengine_action.workspace.git import GitFailure
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot

_MOST_REPLAYS = 5
_UNFINISHED_OPERATIONS = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")


def deliver(
    result: Result,
    repo: Repo,
    branch: str | None,
    settings: Settings,
    observer: Observer,
    held_on: str | None = None,
) -> Result:
    """`branch` was checked out when the run began. `held_on` already holds this change."""
    if result.outcome in ("no_change", "red") and _uncommitted(repo):
        return result.noting("A run starts from HEAD: uncommitted work was not seen.")
    if result.change.lacks:
        return keep(result, repo)
    if result.outcome not in ("green", "held"):
        return result
    obstacle = "It was not audited." if result.outcome == "held" else ""
    obstacle = "Shadow mode merges nothing." if settings.mode == "shadow" else obstacle
    for _ in range(0 if obstacle else _MOST_REPLAYS):
        with repo.locked():
            head = repo.head()
            if obstacle := _obstacle(repo, branch):
                break
            if head == result.change.base:
                if obstacle := _fast_forward(repo, result, bool(held_on)):
                    break
                return replace(
                    result.on(branch), message=f"{result.message} Committed to {branch or 'HEAD'}."
                )
        obstacle = "The branch moved during the run."
        from dengine_action.run.regating import regate

        replayed = guarded(partial(regate, result, Snapshot(repo, head), settings, observer))
        if replayed.outcome == "no_change":
            return replayed
        if replayed.outcome != "green":
            obstacle += f" {replayed.message}"
            break
        result = replayed
    name = held_on or hold(repo, result)
    message = f"{result.message} {obstacle} The change waits on a branch; merge it with: dengine apply {name}"
    return replace(result.on(name), outcome="held", message=message)


def _obstacle(repo: Repo, branch: str | None) -> str:
    if repo.current_branch() != branch:
        return "Another branch was checked out during the run."
    git_dir = repo.checkout / repo.git("rev-parse", "--git-dir")
    is_busy = any((git_dir / name).exists() for name in _UNFINISHED_OPERATIONS)
    return "A merge or rebase is under way." if is_busy else ""


def _uncommitted(repo: Repo) -> list[str]:
    return repo.git.paths("--no-optional-locks", "diff", "--name-only", "--no-renames", "-z", "HEAD", "--")


def _fast_forward(repo: Repo, result: Result, is_held: bool) -> str:
    """Git would bring back a file that the user has deleted, so it is not left to git alone to refuse."""
    if in_the_way := sorted(set(_uncommitted(repo)) & set(result.change.files)):
        return f"Uncommitted work in {', '.join(in_the_way[:5])} is in the way: commit or stash it."
    flags = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", "--no-squash")
    # Before any file is written: on a full disk, no branch could be made afterwards.
    branch = None if is_held else hold(repo, result)
    try:
        with files_restored_on_failure(repo, str(result.change.base), result.change.files):
            repo.git("merge", *flags, str(result.change.commit))
    except GitFailure as failure:
        return f"Git would not merge it ({' '.join(failure.log.split())[:300]})."
    finally:
        with suppress(GitFailure):
            if branch and repo.head() == result.change.commit:
                repo.git("update-ref", "-d", f"refs/heads/{branch}")
    return ""
