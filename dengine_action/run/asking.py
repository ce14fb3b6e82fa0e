"""What a proposal or a repair asks: the request, the findings, and the directives on offer."""

from collections.abc import Sequence

from dengine_action.context.picks import Pick, merged
from dengine_action.context.view import View
from dengine_action.model.prompts import Prompt, build_prompt, usable_directives
from dengine_action.result import CallKind, Finding
from dengine_action.run.job import Job
from dengine_action.settings import Settings
from dengine_action.workspace.snapshot import Snapshot

_MOST_ERRORS = 25
_ERROR_CHARS = 600


def edit_prompt(
    kind: CallKind, job: Job, view: View, settings: Settings, repairs_left: int, **values: object
) -> Prompt:
    request = job.request
    return build_prompt(
        kind,
        view=view,
        request=f"Fix the compile errors.\n{request.background}".strip() if job.is_fix else request.text,
        directives=usable_directives(request.command, can_ask_for_more=repairs_left > 0),
        **values,
    )


def picks_at(errors: Sequence[Finding], snapshot: Snapshot) -> list[Pick]:
    places = (
        (error.file, error.line or 1)
        for error in errors[:_MOST_ERRORS]
        if error.file and error.file in snapshot
    )
    return merged(Pick(path, "has an error", lines=[range(line - 1, line)]) for path, line in places)


def listed(errors: Sequence[Finding]) -> str:
    more = [f"and {len(errors) - _MOST_ERRORS} more"] if len(errors) > _MOST_ERRORS else []
    return "\n".join([*(str(error)[:_ERROR_CHARS] for error in errors[:_MOST_ERRORS]), *more])
