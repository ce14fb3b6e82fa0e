"""The usual stages, with each call briefed on the upgrade and kept to its share of the tokens."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from dengine_action.context.breakage import in_packages, is_of_syntax, listing, may_need_options
from dengine_action.context.picks import Pick, given_picks, merged
from dengine_action.context.request import Part, Request
from dengine_action.context.upgrades import Breakage, Upgraded, importers_of
from dengine_action.context.view import View
from dengine_action.edits.paths import check_permission
from dengine_action.gate.gate import Gate
from dengine_action.model.budget import estimate_tokens
from dengine_action.model.prompts import Prompt
from dengine_action.model.session import Session, check_model_settings
from dengine_action.node.installed import Installed, read_installed
from dengine_action.node.installs import install_root, shapes_an_install
from dengine_action.node.locked import oldest, uses_in
from dengine_action.node.managers import InstallFailure
from dengine_action.node.requirements import Bump, typed_by
from dengine_action.plumbing.globs import matcher
from dengine_action.result import CallKind, Evidence, Failure, Result
from dengine_action.run.attempt import Answer, Attempt
from dengine_action.run.briefing import Briefing
from dengine_action.run.drafting import Drafter
from dengine_action.run.fixing import open_findings
from dengine_action.run.job import Job, Observer
from dengine_action.run.stages import Stages
from dengine_action.run.upgrades.options import account_of, check_options, offer, projects_using
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

_REQUEST = (
    "The repo was upgraded: {}. Adapt its code to the new versions and keep its behaviour. "
    "Mend every use of what changed, also where no check complains. Leave package.json as it is."
)
_MOST_PACKAGES = 6
_MOST_NAMED = 20
# Of one call's tokens. The code and the reply share the rest.
_SHARES = {"errors": 0.13, "declarations": 0.15, "notes": 0.08, "quotes": 0.07}
_CHARS_OF_CODE_FOR_A_TOKEN = 1.3


class UpgradeStages(Stages):
    """`before` has the old versions."""

    def __init__(
        self,
        job: Job,
        gate: Gate,
        settings: Settings,
        observer: Observer,
        bumps: Sequence[Bump],
        before: Snapshot,
        pull: Part | None = None,
    ) -> None:
        super().__init__(job, gate, settings, observer)
        self._bumps = bumps
        self._before = before
        self._pull = pull
        self._opened: list[str] = []
        """The configs that are open to this upgrade, though the user has not allowed them."""

    def propose(self, attempt: Attempt) -> Attempt:
        attempt = self._with_configs(attempt)
        self._brief(attempt, attempt.repairs_left + 1)
        return super().propose(self._unless_past_mending(attempt))

    def repair(self, attempt: Attempt) -> Attempt:
        attempt = self._with_configs(attempt)
        self._brief(attempt, attempt.repairs_left)
        return super().repair(self._unless_past_mending(attempt))

    def result_of(self, attempt: Attempt) -> Result:
        result, base, opened = super().result_of(attempt), self._gate.base, self._opened
        account = [line for it in opened for line in account_of(it, base, attempt.draft.snapshot)]
        summary = "\n".join(filter(None, (result.change.summary, *account)))
        as_if_allowed = check_permission(opened, opened, self._gate.files) if opened else []
        notes = [it for it in result.notes if it not in as_if_allowed]
        return replace(result, change=replace(result.change, summary=summary), notes=notes)

    def _applied(self, attempt: Attempt, answer: Answer) -> Attempt | Result:
        applied = super()._applied(attempt, answer)
        if isinstance(applied, Attempt):
            for config in self._opened:
                check_options(config, self._gate.base, applied.draft.snapshot)
        return applied

    def _with_configs(self, attempt: Attempt) -> Attempt:
        """Shown and opened, once an error may be for want of a compiler option."""
        if attempt.ending or not may_need_options(open_findings(attempt)):
            return attempt
        projects, settings = projects_using(self._bumps, self._gate.layout), self._settings
        is_allowed = matcher(settings.allow, anchored=True)
        if closed := [it.path for it in projects if not is_allowed(it.path)]:
            self._opened += closed
            self._settings = settings.model_copy(update={"allow": [*settings.allow, *closed]})
            self._drafter = Drafter(self._gate, self._settings)
        paths = dict.fromkeys(path for it in projects for path in (it.path, *it.extended))
        configs = (Pick(path, "sets the compiler's options", whole=True) for path in paths)
        return replace(attempt, picks=tuple(merged([*configs, *attempt.picks])))

    def _unless_past_mending(self, attempt: Attempt) -> Attempt:
        """Neither an edit nor an option lets the compiler parse a package."""
        unparsed = [it.file for it in in_packages(open_findings(attempt)) if is_of_syntax(it)]
        was_red = attempt.red and attempt.red.evidence.was_already_red
        if attempt.ending or was_red or "dependencies" in self._settings.allow or not unparsed:
            return attempt
        message = (
            f"The repo's TypeScript cannot parse {unparsed[0]}. "
            "Name a newer typescript in the same upgrade, or ask for an older release."
        )
        return replace(attempt, ending=Result("red", message, evidence=Evidence(open_findings(attempt))))

    def _compiler_in(self, snapshot: Snapshot) -> str:
        layout = Layout(snapshot)
        roots = (install_root(it, layout) for it in layout.packages.at(snapshot.repo.folder)[:1])
        uses = oldest(use for root in roots for use in uses_in(root, layout))
        return uses["typescript"].version if "typescript" in uses else ""

    def _brief(self, attempt: Attempt, calls_left: int) -> None:
        command = _REQUEST.format(", ".join(map(str, self._bumps[:_MOST_NAMED])))
        if self._opened:
            command += f" {offer(self._opened, self._compiler_in(attempt.draft.snapshot))}"
        job = Job(Request(command, self._job.request.parts), self._job.files, is_settled=True)
        # An earlier call has more to mend than a later one.
        tokens = self._session.budget.left * 2 // (max(calls_left, 1) + 1)
        self._briefing = _UpgradeBriefing(
            job,
            self._gate.layout,
            self._settings,
            self._session,
            attempt,
            tokens,
            lambda: self._packages,
            self._pull,
        )

    @cached_property
    def _packages(self) -> list[Upgraded]:
        after = (self._job.start or self._gate.layout).snapshot
        importers = {it: importers_of(typed_by(it.name), after) for it in self._bumps}
        names = {it.name for it in self._bumps}
        # An @types package is read as part of the package that it describes.
        bumps = [it for it in self._bumps if typed_by(it.name) == it.name or typed_by(it.name) not in names]
        bumps = sorted(bumps, key=lambda it: not importers[it])[:_MOST_PACKAGES]
        old, new = (self._installed(it, {it: importers[it] for it in bumps}) for it in (self._before, after))
        return [Upgraded(it, old.get(it, Installed()), new.get(it, Installed())) for it in bumps]

    def _installed(self, snapshot: Snapshot, uses: dict[Bump, dict[str, list[str]]]) -> dict[Bump, Installed]:
        found = {}

        with suppress(InstallFailure), self._gate.held() as bench:
            packages, root = bench.layout_of(snapshot).packages, bench.worktree.root
            for bump, importers in uses.items():
                near = [
                    *(it for path in importers for it in packages.above(path)),
                    *packages.by_folder.values(),
                ]
                for folder in [it.folder for it in near if bump.name in it.dependencies][:1]:
                    bench.lay_out(snapshot, [folder])
                    specifiers = sorted({it for written in importers.values() for it in written})
                    found[bump] = read_installed(bump.name, specifiers, root / folder, root)
        return found


class _UpgradeBriefing(Briefing):
    """For one call, which may take `tokens` with its reply."""

    def __init__(
        self,
        job: Job,
        layout: Layout,
        settings: Settings,
        session: Session,
        attempt: Attempt,
        tokens: int,
        packages: Callable[[], list[Upgraded]],
        pull: Part | None,
    ) -> None:
        super().__init__(job, layout, settings, session)
        self._attempt = attempt
        self._findings = open_findings(attempt)
        self._tokens = tokens
        self._room = {name: int(tokens * share) for name, share in _SHARES.items()}
        self._packages = packages
        self._pull = pull

    def view(self, picks: list[Pick], snapshot: Snapshot, reserved_tokens: int = 0) -> View:
        attempt, room = self._attempt, self._room
        try:
            check_model_settings(self._settings)
        except Failure as failure:
            raise Failure(
                f"The upgrade breaks the checks, and mending that takes a model. {failure}"
            ) from None
        breakage = Breakage(self._packages(), self._findings, snapshot, self._layout)
        parts = (
            *breakage.notes(self._pull, _chars(room["notes"])),
            *breakage.declarations(_chars(room["declarations"])),
        )
        request = replace(self._job.request, parts=(*self._job.request.parts, *parts))
        self._job = replace(self._job, request=request)
        besides = room["errors"] + (2 * room["quotes"] if self._session.budget.calls else 0)
        free = self._tokens - besides - estimate_tokens(request.text)
        own = breakage.picks(int(free * _CHARS_OF_CODE_FOR_A_TOKEN))
        covered = {it.file for it in self._findings}
        others = [it for it in picks if it.path not in covered and not shapes_an_install(it.path)]
        picks = [*given_picks(self._job.files, snapshot), *attempt.picks, *own, *others]
        return super().view(picks, snapshot, self._session.budget.left - self._tokens + besides)

    def prompt(
        self, kind: CallKind, view: View, *, repairs_left: int, errors: str = "", **setback: object
    ) -> Prompt:
        room = self._room
        listed = listing(self._findings, _chars(room["errors"]))
        errors = _cut(listed or errors, room["errors"], from_the_end=not listed)
        if not self._session.budget.calls:
            return super().prompt("propose", view, repairs_left=repairs_left, errors=errors)
        quotes = {
            it: _cut(str(setback[it]), room["quotes"]) for it in ("diff", "refused_reply") if it in setback
        }
        return super().prompt(kind, view, repairs_left=repairs_left, errors=errors, **setback | quotes)


def _chars(tokens: int) -> int:
    """Of declarations and errors, which are denser than most code."""
    return tokens * 2


def _cut(text: str, tokens: int, *, from_the_end: bool = False) -> str:
    length = len(text) * tokens // max(estimate_tokens(text), tokens, 1)
    return text[len(text) - length :] if from_the_end else text[:length]
