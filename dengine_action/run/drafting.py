"""Apply: from a reply or a recipe to the next draft of the change."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from dengine_action.edits.applying import Policy, apply_reply
from dengine_action.edits.paths import check_location, check_permission
from dengine_action.edits.reply import Move, Rename, Reply
from dengine_action.gate.workshop import Workshop
from dengine_action.result import Diagnostic, Match, Refusal
from dengine_action.run.draft import Draft
from dengine_action.settings import Settings
from dengine_action.typescript.refactoring.imports import has_one_exporter
from dengine_action.typescript.refactoring.recipes import FixImports, Recipe
from dengine_action.typescript.refactoring.refactorings import Refactorings

_UNKNOWN_NAME = re.compile(r"Cannot find name '([\w$]+)'")


class Drafter:
    """Each method returns a new draft, or raises Refusal and leaves the old one as it was."""

    def __init__(self, workshop: Workshop, settings: Settings) -> None:
        self._workshop = workshop
        self._base = workshop.base
        self._allow = settings.allow

    def with_reply(
        self, draft: Draft, reply: Reply, seen: Mapping[str, Container[int]], *, mending: bool
    ) -> Draft:
        """Blocks quote the code as it was shown, so they go first and the compiler's edits follow."""
        policy = Policy("suppressions" in self._allow, mending, self._base)
        self._check_permission([*reply.deletions, *(block.path for block in reply.blocks)])
        applied = apply_reply(reply, draft.snapshot, seen, policy)
        self._workshop.check_not_ignored([path for path in applied.changes if path not in draft.snapshot])
        new = Draft(
            draft.snapshot.changed(applied.changes),
            (*draft.matches, *applied.matches),
            (*draft.notes, *applied.notes),
            draft.title or reply.title,
        )
        for refactoring in reply.refactorings:
            if mending and isinstance(refactoring, Move):
                raise Refusal("A repair may not move files: that can take them out of the checks.")
            new = self.with_recipe(new, refactoring)
        return self._permitted(new)

    def with_recipe(self, draft: Draft, recipe: Recipe) -> Draft:
        before = draft.snapshot
        if isinstance(recipe, Move):
            if recipe.new in before:
                raise Refusal(f"{recipe.old} cannot move to {recipe.new}, which already exists.")
            for path in (recipe.old, recipe.new):
                check_location(path, before)
            self._workshop.check_not_ignored([recipe.new])
        with self._workshop.stage() as stage:
            compiler = Refactorings(stage)
            if isinstance(recipe, Rename):
                after, how = compiler.rename(before, recipe.path, recipe.old, recipe.new), "rename"
            elif isinstance(recipe, Move):
                after, how = compiler.move(before, recipe.old, recipe.new), "move"
            else:
                after, how = compiler.fix_imports(before, recipe.paths, recipe.action), "imports"
        matches = (Match(path, f"compiler: {how}") for path in before.differing(after))
        return self._permitted(replace(draft, snapshot=after, matches=(*draft.matches, *matches)))

    def with_missing_imports(self, draft: Draft, errors: Sequence[Diagnostic]) -> Draft | None:
        touched = self._base.differing(draft.snapshot)
        unknown = [
            (error.file, found[1]) for error in errors if (found := _UNKNOWN_NAME.match(error.message))
        ]
        if not unknown or not all(
            has_one_exporter(name, draft.snapshot) for name in {name for _, name in unknown}
        ):
            return None
        paths = tuple(path for path in touched if any(path == file for file, _ in unknown))
        try:
            new = self.with_recipe(draft, FixImports("add_missing", paths))
        except Refusal:
            return None
        return new if draft.snapshot.differing(new.snapshot) else None

    def _permitted(self, draft: Draft) -> Draft:
        notes = self._check_permission(self._base.differing(draft.snapshot))
        return replace(draft, notes=tuple(dict.fromkeys([*draft.notes, *notes])))

    def _check_permission(self, paths: Sequence[str]) -> list[str]:
        configs = self._workshop.layout.configs
        return check_permission(
            paths, self._allow, {*configs, *(it for c in configs.values() for it in c.extended)}
        )
