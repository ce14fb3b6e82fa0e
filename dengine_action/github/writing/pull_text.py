"""A PR's body: the account first, then the checks. It is kept current as commits follow."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace

from dengine_action.github.background import meanwhile
from dengine_action.github.site import Site
from dengine_action.github.writing import markup, messages
from dengine_action.github.writing.pull_template import filled, template_of
from dengine_action.github.writing.regions import has_region, region, rewritten
from dengine_action.result import Receipt, Result
from dengine_action.workspace.snapshot import Snapshot

_HOOK_FILES = (".husky/", ".githooks/", "lefthook.", ".lefthook", ".pre-commit-config.", ".simple-git-hooks")
_HOOK_FIELDS = (b'"simple-git-hooks"', b'"husky"', b'"gitHooks"', b'"pre-commit"')
_NO_HOOKS = "The repo's git hooks: they did not run"


@dataclass(frozen=True)
class Origin:
    """Why a PR exists."""

    issue: int | None = None
    pull: int | None = None
    task: str | None = None


class PullText:
    def __init__(self, site: Site, request: str, origin: Origin = Origin()) -> None:
        self._forge = site.forge
        self._main = site.snapshot(site.default_branch)
        self._request = request
        self._origin = origin
        self._template: Future[str] | None = None

    def find_the_template(self) -> Future[str]:
        """It may take a request, so it can be started early."""
        self._template = self._template or meanwhile(lambda: template_of(self._main, self._forge))
        return self._template

    def new(self, result: Result) -> str:
        account = f"{region('account', self._account(result))}\n{region('later', '')}"
        checks = region("checks", self._checks(result))
        body = filled(self.find_the_template().result(), account, checks)
        return body if len(body) <= messages.MAX_BODY_CHARS else filled("", account, checks)

    def renewed(self, body: str, result: Result) -> str:
        """For a PR whose change was replaced."""
        if not has_region(body, "account"):
            return self.new(result)
        body = rewritten(rewritten(body, "account", self._account(result)), "later", "")
        return rewritten(body, "checks", self._checks(result))

    def followed_up(self, body: str, first: Result, later: Sequence[Result]) -> str:
        """For a PR that got more commits. The checks are the last one's."""
        story = f"**Since then**\n\n{messages.bullets([_entry(result) for result in later])}"
        if not has_region(body, "later"):
            body = f"{body}\n\n{region('later', '')}"
        whole = _together(first, later)
        return rewritten(rewritten(body, "later", story), "checks", self._checks(whole))

    def _account(self, result: Result) -> str:
        return messages.about("pull_account", result, request=self._request, origin=self._origin)

    def _checks(self, result: Result) -> str:
        if _has_hooks(self._main):
            result = replace(
                result, evidence=replace(result.evidence, gaps=[*result.evidence.gaps, _NO_HOOKS])
            )
        return messages.about("pull_checks", result, folded_request=result.change.summary and self._request)


def _has_hooks(snapshot: Snapshot) -> bool:
    manifest = snapshot.read("package.json") or b""
    return any(field in manifest for field in _HOOK_FIELDS) or any(
        it.startswith(_HOOK_FILES) for it in snapshot
    )


def _entry(result: Result) -> str:
    change, evidence = result.change, result.evidence
    remarks = [markup.prose(line) for line in change.summary.splitlines()]
    if evidence.proven:
        tests = ", ".join(markup.code(name[:200]) for name in evidence.proven[:10])
        remarks.append(f"Failed before this commit, and passed after: {tests}")
    elif evidence.unproven:
        remarks.append(f"Nothing proves it: {markup.prose(evidence.unproven)}")
    return "\n  - ".join([f"{change.commit} {markup.prose(change.title)}", *remarks])


def _together(first: Result, later: Sequence[Result]) -> Result:
    results, last = [first, *later], later[-1]
    change = replace(
        first.change,
        files=sorted({path for it in results for path in it.change.files}),
        matches=[match for it in results for match in it.change.matches],
    )
    unchecked = sorted({path for it in results for path in it.evidence.unchecked})
    seconds = sum(it.receipt.seconds for it in results)
    return replace(
        last,
        change=change,
        evidence=replace(last.evidence, unchecked=unchecked),
        notes=[*dict.fromkeys(note for it in results for note in it.notes)],
        receipt=replace(Receipt.total([it.receipt for it in results]), seconds=seconds),
    )
