"""A failing task keeps one issue, which closes when the task passes."""

from dengine_action.github.forge import Forge, ForgeFailure, Json
from dengine_action.github.markers import marker
from dengine_action.github.writing import messages
from dengine_action.plumbing.safety import inert
from dengine_action.result import Result
from dengine_action.run.records import TaskRecord

_GONE = (404, 410)


def track(
    forge: Forge, key: str, title: str, record: TaskRecord, result: Result
) -> tuple[int | None, list[str]]:
    """The issue's number while the task fails, and a note if the forge would not keep it."""
    ours = marker(key)

    def find() -> Json | None:
        return forge.ours_with(ours, "/issues", state="open")

    try:
        if not (result.exit_code or record.failures):
            if record.issue:
                forge.put("PATCH", f"/issues/{record.issue}", {"state": "closed"})
            return None, []
        text = {
            "title": inert(f"D-Engine: a task fails: {' '.join(title.split())[:80]}"),
            "body": f"{ours}\n{messages.tracking_issue(result, record.request, record.failures)}",
        }
        if number := record.issue or (find() or {}).get("number"):
            forge.put("PATCH", f"/issues/{number}", {**text, "state": "open"})
            return number, []
        return forge.create("/issues", text, find)["number"], []
    except ForgeFailure as failure:
        return None if failure.status in _GONE else record.issue, [
            f"The tracking issue was not updated. {failure}"
        ]
