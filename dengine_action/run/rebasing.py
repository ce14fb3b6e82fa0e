"""Merges a PR's base into it. Git merges, the package manager locks, and the model sees only conflicts."""

import posixpath
import re
from collections import Counter
from dataclasses import replace

from dengine_action.context.picks import can_show, given_picks
from dengine_action.context.request import Part, Request
from dengine_action.edits.paths import check_permission
from dengine_action.gate.gate import open_gate
from dengine_action.result import Failure, Match, Refusal, Result
from dengine_action.run.draft import Draft
from dengine_action.run.job import Job, Observer
from dengine_action.run.pipeline import settle
from dengine_action.run.regating import message_of
from dengine_action.run.stages import Stages
from dengine_action.settings import Settings
from dengine_action.source.kinds import LOCK_FILES
from dengine_action.workspace.git import decode
from dengine_action.workspace.snapshot import Snapshot

_MARKER = re.compile(r"(?m)^(?:([<|>])\1{6}(?= |\r?$)|={7}(?=\r?$))")
_HOW = (
    "The merge left conflicts: this PR's lines follow `<<<<<<< PR`, what both sides started from follows "
    "`||||||| before`, and the base's lines end at `>>>>>>> base`. Resolve each so that both sides' changes "
    "hold. Put the whole conflict in SEARCH, with its four marker lines, and leave no marker. "
    "Change nothing else, and add no test."
)


def rebase(
    head: Snapshot, base: Snapshot, name: str, about: tuple[Part, ...], settings: Settings, observer: Observer
) -> Result:
    """The merged tree is gated as a change to `base`, which is called `name`. The commit follows `head`."""
    repo = head.repo
    fork = repo.git.ask("merge-base", head.revision, base.revision)
    if fork is None:
        raise Failure(f"This PR shares no history with `{name}`, so the two cannot be merged.")
    if fork == base.revision:
        return Result("no_change", f"This PR already has all of `{name}`.")
    draft, conflicts = _merged(head, base, settings)
    request = Request(
        f"Merge {name} into this branch", (*([Part(_HOW, names_the_code=False)] * bool(conflicts)), *about)
    )
    files = tuple(f"{path}#{rows.start + 1}-{rows.stop}" for path in conflicts for rows in conflicts[path])
    draft = replace(draft, title=request.command)
    # As upkeep, it gets no changeset, no new test and no rewritten snapshot.
    job = Job(request, files, start=draft, is_settled=not conflicts, unattended=True)
    result = _resolved(job, draft, base, settings, observer)
    if result.outcome == "no_change" and result.change.files:
        return replace(result, outcome="rejected", message=f"The conflicts remain. {result.message}")
    if result.outcome == "no_change":
        return replace(result, message=f"`{name}` already has all of this PR, so it can be closed.")
    if not (gated := result.change.commit):
        return result
    final = Snapshot(repo, gated)
    for path in (*draft.snapshot.differing(final), *conflicts):
        # A heading's underline, or a test of merges, may look like a marker.
        innocent = _markers(head, path) + _markers(base, path)
        innocent &= _markers(draft.snapshot, path) - Counter("<|=>" * len(conflicts.get(path, ())))
        if _markers(final, path) - innocent:
            return replace(
                result.at(None), outcome="rejected", message=f"A conflict marker is left in {path}."
            )
    commit = repo.commit(f"{gated}^{{tree}}", message_of(repo, gated), head.revision, base.revision)
    # The tests that prove the PR are no news here.
    evidence = replace(result.evidence, proven=[], unproven="")
    return replace(
        result, change=replace(result.change, base=head.revision, commit=commit), evidence=evidence
    )


def _resolved(job: Job, draft: Draft, base: Snapshot, settings: Settings, observer: Observer) -> Result:
    """Nothing is selected. The conflicts are in the merged tree, also under names that the base lacks."""
    with open_gate(base, settings) as gate:
        gate.start()
        stages = Stages(job, gate, settings, observer)
        attempt = replace(stages.begin(), picks=tuple(given_picks(job.files, draft.snapshot)))
        attempt = settle(stages, stages.propose(attempt))
        return stages.result_of(stages.commit(stages.audit(attempt)))


def _merged(head: Snapshot, base: Snapshot, settings: Settings) -> tuple[Draft, dict[str, list[range]]]:
    """Raises Refusal, before anything is spent, for a conflict that the model could not resolve."""
    tree, paths = _merge_tree(head, base)
    locks = [path for path in paths if posixpath.basename(path) in LOCK_FILES]
    others = [path for path in paths if path not in locks]
    texts = {path: _relabelled(tree.text(path), head, base) for path in others if can_show(path, tree)}
    conflicts = {path: _conflicts_in(texts.get(path, "")) for path in others}
    if beyond := [path for path in others if not conflicts[path]]:
        raise Refusal(
            f"The conflict in {', '.join(beyond[:5])} is not one of lines that a model may see: "
            "the file was deleted on one side or moved on both, or is binary or secret. Merge it with git."
        )
    check_permission(others, settings.allow, ())
    if unreadable := [path for path in locks if path in base and not base.is_readable(path)]:
        raise Refusal(f"{unreadable[0]} conflicts, and is too large to be written again. Merge it with git.")
    notes = tuple(
        f"{path} conflicted, so the package manager started from the base's. "
        "A version that this PR chose only in that file is not kept."
        for path in locks
    )
    snapshot = tree.changed({**texts, **{path: base.text(path) if path in base else None for path in locks}})
    matches = tuple(Match(path, "merged by git") for path in base.differing(snapshot) if path not in paths)
    return Draft(snapshot, matches, notes), conflicts


def _merge_tree(head: Snapshot, base: Snapshot) -> tuple[Snapshot, list[str]]:
    """With its conflicted paths. `--stdin` ends with status 0 on a conflict too."""
    git = head.repo.git.with_({"merge.conflictStyle": "zdiff3"})
    if tuple(map(int, re.findall(r"\d+", git("version"))[:2])) < (2, 39):
        raise Failure("`rebase` needs git 2.39 or later.")
    command = ("merge-tree", "--stdin", "--name-only", "--no-messages", "-z")
    output = git.raw(*command, stdin=f"{head.revision} {base.revision}\n".encode())
    is_clean, tree, *paths = filter(None, decode(output).split("\0"))
    if is_clean == "0" and not paths:
        raise Refusal("The two branches move the same folder in different ways. Merge them with git.")
    return Snapshot(head.repo, tree), paths


def _relabelled(text: str, head: Snapshot, base: Snapshot) -> str:
    """Git labels each side with its commit."""
    labels = rf"(?m)^(<{{7}}) {head.revision}[^\r\n]*|^(\|{{7}}) [^\r\n]*|^(>{{7}}) {base.revision}[^\r\n]*"
    return re.sub(labels, lambda it: f"{it[0][:7]} {'PR' if it[1] else 'before' if it[2] else 'base'}", text)


def _conflicts_in(text: str) -> list[range]:
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    starts, ends = (
        [row for row, line in enumerate(lines) if line == it] for it in ("<<<<<<< PR", ">>>>>>> base")
    )
    return [range(start, end + 1) for start, end in zip(starts, ends, strict=False)]


def _markers(snapshot: Snapshot, path: str) -> Counter[str]:
    return Counter(
        it[0][0] for it in _MARKER.finditer(snapshot.text(path) if snapshot.is_readable(path) else "")
    )
