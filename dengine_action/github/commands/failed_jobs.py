"""Which of a commit's CI jobs failed, as far as the job's token may see."""

import os

from dengine_action.github.forge import Forge, ForgeFailure

_FAILED = ("failure", "error", "timed_out", "startup_failure")
_MOST_NAMED = 10


def about_failed_jobs(forge: Forge, commit: str, workflow: str) -> str:
    """`workflow` is the failed one that started this job, if any. Empty if no failure is known."""
    names: list[str] = []
    is_blind = False
    for path, listed, name, verdicts in (
        ("check-runs", "check_runs", "name", ["conclusion"]),
        # Gitea calls the state `status`.
        ("status", "statuses", "context", ["state", "status"]),
    ):
        try:
            items = forge.get(f"/commits/{commit}/{path}?per_page=100&limit=100")[listed] or []
            names += [it[name] for it in items if any(it.get(verdict) in _FAILED for verdict in verdicts)]
        except ForgeFailure as failure:
            is_blind |= failure.status == 403
    # An earlier command in a review ran on this commit too.
    names = [name for name in dict.fromkeys(names) if name != os.environ.get("GITHUB_JOB")]
    if failed := ", ".join(f"`{name}`" for name in names[:_MOST_NAMED] or filter(None, [workflow])):
        return f"CI failed in {failed} for another reason. Paste its error after `/dengine`."
    return "To name a CI job that failed, the job needs `checks: read` and `statuses: read`." * is_blind
