"""From one draft of the change to the next: by a reply, a recipe, a fixer, or what the gate's tools write."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from dengine_action.edits.applying import Licence, apply_reply
from dengine_action.edits.paths import check_location, check_permission
from dengine_action.edits.reply import Reply
from dengine_action.gate.fixers.fixer import Fixer
from dengine_action.gate.fixers.formatting import formatted
from dengine_action.gate.fixers.imports import with_missing_imports
from dengine_action.gate.fixers.lock_files import with_lock_files
from dengine_action.gate.gate import Gate
from dengine_action.gate.judge import Errand
from dengine_action.gate.policy import Verdict
from dengine_action.result import Evidence, Finding, Match, Refusal
from dengine_action.run.draft import Draft
from dengine_action.settings import Settings
from dengine_action.typescript.refactoring.requests import Move, Recipe
from dengine_action.workspace.snapshot import Snapshot

_FIXERS = (with_lock_files, formatted)


class Drafter:
    """Each method returns a new draft, or raises Refusal and leaves the old one as it was."""

    def __init__(self, gate: Gate, settings: Settings) -> None:
        self._gate = gate
        self._base = gate.base
        self._allow = settings.allow

    def with_reply(
        self, draft: Draft, reply: Reply, seen: Mapping[str, Container[int]], *, mending: bool
    ) -> Draft:
        """Blocks quote the code as it was shown, so they go first and the compiler's edits follow."""
        licence = Licence("suppressions" in self._allow, mending, self._base)
        self._check_permission([*reply.deletions, *(block.path for block in reply.blocks)])
        applied = apply_reply(reply, draft.snapshot, seen, licence)
        self._gate.check_not_ignored([path for path in applied.changes if path not in draft.snapshot])
        new = self._followed_by(draft, draft.snapshot.changed(applied.changes), applied.matches)
        new = replace(new, notes=(*new.notes, *applied.notes), title=draft.title or reply.title)
        new = replace(new, summary=tuple(dict.fromkeys((*draft.summary, *reply.summary))))
        for refactoring in reply.refactorings:
            if mending and isinstance(refactoring, Move):
                raise Refusal("A repair may not move files: that can take them out of the checks.")
            new = self.with_recipe(new, refactoring)
        return new

    def with_recipe(self, draft: Draft, recipe: Recipe) -> Draft:
        before = draft.snapshot
        if isinstance(recipe, Move):
            if recipe.new in before:
                raise Refusal(f"{recipe.old} cannot move to {recipe.new}, which already exists.")
            for path in (recipe.old, recipe.new):
                check_location(path, before)
            self._gate.check_not_ignored([recipe.new])
        after, edit = self._gate.refactor(recipe, before)
        return self._followed_by(
            draft, after, [Match.by_compiler(path, edit) for path in before.differing(after)]
        )

    def mended(
        self, draft: Draft, fixers: Sequence[Fixer] = _FIXERS, findings: Sequence[Finding] = ()
    ) -> Draft:
        draft = replace(draft, trouble=())
        for fixer in fixers:
            mended = self._gate.mend(fixer, draft.snapshot, findings)
            draft = replace(
                draft,
                snapshot=mended.snapshot,
                matches=(*draft.matches, *(it for it in mended.matches if it not in draft.matches)),
                notes=tuple(dict.fromkeys((*draft.notes, *mended.notes))),
                trouble=(*draft.trouble, *mended.trouble),
            )
        return draft

    def judged(self, draft: Draft, errand: Errand | None = None) -> tuple[Verdict, Draft]:
        """A forgotten import costs no repair. A green draft takes in what the repo generates from it."""
        verdict, whole = self._gate.judge(draft.snapshot, errand)
        imported = self.mended(draft, [with_missing_imports], verdict.evidence.findings)
        if draft.snapshot.differing(imported.snapshot):
            draft = self.mended(imported)
            verdict, whole = self._gate.judge(draft.snapshot, errand)
        if draft.trouble and not verdict.evidence.findings:
            return Verdict(
                f"After the change, {draft.trouble[0].tool} fails.", Evidence([*draft.trouble])
            ), draft
        generated = [Match(path, "generated") for path in draft.snapshot.differing(whole)]
        return verdict, self._followed_by(draft, whole, generated)

    def _followed_by(self, draft: Draft, snapshot: Snapshot, matches: Sequence[Match]) -> Draft:
        changed = set(self._base.differing(snapshot)).intersection(draft.snapshot.differing(snapshot))
        notes = tuple(dict.fromkeys([*draft.notes, *self._check_permission(sorted(changed))]))
        return replace(draft, snapshot=snapshot, matches=(*draft.matches, *matches), notes=notes)

    def _check_permission(self, paths: Sequence[str]) -> list[str]:
        return check_permission(paths, self._allow, self._gate.files)
