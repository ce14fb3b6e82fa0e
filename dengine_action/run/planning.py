"""What a run would select and send, and the most it could cost. Nothing is installed or compiled."""

from dengine_action.model.budget import cost_of, estimate_prompt
from dengine_action.model.session import Session
from dengine_action.result import Call, Change, Failure, Forecast, Result
from dengine_action.run.briefing import Briefing
from dengine_action.run.job import Job
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot


def plan(job: Job, base: Snapshot, settings: Settings) -> Result:
    if job.is_fix:
        raise Failure(
            "A fix selects its files by running the checks, so it has no plan. Its ceiling is max_tokens."
        )
    session = Session(settings)
    briefing = Briefing(job, Layout(base), settings, session)
    if recipe := briefing.recipe():
        reasons = dict.fromkeys(recipe.paths, "edited by the compiler")
        message = "The compiler makes this edit. It needs no model call and no tokens."
        forecast = Forecast(reasons, [*job.files], max_tokens=0)
        return Result("planned", message, change=Change(files=[*reasons]), forecast=forecast)
    has_key = bool(settings.llm_api_key.get_secret_value())
    picks = briefing.select(may_ask=has_key)
    view = briefing.view(picks, base)
    prompt = briefing.prompt("propose", view, repairs_left=settings.max_repairs).text
    message = f"The proposal sends at most {estimate_prompt(prompt):,} tokens. {_ceiling(settings)}"
    reasons = {pick.path: pick.why for pick in view.picks}
    spellings = [spelling for pick in picks for spelling in pick.spellings]
    return Result(
        "planned",
        message,
        notes=[
            *view.notes,
            *([] if has_key or job.files else ["There is no API key, so the selector was not asked."]),
        ],
        change=Change(files=[*view.seen]),
        receipt=session.budget.receipt,
        forecast=Forecast(reasons, spellings, prompt, settings.max_tokens),
    )


def _ceiling(settings: Settings) -> str:
    extremes = ((settings.max_tokens, 0, 0), (0, 0, settings.max_tokens))
    dollars = max(cost_of([Call("propose", *usage, 0)], settings) or 0 for usage in extremes)
    return f"The whole run cannot pass {settings.max_tokens:,} tokens" + (
        f", or ${dollars:.4f}." if dollars else "."
    )
