"""Changes that wait for `apply`: a gated one on a branch, and a refused one in a record."""

import re
from dataclasses import replace

from dengine_action.result import Change, Failure, Result
from dengine_action.workspace.git import GitFailure
from dengine_action.workspace.repo import Repo

KEPT = "kept-"


def keep(result: Result, repo: Repo) -> Result:
    from dengine_action.run.records import Record, Records, digest

    key = f"{KEPT}{digest(result.change.diff, result.change.wishes)[:7]}"
    Records(repo).write(key, Record(request=result.change.title, result=result))
    how = f"dengine apply {key} {result.change.missing_options}"
    return replace(result, message=f"{result.message} The edits are kept; finish them for free with: {how}")


def hold(repo: Repo, result: Result) -> str:
    words = re.findall(r"[a-z0-9]+", result.change.title.lower())
    name = "-".join(["-".join(words)[:40].strip("-") or "change", str(result.change.commit)[:7]])
    commit = str(result.change.commit)
    # A branch called dengine would block the whole dengine/ folder.
    for branch in (f"dengine/{name}", f"dengine-{name}"):
        try:
            repo.git("update-ref", f"refs/heads/{branch}", commit)
        except GitFailure as failure:
            why = str(failure)
            if repo.commit_of(f"refs/heads/{branch}") != commit:
                continue
        return branch
    raise Failure(f"The gate passed, but no branch could be made ({why}). Keep it with: git merge {commit}")


def is_as_held(branch: str, commit: str) -> bool:
    """The name ends in the held commit, so it shows whether anyone has added to the branch."""
    return branch.startswith("dengine") and branch.endswith(f"-{commit[:7]}")


def held_change(repo: Repo, branch: str) -> Result:
    commit = repo.commit_of(branch)
    if commit is None:
        held = repo.git(
            "for-each-ref", "--format=%(refname:short)", "refs/heads/dengine/", "refs/heads/dengine-*"
        ).split()
        raise Failure(
            f"There is no branch {branch}. "
            + (f"Held changes: {', '.join(held)}" if held else "No change is held.")
        )
    base = repo.commit_of(f"{commit}^")
    follows_head = base and repo.git.ask("merge-base", "--is-ancestor", base, "HEAD") is not None
    if not (base and (is_as_held(branch, commit) or (follows_head and "dengine" in branch))):
        raise Failure(f"{branch} is not one held change: it has other commits. Merge it with git.")
    title = repo.git("log", "-1", "--no-show-signature", "--format=%s", commit)
    return Result("green", "The gate passed.", change=Change(title, base=base, commit=commit)).on(branch)
