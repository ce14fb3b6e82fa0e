"""From one draft of the change to the next: by a reply, a recipe, a fixer, or what the gate's tools write."""

import posixpath
from collections.abc import Container, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

from dengine_action.edits.applying import Licence, apply_reply
from dengine_action.edits.paths import changes_only_dependencies, check_location, check_permission
from dengine_action.edits.reply import Reply
from dengine_action.gate.checks.lint import Lint
from dengine_action.gate.checks.projects import Stricter
from dengine_action.gate.fixers.code_fixes import with_code_fixes
from dengine_action.gate.fixers.fixer import Fixer
from dengine_action.gate.fixers.formatting import formatted
from dengine_action.gate.fixers.imports import with_missing_imports
from dengine_action.gate.fixers.lint_fixes import with_lint_fixes
from dengine_action.gate.fixers.lock_files import with_lock_files, with_wishes
from dengine_action.gate.gate import Gate
from dengine_action.gate.inspector import Errand
from dengine_action.gate.install_inputs import changed_through_links, check_install_is_kept
from dengine_action.gate.policy import Verdict
from dengine_action.node.requirements import Wish
from dengine_action.result import Evidence, Finding, Match, Refusal, Unallowed, named
from dengine_action.run import changesets
from dengine_action.run.draft import Draft, Kept
from dengine_action.settings import Settings
from dengine_action.source.kinds import CODE, is_changeset
from dengine_action.typescript.refactoring.moving import notes_on_move
from dengine_action.typescript.refactoring.requests import Move, Recipe
from dengine_action.workspace.snapshot import Snapshot

_FIXERS = (with_lock_files, formatted)


@dataclass(frozen=True)
class Mending:
    """The reply answers a red gate, so the stricter rules hold."""

    outdated_tests: frozenset[str] = frozenset()


def spelt(wish: Wish) -> str:
    return f"{wish.action} {wish}{' dev' * wish.is_dev}"


class Drafter:
    """Each method returns a new draft, or raises Refusal and leaves the old one as it was."""

    def __init__(self, gate: Gate, settings: Settings) -> None:
        self._gate = gate
        self._base = gate.base
        self._allow = settings.allow

    def with_reply(
        self, draft: Draft, reply: Reply, seen: Mapping[str, Container[int]], mending: Mending | None
    ) -> Draft:
        """Blocks quote the code as it was shown, so they go first and the compiler's edits follow."""
        outdated = mending.outdated_tests if mending else ()
        licence = Licence(
            "suppressions" in self._allow, bool(mending), self._base, self._gate.files, outdated
        )
        if reply.wishes and "dependencies" not in self._allow:
            raise Unallowed(f"The change needs to {named([*map(spelt, reply.wishes)])}.", "dependencies")
        # What a manifest needs depends on what changes in it.
        edited = [block.path for block in reply.blocks if not block.path.endswith("package.json")]
        self._check_permission([*reply.deletions, *edited])
        applied = apply_reply(reply, draft.snapshot, seen, licence)
        self._gate.check_not_ignored([path for path in applied.changes if path not in draft.snapshot])
        new = self._followed_by(draft, draft.snapshot.changed(applied.changes), applied.matches)
        new = replace(new, notes=(*new.notes, *applied.notes), title=draft.title or reply.title)
        new = replace(new, summary=tuple(dict.fromkeys((*draft.summary, *reply.summary))))
        for refactoring in reply.refactorings:
            if mending and isinstance(refactoring, Move):
                raise Refusal("A repair may not move files: that can take them out of the checks.")
            new = self.with_recipe(new, refactoring)
        return self.with_wishes(new, reply.wishes)

    def with_wishes(self, draft: Draft, wishes: Sequence[Wish]) -> Draft:
        """In the package nearest to the edits."""
        folders = [posixpath.dirname(it) for it in self._base.differing(draft.snapshot) if it.endswith(CODE)]
        folder = folders[0] if folders else self._base.repo.folder
        return self.mended(draft, [with_wishes(folder, wishes)]) if wishes else draft

    def if_allowed(
        self, draft: Draft, reply: Reply, seen: Mapping[str, Container[int]], mending: Mending | None
    ) -> Kept:
        """The edits as they would be with each allowance that they lack. Nothing is installed."""
        lacks = ["dependencies"] if reply.wishes and "dependencies" not in self._allow else []
        while True:
            drafter = copy(self)
            drafter._allow = [*self._allow, *lacks]
            try:
                allowed = drafter.with_reply(draft, replace(reply, wishes=[]), seen, mending)
                return Kept(allowed, lacks, [*map(spelt, reply.wishes)])
            except Unallowed as refusal:
                if refusal.allowance in lacks:
                    raise
                lacks.append(refusal.allowance)

    def with_recipe(self, draft: Draft, recipe: Recipe) -> Draft:
        before = draft.snapshot
        if isinstance(recipe, Move):
            if recipe.new in before:
                raise Refusal(f"{recipe.old} cannot move to {recipe.new}, which already exists.")
            for path in (recipe.old, recipe.new):
                check_location(path, before)
            self._gate.check_not_ignored([recipe.new])
            draft = replace(draft, notes=(*draft.notes, *notes_on_move(self._gate.layout, recipe.old)))
        after, edit = self._gate.refactor(recipe, before)
        moved = dict.fromkeys((recipe.old, recipe.new) if isinstance(recipe, Move) else ())
        check_install_is_kept(before.changed(moved), after.changed(moved), "The language service")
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

    def freely_fixed(self, draft: Draft, errand: Errand) -> Draft:
        rule = next((check.rule for check in errand.checks if isinstance(check, Lint)), "")
        option = next((check.option for check in errand.checks if isinstance(check, Stricter)), "")
        fixers = (
            with_missing_imports,
            partial(with_code_fixes, option=option),
            partial(with_lint_fixes, rule=rule, old_too=True),
        )
        return self._fixed(draft, fixers, errand.findings)

    def _fixed(self, draft: Draft, fixers: Sequence[Fixer], findings: Sequence[Finding]) -> Draft:
        """A fixer is held to the same permissions as the model."""
        fixed = draft
        try:
            for fixer in fixers:
                fixed = self.mended(fixed, [fixer], findings)
                check_install_is_kept(draft.snapshot, fixed.snapshot, "A fixer")
            return self._followed_by(draft, fixed.snapshot, fixed.matches[len(draft.matches) :])
        except Refusal:
            return draft

    def with_changeset(self, draft: Draft, request: str) -> Draft:
        """Written anew each time, since a repair may reach another package."""
        path = changesets.path_for(request, self._base)
        others = (it for it in self._base.differing(draft.snapshot) if it != path)
        text = changesets.changeset_for(draft.title or request, self._gate.layout, draft.snapshot)
        if not text or any(map(is_changeset, others)):
            return draft
        matches = (*(it for it in draft.matches if it.file != path), Match(path, "a changeset"))
        return replace(draft, snapshot=draft.snapshot.changed({path: text}), matches=matches)

    def judged(
        self,
        draft: Draft,
        errand: Errand | None = None,
        *,
        may_update_snapshots: bool = False,
        is_a_part: bool = False,
    ) -> tuple[Verdict, Draft]:
        """Tests run on whatever compiles, so that one repair sees their failures beside the linter's."""
        errand = errand or Errand()
        verdict, draft = self._compiled_and_linted(draft, errand, is_a_part)
        if not verdict.compiles:
            return verdict, draft
        tested = self._gate.test(draft.snapshot, errand)
        if may_update_snapshots and tested.evidence.findings and (newer := self._resnapped(draft, tested)):
            return self.judged(self.mended(newer), errand)
        return verdict.joined(tested), draft

    def _compiled_and_linted(self, draft: Draft, errand: Errand, is_a_part: bool) -> tuple[Verdict, Draft]:
        """What a tool can mend costs no repair. A green draft takes in what the repo generates from it."""
        judge = self._gate.guide if is_a_part else self._gate.judge
        verdict, whole = judge(draft.snapshot, errand)
        for fixer in (with_missing_imports, with_lint_fixes):
            fixed = self._fixed(draft, [fixer], verdict.evidence.findings)
            if draft.snapshot.differing(fixed.snapshot) and self._base.differing(fixed.snapshot):
                draft = self.mended(fixed)
                verdict, whole = judge(draft.snapshot, errand)
        if draft.trouble and not verdict.evidence.findings:
            return Verdict(
                f"After the change, {draft.trouble[0].tool} fails.", Evidence([*draft.trouble])
            ), draft
        generated = [Match(path, "generated") for path in draft.snapshot.differing(whole)]
        return verdict, self._followed_by(draft, whole, generated)

    def _resnapped(self, draft: Draft, tested: Verdict) -> Draft | None:
        from dengine_action.gate.testing.snapshots import outdated

        tests = outdated(tested.evidence.findings)
        after = self._gate.updated_snapshots(draft.snapshot, tests) if tests else draft.snapshot
        if not (paths := draft.snapshot.differing(after)):
            return None
        names = named([it.code for it in tested.evidence.findings])
        note = f"The test runner rewrote the snapshots of these tests, so check them in the diff: {names}"
        draft = replace(draft, notes=(*draft.notes, note))
        return self._followed_by(draft, after, [Match(path, "snapshots updated") for path in paths])

    def _followed_by(self, draft: Draft, snapshot: Snapshot, matches: Sequence[Match]) -> Draft:
        changed = set(self._base.differing(snapshot)).intersection(draft.snapshot.differing(snapshot))
        if "dependencies" in self._allow:
            changed = {it for it in changed if not changes_only_dependencies(it, draft.snapshot, snapshot)}
        changed.update(changed_through_links(draft.snapshot, snapshot))
        notes = tuple(dict.fromkeys([*draft.notes, *self._check_permission(sorted(changed))]))
        return replace(draft, snapshot=snapshot, matches=(*draft.matches, *matches), notes=notes)

    def _check_permission(self, paths: Sequence[str]) -> list[str]:
        return check_permission(paths, self._allow, self._gate.files)
