"""What an upgrade adds to the usual stages: its own brief, and a tsconfig that opens when it must."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from dengine_action.context.breakage import in_packages, is_of_syntax, may_need_options
from dengine_action.context.picks import Pick, merged
from dengine_action.context.request import Part, Request
from dengine_action.context.upgrades import Breakage, Upgraded
from dengine_action.edits.paths import check_permission
from dengine_action.gate.gate import Gate
from dengine_action.model.session import Session, check_model_settings
from dengine_action.node.installs import install_root
from dengine_action.node.locked import oldest, uses_in
from dengine_action.node.requirements import Bump
from dengine_action.plumbing.globs import matcher
from dengine_action.result import Evidence, Failure, Result
from dengine_action.run.attempt import Attempt
from dengine_action.run.draft import Draft
from dengine_action.run.fixing import open_findings
from dengine_action.run.guide import Brief, Guide
from dengine_action.run.job import Job
from dengine_action.run.upgrades.brief import UpgradeBrief
from dengine_action.run.upgrades.options import account_of, check_options, offer, projects_using
from dengine_action.run.upgrades.reading import both_versions
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

_REQUEST = (
    "The repo was upgraded: {}. Adapt its code to the new versions and keep its behaviour. "
    "Mend every use of what changed, also where no check complains. Leave package.json as it is."
)
_MOST_NAMED = 20


class UpgradeGuide(Guide):
    """`before` has the old versions. `pull` is the body of the PR that made the upgrade."""

    def __init__(
        self,
        job: Job,
        gate: Gate,
        settings: Settings,
        bumps: Sequence[Bump],
        before: Snapshot,
        pull: Part | None = None,
    ) -> None:
        self._job = job
        self._gate = gate
        self._settings = settings
        self._bumps = bumps
        self._before = before
        self._pull = pull
        self._opened: list[str] = []
        """The configs that are open to this upgrade, though the user has not allowed them."""

    def before_a_call(self, attempt: Attempt) -> Attempt:
        return self._unless_past_mending(self._with_configs(attempt))

    def brief(self, attempt: Attempt, calls_left: int, session: Session) -> Brief:
        try:
            check_model_settings(self._settings)
        except Failure as failure:
            raise Failure(
                f"The upgrade breaks the checks, and mending that takes a model. {failure}"
            ) from None
        snapshot, layout = attempt.draft.snapshot, self._gate.layout
        command = _REQUEST.format(", ".join(map(str, self._bumps[:_MOST_NAMED])))
        if self._opened:
            command += f" {offer(self._opened, _compiler_in(snapshot))}"
        job = Job(Request(command, self._job.request.parts), self._job.files, is_settled=True)
        breakage = Breakage(self._packages, open_findings(attempt), snapshot, layout)
        settings = self.allowing(self._settings)
        return UpgradeBrief(job, layout, settings, session, attempt, calls_left, breakage, self._pull)

    def allowing(self, settings: Settings) -> Settings:
        return settings.model_copy(update={"allow": [*settings.allow, *self._opened]})

    def check(self, draft: Draft) -> None:
        for config in self._opened:
            check_options(config, self._gate.base, draft.snapshot)

    def told(self, result: Result, draft: Draft) -> Result:
        opened = self._opened
        account = [line for it in opened for line in account_of(it, self._gate.base, draft.snapshot)]
        summary = "\n".join(filter(None, (result.change.summary, *account)))
        as_if_allowed = check_permission(opened, opened, self._gate.files) if opened else []
        notes = [it for it in result.notes if it not in as_if_allowed]
        return replace(result, change=replace(result.change, summary=summary), notes=notes)

    def _with_configs(self, attempt: Attempt) -> Attempt:
        """Shown and opened, once an error may be for want of a compiler option."""
        if not may_need_options(open_findings(attempt)):
            return attempt
        projects = projects_using(self._bumps, self._gate.layout)
        is_allowed = matcher(self.allowing(self._settings).allow, anchored=True)
        self._opened += [it.path for it in projects if not is_allowed(it.path)]
        paths = dict.fromkeys(path for it in projects for path in (it.path, *it.extended))
        configs = (Pick(path, "sets the compiler's options", whole=True) for path in paths)
        return replace(attempt, picks=tuple(merged([*configs, *attempt.picks])))

    def _unless_past_mending(self, attempt: Attempt) -> Attempt:
        """Neither an edit nor an option lets the compiler parse a package."""
        unparsed = [it.file for it in in_packages(open_findings(attempt)) if is_of_syntax(it)]
        was_red = attempt.red and attempt.red.evidence.was_already_red
        if was_red or "dependencies" in self._settings.allow or not unparsed:
            return attempt
        message = (
            f"The repo's TypeScript cannot parse {unparsed[0]}. "
            "Name a newer typescript in the same upgrade, or ask for an older release."
        )
        return replace(attempt, ending=Result("red", message, evidence=Evidence(open_findings(attempt))))

    @cached_property
    def _packages(self) -> list[Upgraded]:
        return both_versions(
            self._bumps, self._before, (self._job.start or self._gate.layout).snapshot, self._gate
        )


def _compiler_in(snapshot: Snapshot) -> str:
    layout = Layout(snapshot)
    roots = (install_root(it, layout) for it in layout.packages.at(snapshot.repo.folder)[:1])
    uses = oldest(use for root in roots for use in uses_in(root, layout))
    return uses["typescript"].version if "typescript" in uses else ""
