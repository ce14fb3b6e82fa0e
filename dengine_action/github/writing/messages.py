"""The text of comments, PRs, tracking issues and job summaries."""

import re
from typing import Any
from urllib.parse import quote

from dengine_action.github import runner
from dengine_action.github.writing import markup
from dengine_action.plumbing.templating import render
from dengine_action.result import Finding, Result, tallied

MAX_BODY_CHARS = 60_000
_MAX_LIST_CHARS = 9_000
_MATCH_NAMES = {"exact": "exact match", "fuzzy": "**fuzzy** match"}
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


def working() -> str:
    return _render("working")


def command_list(mistake: str) -> str:
    return _render("help", mistake=mistake)


def outcome(result: Result, *, in_thread: bool, this_pull: int | None = None) -> str:
    return _of_result("outcome", result, in_thread=in_thread, this_pull=this_pull)


def tracking_issue(result: Result, request: str, failures: dict[str, str]) -> str:
    failing = bullets([f"{markup.code(path)}: {markup.prose(why)}" for path, why in failures.items()])
    return _of_result("tracking", result, request=request, failing=failing, in_thread=False, this_pull=None)


def _of_result(name: str, result: Result, **values: Any) -> str:
    # The patch gets the room that the rest leaves.
    room = MAX_BODY_CHARS - len(about(name, result, patch="", **values)) - 500
    return about(name, result, patch=markup.patch(result.change.diff, room), **values)[: MAX_BODY_CHARS - 200]


def about(template: str, result: Result, **values: Any) -> str:
    evidence = result.evidence
    return _render(
        template,
        result=result,
        errors=bullets([_error(error, result) for error in evidence.findings]),
        tally=tallied(evidence.findings),
        files=bullets([f"{markup.code(path)}: {_how(path, result)}" for path in result.change.files]),
        summary=bullets([markup.prose(line) for line in result.change.summary.splitlines()]),
        proven=bullets([markup.code(name[:200]) for name in evidence.proven], _MAX_LIST_CHARS // 4),
        has_a_guess=any(match.how == "fuzzy" for match in result.change.matches),
        checks=bullets(
            [markup.prose(check) for check in evidence.checks if check not in evidence.side_checks]
        ),
        side_checks=bullets([markup.prose(check) for check in evidence.side_checks]),
        unchecked=bullets(
            [f"{markup.code(path)}: no compiler checks this file" for path in evidence.unchecked]
            + [f"{markup.code(path)}: left out by `skip_projects`" for path in evidence.skipped]
            + [markup.prose(gap) for gap in evidence.gaps]
        ),
        notes=bullets([markup.prose(note) for note in result.notes]),
        **values,
    )


def _render(name: str, **values: Any) -> str:
    return render(
        f"github/writing/templates/{name}.md", md=markup, run_url=runner.run_url(), **values
    ).strip()


def bullets(items: list[str], room: int = _MAX_LIST_CHARS) -> str:
    lines: list[str] = []
    for item in items:
        room -= len(item) + 3
        if room < 0:
            return "\n".join([*lines, f"- and {len(items) - len(lines)} more"])
        lines.append(f"- {item}")
    return "\n".join(lines)


def _how(path: str, result: Result) -> str:
    if path in result.forecast.reasons:
        return markup.prose(result.forecast.reasons[path])
    steps = [match.how for match in result.change.matches if match.file == path]
    said = [
        _MATCH_NAMES.get(how, how) + (f" ({steps.count(how)} blocks)" if steps.count(how) > 1 else "")
        for how in dict.fromkeys(steps)
    ]
    return ", ".join(said) or "changed"


def _error(error: Finding, result: Result) -> str:
    name = (
        f"Failed test {markup.code(error.code[:200])}" if error.kind == "tests" else markup.prose(error.code)
    )
    tool = f" ({markup.prose(error.tool)})" if error.kind == "lint" else ""
    said = f"{name}{tool}: {markup.prose(error.message[:500])}"
    if not error.file:
        return said
    place = markup.code(f"{error.file}:{error.line}")
    line = _line_before(error.file, error.line or 1, result.change.diff)
    if result.change.base and line and "node_modules/" not in error.file:
        file = f"{runner.repo_url()}/blob/{result.change.base}/{quote(error.file, errors='replace')}"
        place = f"[{place}]({file}#L{line})"
    return f"{place} {said}"


def _line_before(path: str, line: int, diff: str) -> int | None:
    """A red change is never pushed, so its errors link to the same place in the base. None for a new file."""
    sections = re.split(r"(?m)^(?=diff --git )", diff)
    section = next((part for part in sections if part.partition("\n")[0].endswith(f" b/{path}")), "")
    if re.search(r"(?m)^(?:new file|rename from)", section):
        return None
    old = new = 1
    for row in section[section.find("\n@@") :].split("\n"):
        if hunk := _HUNK.match(row):
            if int(hunk[2]) > line:
                break
            old, new = int(hunk[1]), int(hunk[2])
        elif new == line and row[:1] in (" ", "+"):
            return max(old - (row[0] == "+"), 1)
        else:
            old, new = old + (row[:1] in (" ", "-")), new + (row[:1] in (" ", "+"))
    return line + old - new
