"""The stages of a run. None raises, and each passes on an attempt that has ended."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

from dengine_action.context.picks import mentioned_picks
from dengine_action.context.view import View
from dengine_action.edits.answers import parse_audit
from dengine_action.edits.matching import FUZZY
from dengine_action.gate.gate import Gate
from dengine_action.gate.inspector import Errand
from dengine_action.gate.policy import Verdict
from dengine_action.model.budget import OverBudget, estimate_tokens
from dengine_action.model.prompts import Prompt, build_prompt
from dengine_action.model.session import Session, check_model_settings
from dengine_action.plumbing.tracing import timed
from dengine_action.result import Failure, Refusal, Result
from dengine_action.run import fixing
from dengine_action.run.answering import answered, mending_in, snagged
from dengine_action.run.asking import listed, picks_at
from dengine_action.run.attempt import Answer, Attempt, Snag
from dengine_action.run.briefing import Briefing, picks_changed
from dengine_action.run.conclusion import accounted, committed, gave_up
from dengine_action.run.draft import Draft
from dengine_action.run.drafting import Drafter, Mending
from dengine_action.run.guide import Brief, Guide
from dengine_action.run.job import Job, Observer
from dengine_action.run.stopping import guarded
from dengine_action.run.suspects import picks_behind
from dengine_action.settings import Settings
from dengine_action.source.kinds import LOCK_FILES

_QUOTED_CHARS = 6_000

_Stage = Callable[["Stages", Attempt], Attempt]


def _stage(work: Callable[["Stages", Attempt], Attempt | Result]) -> _Stage:
    """A stage ends the attempt by giving a result, or by failing."""

    @wraps(work)
    def stage(self: "Stages", attempt: Attempt) -> Attempt:
        if attempt.ending:
            return attempt
        with timed(f"The stage `{work.__name__}`"):
            given = guarded(lambda: work(self, attempt))
        return replace(attempt, ending=given) if isinstance(given, Result) else given

    return stage


class Stages:
    def __init__(
        self, job: Job, gate: Gate, settings: Settings, observer: Observer, guide: Guide | None = None
    ) -> None:
        self._job = job
        self._gate = gate
        self._settings = settings
        self._observer = observer
        self._session = Session(settings)
        self._briefing = Briefing(job, gate.layout, settings, self._session)
        self._guide = guide or Guide()

    @property
    def _drafter(self) -> Drafter:
        return Drafter(self._gate, self._guide.allowing(self._settings))

    def begin(self) -> Attempt:
        return Attempt(
            self._job.start or Draft(self._gate.base),
            self._settings.max_repairs,
            errand=self._job.errand or Errand(),
        )

    @_stage
    def select(self, attempt: Attempt) -> Attempt | Result:
        job, gate = self._job, self._gate
        if job.is_settled:
            return attempt
        if recipe := self._briefing.recipe():
            return replace(attempt, proposal=recipe, repairs_left=0)
        self._session.warm_up()
        if job.is_fix:
            return self._errand(attempt)
        check_model_settings(self._settings)
        self._observer.step("Selecting files")
        gate.raise_known_trouble(wait=job.unattended)
        picks = self._briefing.select()
        gate.warm_up([pick.path for pick in picks])
        return replace(attempt, picks=tuple(picks))

    def _errand(self, attempt: Attempt) -> Attempt | Result:
        job, gate = self._job, self._gate
        self._observer.step("Running the checks to find the errors")
        if not (errand := job.errand or gate.errand(job.nearby)).findings:
            return Result("no_change", "The checks find nothing to fix.")
        attempt = attempt if job.errand else fixing.begun(attempt, errand, self._drafter)
        if attempt.verdict and not attempt.red:
            return attempt
        check_model_settings(self._settings)
        given = self._briefing.select() if job.files else []
        behind = picks_behind(fixing.open_findings(attempt), job.nearby, gate.layout)
        return replace(attempt, picks=(*given, *behind))

    @_stage
    def propose(self, attempt: Attempt) -> Attempt | Result:
        if self._job.is_settled or (attempt.verdict and not attempt.red):
            return attempt
        if attempt.proposal:
            self._observer.step("Asking the compiler for the edit")
            return attempt
        if (attempt := self._guide.before_a_call(attempt)).ending:
            return attempt
        brief = self._brief(attempt, attempt.repairs_left + 1)
        findings, current = fixing.open_findings(attempt), attempt.draft.snapshot
        picks = [*picks_at(findings, current), *attempt.picks]
        view = brief.view(picks, current, estimate_tokens(errors := listed(findings)))
        if not self._observer.approve({pick.path: pick.why for pick in view.picks}):
            return Result("no_change", "Stopped before the proposal. Name other files with --file.")
        self._observer.step("Asking for the edits")
        self._gate.raise_known_trouble(wait=self._job.unattended)
        prompt = brief.prompt("propose", view, repairs_left=attempt.repairs_left, errors=errors)
        return self._asked(replace(attempt, open_findings=len(findings)), prompt, view)

    @_stage
    def apply(self, attempt: Attempt) -> Attempt | Result:
        proposal, attempt = attempt.proposal, replace(attempt, proposal=None)
        if proposal is None:
            return attempt
        if not isinstance(proposal, Answer):
            return replace(attempt, draft=self._drafter.with_recipe(attempt.draft, proposal))
        try:
            applied = answered(attempt, proposal, self._job, self._drafter)
            if isinstance(applied, Attempt):
                self._guide.check(applied.draft)
            return applied
        except Refusal as refusal:
            return snagged(attempt, proposal, refusal)

    @_stage
    def mend(self, attempt: Attempt) -> Attempt | Result:
        job, draft = self._job, attempt.draft
        if attempt.snag or attempt.is_judged:
            return attempt
        if job.wants_a_changeset and attempt.shown:
            draft = self._drafter.with_changeset(draft, job.request.command)
        return replace(attempt, draft=self._drafter.mended(draft))

    @_stage
    def gate(self, attempt: Attempt) -> Attempt | Result:
        if attempt.snag or attempt.is_judged:
            return attempt
        if not self._gate.base.differing(attempt.draft.snapshot):
            if attempt.red or self._job.is_fix:
                return Result(
                    "red", "No change was found that passes: the last edits left the code as it was."
                )
            return Result("no_change", "The code is already as asked.")
        self._observer.step("Running the gate")
        verdict, draft = self._drafter.judged(
            attempt.draft,
            attempt.errand,
            may_update_snapshots=self._job.may_change_behaviour,
            is_a_part=attempt.is_a_part,
        )
        return replace(attempt, verdict=verdict, draft=draft, judged=draft.snapshot)

    @_stage
    def repair(self, attempt: Attempt) -> Attempt | Result:
        if (attempt := self._guide.before_a_call(attempt)).ending:
            return attempt
        red, snag = attempt.red or Verdict(), attempt.snag or Snag()
        is_a_batch = self._job.is_fix and fixing.has_another_batch(attempt)
        is_hopeless = red.evidence.was_already_red and not self._job.is_about_errors
        if is_hopeless or not (attempt.repairs_left or is_a_batch):
            return self._ended(attempt)
        self._observer.step("Asking for a repair")
        brief = self._brief(attempt, attempt.repairs_left)
        base, current, findings = self._gate.base, attempt.draft.snapshot, fixing.open_findings(attempt)
        diff = "" if is_a_batch else base.diff(current, context=0, leaving_out=LOCK_FILES)
        setback = {
            "errors": listed(findings) or f"{red.problem}\n{red.log[-_QUOTED_CHARS:]}".strip(),
            "diff": diff[:_QUOTED_CHARS],
            "outdated": " ".join((mending_in(attempt, self._job) or Mending()).outdated_tests),
            "refusal": snag.refusal,
            "refused_reply": snag.reply[:_QUOTED_CHARS],
        }
        at_fault = [*picks_at(findings, current), *mentioned_picks(red.log, current)[:5]]
        changed = [it for it in picks_changed(base, current) if diff and not it.path.endswith(LOCK_FILES)]
        picks = [*at_fault, *attempt.picks, *changed]
        view = brief.view(picks, current, estimate_tokens("".join(setback.values())))
        left = attempt.repairs_left - (not is_a_batch)
        prompt = brief.prompt("repair", view, repairs_left=left, needs=snag.needs, **setback)
        try:
            return self._asked(replace(attempt, repairs_left=left, open_findings=len(findings)), prompt, view)
        except OverBudget as failure:
            return self._ended(attempt, str(failure))

    def _ended(self, attempt: Attempt, why: str = "") -> Attempt | Result:
        return fixing.with_what_is_mended(attempt, self._job, self._drafter) or gave_up(attempt, why)

    @_stage
    def audit(self, attempt: Attempt) -> Attempt | Result:
        draft = attempt.draft
        is_wanted = self._settings.mode == "verify" or any(match.how == FUZZY for match in draft.matches)
        if not is_wanted or not (self._session.budget.calls or self._job.is_resumed):
            return attempt
        self._observer.step("Auditing the change")
        diff = self._gate.base.diff(draft.snapshot, context=6, leaving_out=LOCK_FILES)
        try:
            reply = self._session.ask(build_prompt("audit", request=self._job.request.text, diff=diff))
        except Failure as failure:
            # A task takes its edits up again on its next turn.
            if self._job.unattended:
                raise
            passed = self.commit(attempt).ending
            assert passed
            note = f"The audit could not run, so read the change before you apply it. {failure}"
            return replace(passed, outcome="held").noting(note) if passed.change.commit else passed
        audit = parse_audit(reply.text if reply.is_whole else "the reply was cut off")
        if not audit.passed:
            return Result("rejected", f"The change compiles, but it failed the audit. {audit.remarks}")
        notes = (*draft.notes, f"The audit passed. {audit.remarks}".strip())
        return replace(attempt, draft=replace(draft, notes=notes))

    @_stage
    def commit(self, attempt: Attempt) -> Attempt | Result:
        assert attempt.verdict
        return committed(self._job, self._gate.base, attempt.draft, attempt.verdict, self._settings)

    def result_of(self, attempt: Attempt) -> Result:
        result = accounted(attempt, self._gate.base, self._session.budget.receipt)
        return self._guide.told(result, attempt.draft)

    def _brief(self, attempt: Attempt, calls_left: int) -> Brief:
        return self._guide.brief(attempt, calls_left, self._session) or self._briefing

    def _asked(self, attempt: Attempt, prompt: Prompt, view: View) -> Attempt:
        attempt = replace(attempt, shown=attempt.shown | {excerpt.path for excerpt in view.excerpts})
        notes = tuple(dict.fromkeys((*attempt.draft.notes, *view.notes)))
        attempt = replace(attempt, draft=replace(attempt.draft, notes=notes))
        completion = self._session.ask(prompt)
        if completion.is_whole:
            return replace(attempt, proposal=Answer(completion.text, view))
        cut_off = (
            f"The reply was cut off ({completion.finish_reason}), so none of it was applied. "
            "Raise max_output_tokens and max_tokens, or ask for less."
        )
        return replace(attempt, snag=Snag(cut_off), repairs_left=0)
