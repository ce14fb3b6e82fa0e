"""Replays a repo's small commits: would the model have seen the lines that had to change, and at what cost?

A commit counts if it has one parent, modifies 1 to 3 TypeScript source files, adds, deletes and renames none,
and adds and deletes at most 60 lines in them. Source is every .ts, .tsx, .mts or .cts file but the tests.
Its other files are ignored. No commit is left out for its subject, however little that says.
"""

import argparse
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mean

from benchmarks.tokens import count_tokens
from dengine_action.context.request import Request
from dengine_action.model.prompts import Prompt
from dengine_action.model.responses import Completion
from dengine_action.model.session import Session
from dengine_action.result import Call
from dengine_action.run.briefing import Briefing
from dengine_action.run.job import Job
from dengine_action.settings import Settings
from dengine_action.source.kinds import TYPESCRIPT, is_test
from dengine_action.source.layout import Layout
from dengine_action.workspace.git import Git
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot

MOST_FILES = 3
MOST_LINES = 60
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", re.MULTILINE)
_CODE_SUBJECT = re.compile(r"(?:fix|feat|perf|refactor)\b(?!\(deps)", re.IGNORECASE)


@dataclass(frozen=True)
class Commit:
    oid: str
    subject: str
    places: dict[str, list[set[int]]]
    """For each file, sets of its old lines, counted from 0. One line of every set must be shown."""


@dataclass(frozen=True)
class Replay:
    commit: Commit
    is_listed: bool
    is_shown: bool
    selector_tokens: int
    tokens: int
    seconds: float


class ScriptedSelector(Session):
    """Picks the right files if they were listed, and no symbols."""

    def __init__(self, settings: Settings, right: list[str]) -> None:
        super().__init__(settings)
        self._right = right

    def ask(self, prompt: Prompt) -> Completion:
        listed = {line.partition(": ")[0] for line in prompt.user.splitlines()}
        answer = "\n".join(path for path in self._right if path in listed)
        self.budget.calls.append(Call("select", count_tokens(prompt.text), 0, count_tokens(answer), 0))
        return Completion(answer, "", "stop", None)


def open_repo(path: Path) -> Repo:
    git = Git(path.resolve())
    git_dir = Path(git("rev-parse", "--absolute-git-dir"))
    return Repo(Git(git_dir), git_dir, git_dir)


def small_commits(repo: Repo) -> Iterator[Commit]:
    """Newest first."""
    for row in repo.git("log", "--min-parents=1", "--max-parents=1", "--format=%H %s").split("\n"):
        oid, _, subject = row.partition(" ")
        fields = repo.git.paths("diff-tree", "-r", "-z", "--name-status", f"{oid}^", oid)
        sources = {
            path: status
            for status, path in zip(fields[::2], fields[1::2], strict=True)
            if path.endswith(TYPESCRIPT) and not is_test(path)
        }
        if subject.strip() and set(sources.values()) == {"M"} and len(sources) <= MOST_FILES:
            hunks = {path: _hunks(repo, oid, path) for path in sources}
            size = sum(deleted + added for found in hunks.values() for _, deleted, added in found)
            if all(hunks.values()) and size <= MOST_LINES:
                yield Commit(oid, subject, {path: _places(found) for path, found in hunks.items()})


def _hunks(repo: Repo, oid: str, path: str) -> list[tuple[int, int, int]]:
    patch = repo.git("diff-tree", "-p", "-U0", f"{oid}^", oid, "--", f":(literal){path}")
    return [(int(line), int(deleted or 1), int(added or 1)) for line, deleted, added in _HUNK.findall(patch)]


def _places(hunks: list[tuple[int, int, int]]) -> list[set[int]]:
    """Each changed line, and for a pure insertion, either of its neighbours."""
    places = []
    for line, deleted, _ in hunks:
        places += [{row} for row in range(line - 1, line - 1 + deleted)] or [{line - 1, line}]
    return places


def replay(commit: Commit, base: Snapshot) -> Replay:
    settings = Settings()
    selector = ScriptedSelector(settings, [*commit.places])
    briefing = Briefing(Job(Request(commit.subject)), Layout(base), settings, selector)
    started = time.perf_counter()
    picks = briefing.select()
    view = briefing.view(picks, base)
    seconds = time.perf_counter() - started
    prompt = briefing.prompt("propose", view, repairs_left=settings.max_repairs)
    asked = sum(call.input_tokens for call in selector.budget.calls)
    return Replay(
        commit,
        is_listed=commit.places.keys() <= {pick.path for pick in picks},
        is_shown=all(
            place & view.seen.get(path, set()) for path, places in commit.places.items() for place in places
        ),
        selector_tokens=asked,
        tokens=asked + count_tokens(prompt.text),
        seconds=seconds,
    )


def summary(replays: list[Replay]) -> str:
    def share(count: int) -> str:
        return f"{count}/{len(replays)} ({count / len(replays):.0%})"

    return (
        f"  right files listed        {share(sum(it.is_listed for it in replays))}\n"
        f"  every changed line shown  {share(sum(it.is_shown for it in replays))}\n"
        f"  prompt tokens             mean {mean(it.tokens for it in replays):,.0f}"
        f" (selector {mean(it.selector_tokens for it in replays):,.0f}),"
        f" max {max(it.tokens for it in replays):,}\n"
        f"  seconds to select         mean {mean(it.seconds for it in replays):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path, help="a checkout or a bare repo")
    parser.add_argument("--commits", type=int, default=60, help="how many small commits to replay")
    parser.add_argument("--skip", type=int, default=0, help="how many of the newest to pass over")
    parser.add_argument("--misses", action="store_true", help="list the commits with a line not shown")
    options = parser.parse_args()
    repo = open_repo(options.repo)
    count_tokens("")  # Loads the table before any clock starts.
    commits = islice(small_commits(repo), options.skip, options.skip + options.commits)
    replays = [replay(commit, Snapshot(repo, f"{commit.oid}^")) for commit in commits]
    if not replays:
        parser.exit(1, "This repo has no small commits to replay.\n")
    for miss in (it for it in replays if options.misses and not it.is_shown):
        print(miss.commit.oid[:10], "not shown " if miss.is_listed else "not listed", miss.commit.subject)
    print(f"All small commits\n{summary(replays)}")
    if about_code := [it for it in replays if _CODE_SUBJECT.match(it.commit.subject)]:
        print(f"Only fix, feat, perf and refactor, without (deps)\n{summary(about_code)}")


if __name__ == "__main__":
    main()
