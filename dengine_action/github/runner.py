"""The Actions runner: its variables, its log, and the files that it reads back."""

import json
import os
import re
import secrets
import sys
from pathlib import Path
from typing import Any

from dengine_action.plumbing.safety import printable, redact, redact_all
from dengine_action.plumbing.tracing import trace_to_stderr
from dengine_action.result import Failure, Result

_LONGEST_OUTPUT_DIFF = 200_000
_LONGEST_ANNOTATION = 4_000


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise Failure(
        f"{name} is not set. `dengine action` runs in a GitHub Actions job; elsewhere use `dengine run`."
    )


def token() -> str:
    if value := given("github_token") or os.environ.get("GITHUB_TOKEN", "").strip():
        return value
    raise Failure("No GitHub token. Set the github_token input.")


def read_event() -> dict[str, Any]:
    try:
        return dict(json.loads(Path(variable("GITHUB_EVENT_PATH")).read_bytes()))
    except (ValueError, TypeError):
        raise Failure("GITHUB_EVENT_PATH does not hold a JSON event.") from None


def repo_url() -> str:
    return f"{variable('GITHUB_SERVER_URL').rstrip('/')}/{variable('GITHUB_REPOSITORY')}"


def run_url() -> str | None:
    run = os.environ.get("GITHUB_RUN_ID")
    return f"{repo_url()}/actions/runs/{run}" if run else None


def _without_commands(text: str) -> str:
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1| :", printable(text)).replace("##[", "## [")


def trace_if_debugging() -> None:
    if os.environ.get("RUNNER_DEBUG") == "1":
        trace_to_stderr(_without_commands)


def log(text: str) -> None:
    print(_without_commands(text), flush=True)


def report(result: Result, **more_outputs: str) -> None:
    for text in (
        result.change.diff if result.exit_code else "",
        *map(str, result.evidence.findings),
        result.log,
        *result.notes,
    ):
        if text:
            log(text)
    log(f"{result.outcome}: {result.message} {result.delivery.pr_url or ''}")
    if result.outcome == "error":
        line = " ".join(_without_commands(result.message).split())[:_LONGEST_ANNOTATION]
        print(f"::error title=D-Engine::{line.replace('%', '%25')}", file=sys.stderr)
    if result.outcome != "ignored":
        log(str(result.receipt))
    facts = redact_all(result.as_json()) | {"prompt": ""}
    facts["diff"] = facts["diff"][:_LONGEST_OUTPUT_DIFF]
    outputs = {name: facts[name] for name in ("outcome", "pr_url", "pr_number", "branch", "tokens")}
    for name, value in {**outputs, "result": json.dumps(facts), **more_outputs}.items():
        delimiter = secrets.token_hex(16)
        _append("GITHUB_OUTPUT", f"{name}<<{delimiter}\n{'' if value is None else value}\n{delimiter}\n")


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", redact(markdown) + "\n\n")


def _append(file_variable: str, text: str) -> None:
    if path := os.environ.get(file_variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
