"""One request on its way through the stages: select, propose, apply, gate, repair, audit."""

from dataclasses import dataclass, replace

from dengine_action.context.picks import Pick, mentioned_picks
from dengine_action.context.view import View
from dengine_action.edits.answers import parse_audit
from dengine_action.edits.matching import FUZZY
from dengine_action.edits.reply import parse_reply, without_thoughts
from dengine_action.gate.gate import Verdict
from dengine_action.gate.workshop import Workshop
from dengine_action.model.budget import OverBudget, estimate_tokens
from dengine_action.model.prompts import Prompt, build_prompt
from dengine_action.model.session import Session, check_model_settings
from dengine_action.result import Ended, Refusal
from dengine_action.run.briefing import Briefing, listed, picks_at, picks_changed, picks_needed
from dengine_action.run.draft import Draft
from dengine_action.run.drafting import Drafter
from dengine_action.run.job import Job, Observer
from dengine_action.settings import Settings
from dengine_action.source.tsconfig import TsConfig
from dengine_action.typescript.projects import affected_projects, all_projects

_QUOTED_CHARS = 6_000


@dataclass(frozen=True)
class Snag:
    """Why a reply was not applied."""

    refusal: str = ""
    reply: str = ""
    needs: tuple[str, ...] = ()


class Attempt:
    def __init__(self, job: Job, workshop: Workshop, settings: Settings, observer: Observer) -> None:
        self.session = Session(settings)
        self.draft = Draft(workshop.base)
        self.snag: Snag | None = None
        self.red: Verdict | None = None
        self.shown: set[str] = set()
        self._job = job
        self._workshop = workshop
        self._settings = settings
        self._observer = observer
        self._briefing = Briefing(job, workshop.layout, settings, self.session)
        self._drafter = Drafter(workshop, settings)
        self._picks: list[Pick] = []
        self._projects_to_fix: list[TsConfig] = []
        self._repairs_left = settings.max_repairs

    @property
    def has_edits(self) -> bool:
        return self.snag is None and bool(self._workshop.base.differing(self.draft.snapshot))

    def propose(self) -> None:
        job, workshop = self._job, self._workshop
        if recipe := self._briefing.recipe():
            self._observer.step("Asking the compiler for the edit")
            self._repairs_left = 0
            workshop.warm_up(recipe.paths)
            self.draft = self._drafter.with_recipe(self.draft, recipe)
            return
        self.session.warm_up()
        errors = self._find_errors() if job.is_fix else ""
        check_model_settings(self._settings)
        if not job.is_fix:
            self._observer.step("Selecting files")
            workshop.raise_known_trouble(wait=job.unattended)
            self._picks = self._briefing.select()
        workshop.warm_up([pick.path for pick in self._picks])
        view = self._briefing.view(self._picks, workshop.base)
        if not self._observer.approve({pick.path: pick.why for pick in view.picks}):
            raise Ended("no_change", "Stopped before the proposal. Name other files with --file.")
        self._observer.step("Asking for the edits")
        workshop.raise_known_trouble(wait=job.unattended)
        self._ask(
            self._briefing.prompt("propose", view, repairs_left=self._repairs_left, errors=errors), view
        )

    def settle(self) -> Verdict:
        """Gates and repairs until the draft is green, or raises Ended."""
        while True:
            if self.snag is None:
                verdict = self._gate()
                if not verdict.problem:
                    self.red = None
                    return verdict
                self.red = verdict
            is_hopeless = self.red is not None and self.red.was_already_red and not self._job.is_about_errors
            if not self._repairs_left or is_hopeless:
                raise self._gave_up()
            try:
                self._repair()
            except OverBudget as failure:
                raise self._gave_up(str(failure)) from None

    def audit(self) -> None:
        if self._settings.mode != "verify" and all(match.how != FUZZY for match in self.draft.matches):
            return
        if (
            all(match.how.startswith("compiler") for match in self.draft.matches)
            and not self.session.budget.calls
        ):
            return
        self._observer.step("Auditing the change")
        diff = self._workshop.base.diff(self.draft.snapshot, context=6)
        reply = self.session.ask(build_prompt("audit", request=self._job.briefing, diff=diff))
        audit = parse_audit(reply.text if reply.is_whole else "the reply was cut off")
        if not audit.passed:
            raise Ended("rejected", f"The change compiles, but it failed the audit. {audit.remarks}")
        self.draft = replace(
            self.draft, notes=(*self.draft.notes, f"The audit passed. {audit.remarks}".strip())
        )

    def _find_errors(self) -> str:
        self._observer.step("Compiling to find the errors")
        layout, nearby = self._workshop.layout, self._job.nearby
        self._projects_to_fix = affected_projects(layout, nearby) if nearby else all_projects(layout)
        errors = self._workshop.errors_to_fix(self._projects_to_fix)
        if not errors:
            raise Ended("no_change", "There are no compile errors to fix.")
        given = self._briefing.select() if self._job.files else []
        self._picks = [*given, *picks_at(errors, layout.snapshot)]
        return listed(errors)

    def _ask(self, prompt: Prompt, view: View) -> None:
        self.shown.update(excerpt.path for excerpt in view.excerpts)
        completion = self.session.ask(prompt)
        if not completion.is_whole:
            self._repairs_left = 0
            self.snag = Snag(
                f"The reply was cut off ({completion.finish_reason}), so none of it was applied. "
                "Raise max_output_tokens and max_tokens, or ask for less."
            )
            return
        try:
            reply = parse_reply(completion.text, self.draft.snapshot)
            if reply.unclear:
                raise Ended("unclear", reply.unclear)
            if reply.no_change and self.red is None and not self._job.is_fix:
                raise Ended("no_change", reply.no_change)
            if reply.no_change:
                raise Ended(
                    "red", f"The errors remain, and the model sees nothing to change: {reply.no_change}"
                )
            if reply.needs:
                self._picks = [*picks_needed(reply.needs, self.draft.snapshot), *self._picks]
                self.snag = Snag(needs=tuple(reply.needs))
                return
            mending = self.red is not None or self._job.is_fix
            self.draft = self._drafter.with_reply(self.draft, reply, view.seen, mending=mending)
            self.snag = None
        except Refusal as refusal:
            if refusal.unseen_path:
                self._picks.append(Pick(refusal.unseen_path, "edited unseen"))
            self.snag = Snag(str(refusal), without_thoughts(completion.text))

    def _gate(self) -> Verdict:
        self._observer.step("Running the gate")
        verdict = self._judge()
        if mended := self._drafter.with_missing_imports(self.draft, verdict.diagnostics):
            self.draft = mended
            return self._judge()
        return verdict

    def _judge(self) -> Verdict:
        self.draft = replace(self.draft, snapshot=self._workshop.format(self.draft.snapshot))
        if not self._workshop.base.differing(self.draft.snapshot):
            if self.red or self._job.is_fix:
                raise Ended(
                    "red", "No change was found that compiles: the last edits left the code as it was."
                )
            raise Ended("no_change", "The code is already as asked.")
        return self._workshop.judge(self.draft.snapshot, self._projects_to_fix)

    def _repair(self) -> None:
        self._repairs_left -= 1
        self._observer.step("Asking for a repair")
        base, current = self._workshop.base, self.draft.snapshot
        red, snag = self.red or Verdict(), self.snag or Snag()
        evidence = {
            "errors": listed(red.diagnostics) or f"{red.problem}\n{red.log[-_QUOTED_CHARS:]}".strip(),
            "diff": base.diff(current, context=0)[:_QUOTED_CHARS],
            "refusal": snag.refusal,
            "refused_reply": snag.reply[:_QUOTED_CHARS],
        }
        at_fault = [*picks_at(red.diagnostics, current), *mentioned_picks(red.log, current)[:5]]
        picks = [*at_fault, *self._picks, *picks_changed(base, current)]
        view = self._briefing.view(picks, current, estimate_tokens("".join(evidence.values())))
        self._ask(
            self._briefing.prompt(
                "repair", view, repairs_left=self._repairs_left, needs=snag.needs, **evidence
            ),
            view,
        )

    def _gave_up(self, why: str = "") -> Ended:
        snag = self.snag or Snag()
        needed = f"The model needs to see {', '.join(snag.needs)}. Add it with --file, or raise max_repairs."
        reason = needed if snag.needs else snag.refusal
        if self.red is None:
            return Ended("rejected", f"{reason}\n{why}".strip())
        repair = f"The repair was not applied. {reason}" if reason else ""
        return Ended("red", "\n".join(filter(None, (self.red.problem, repair, why))))
