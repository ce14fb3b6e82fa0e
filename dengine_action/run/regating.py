"""Replays a gated change on another base and gates it again, with no model call."""

from dataclasses import replace

from dengine_action.gate.fixers.lock_files import with_lock_files
from dengine_action.gate.gate import open_gate
from dengine_action.result import Result
from dengine_action.run.conclusion import described
from dengine_action.run.draft import Draft
from dengine_action.run.drafting import Drafter
from dengine_action.run.job import Observer
from dengine_action.run.stopping import guarded
from dengine_action.settings import Settings
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot


def parents_of(repo: Repo, commit: str) -> list[str]:
    """From the object itself, since a shallow clone hides them from git's other commands."""
    headers = repo.git("cat-file", "commit", commit).partition("\n\n")[0].split("\n")
    return [line.removeprefix("parent ") for line in headers if line.startswith("parent ")]


def message_of(repo: Repo, commit: str) -> str:
    return repo.git("log", "-1", "--no-show-signature", "--format=%B", commit)


def regate(held: Result, onto: Snapshot, settings: Settings, observer: Observer) -> Result:
    change, repo = held.change, onto.repo
    assert change.base and change.commit
    merged_in = parents_of(repo, change.commit)[1:]
    # On a rewritten branch, a merge would claim commits whose content is not there.
    is_rewritten = (
        merged_in and repo.git.ask("merge-base", "--is-ancestor", change.base, onto.revision) is None
    )
    replayed = None if is_rewritten else onto.replayed(change.base, change.commit)
    if replayed is None:
        message = "The change conflicts with the branch as it now stands. Run the request again."
        return replace(held.at(None), outcome="rejected", message=message)
    if not onto.differing(replayed) and not (merged_in and change.base == onto.revision):
        return replace(held.at(None), outcome="no_change", message="The branch already has this change.")
    observer.step("Running the gate again")
    draft = Draft(
        replayed, tuple(change.matches), tuple(held.notes), summary=tuple(change.summary.splitlines())
    )

    def gated() -> Result:
        with open_gate(onto, settings) as gate:
            drafter = Drafter(gate, settings)
            verdict, whole = drafter.judged(drafter.mended(draft, [with_lock_files]))
        if verdict.problem:
            return Result("red", verdict.problem, verdict.log, evidence=verdict.evidence)
        commit = str(change.commit)
        if change.base != onto.revision or replayed.differing(whole.snapshot):
            commit = repo.commit(whole.snapshot.revision, message_of(repo, commit), onto.revision, *merged_in)
        return described(replace(held.at(commit), outcome="green", evidence=verdict.evidence), onto, whole)

    result = guarded(gated)
    return replace(
        result if result.outcome == "green" else described(result, onto, draft), receipt=held.receipt
    )
