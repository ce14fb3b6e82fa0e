"""Replays a repo's commits: would the model have seen the lines that had to change, and at what cost?

benchmarks/commits.py says which commits count.
"""

import argparse
import re
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mean

from benchmarks.commits import SIZES, Commit, commits_of, open_repo
from benchmarks.tokens import count_tokens
from dengine_action.context.excerpts import Source
from dengine_action.context.query import Query
from dengine_action.context.request import Request
from dengine_action.edits.answers import parse_selection
from dengine_action.model.prompts import Prompt
from dengine_action.model.responses import Completion
from dengine_action.model.session import Session
from dengine_action.result import Call
from dengine_action.run.briefing import Briefing
from dengine_action.run.job import Job
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

_CODE_SUBJECT = re.compile(r"(?:fix|feat|perf|refactor)\b(?!\(deps)", re.IGNORECASE)


@dataclass(frozen=True)
class Replay:
    commit: Commit
    is_listed: bool
    is_shown: bool
    has_a_blind_spot: bool
    whole_tokens: int
    """Of the changed files."""
    selector_tokens: int
    test_tokens: int
    tokens: int
    seconds: float


class ScriptedSelector(Session):
    """Picks the right files if they were listed, and no symbols."""

    def __init__(self, settings: Settings, right: list[str]) -> None:
        super().__init__(settings)
        self._right = right

    def ask(self, prompt: Prompt) -> Completion:
        listed = parse_selection(prompt.user.partition("\n\nRequest: ")[0], self._right)
        answer = "\n".join(path for path in self._right if path in listed)
        self.budget.calls.append(Call("select", count_tokens(prompt.text), 0, count_tokens(answer), 0))
        return Completion(answer, "", "stop", None)


def has_a_blind_spot(commit: Commit, base: Snapshot) -> bool:
    """Whether it changes a chunk, other than imports, that holds no term of its subject."""
    query = Query(commit.subject)
    for path, places in commit.places.items():
        source = Source(path, base.text(path))
        found = (it for it in source.chunks if it.is_import or query.counts(source.text_of(it.lines)))
        rows = {row for chunk in found for row in chunk.lines}
        if any(rows.isdisjoint(place) for place in places):
            return True
    return False


def replay(commit: Commit, base: Snapshot, settings: Settings) -> Replay:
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
        has_a_blind_spot=has_a_blind_spot(commit, base),
        whole_tokens=sum(count_tokens(base.text(path)) for path in commit.places),
        selector_tokens=asked,
        test_tokens=sum(count_tokens(it.text) for it in view.excerpts if it.path == view.test_to_follow),
        tokens=asked + count_tokens(prompt.text),
        seconds=seconds,
    )


def summary(replays: list[Replay]) -> str:
    def share(count: int) -> str:
        return f"{count}/{len(replays)} ({count / len(replays):.0%})"

    blind = [it for it in replays if it.has_a_blind_spot]
    return (
        f"  right files listed        {share(sum(it.is_listed for it in replays))}\n"
        f"  every changed line shown  {share(sum(it.is_shown for it in replays))}\n"
        f"  a change with no term     {share(len(blind))}, shown in {sum(it.is_shown for it in blind)}\n"
        f"  changed files, whole      mean {mean(it.whole_tokens for it in replays):,.0f} tokens\n"
        f"  prompt tokens             mean {mean(it.tokens for it in replays):,.0f}"
        f" (selector {mean(it.selector_tokens for it in replays):,.0f},"
        f" test to follow {mean(it.test_tokens for it in replays):,.0f}),"
        f" max {max(it.tokens for it in replays):,}\n"
        f"  seconds to select         mean {mean(it.seconds for it in replays):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path, help="a checkout or a bare repo")
    parser.add_argument("--commits", type=int, default=60, help="how many commits to replay")
    parser.add_argument("--size", choices=SIZES, default="small", help="which commits count")
    parser.add_argument("--max-tokens", type=int, default=Settings().max_tokens, help="the run's ceiling")
    parser.add_argument("--skip", type=int, default=0, help="how many of the newest to pass over")
    parser.add_argument("--misses", action="store_true", help="list the commits with a line not shown")
    options = parser.parse_args()
    repo = open_repo(options.repo)
    count_tokens("")  # Loads the table before any clock starts.
    commits = islice(commits_of(repo, SIZES[options.size]), options.skip, options.skip + options.commits)
    settings = Settings(max_tokens=options.max_tokens)
    replays = [replay(commit, Snapshot(repo, f"{commit.oid}^"), settings) for commit in commits]
    if not replays:
        parser.exit(1, f"This repo has no {options.size} commits to replay.\n")
    for miss in (it for it in replays if options.misses and not it.is_shown):
        print(miss.commit.oid[:10], "not shown " if miss.is_listed else "not listed", miss.commit.subject)
    print(f"All {options.size} commits\n{summary(replays)}")
    if about_code := [it for it in replays if _CODE_SUBJECT.match(it.commit.subject)]:
        print(f"Only fix, feat, perf and refactor, without (deps)\n{summary(about_code)}")


if __name__ == "__main__":
    main()
