"""Other tools that do the same job, set up to talk to the loopback model and to nothing else.

Each keeps one home folder for the whole benchmark, so that its caches are warm, as a user's would be.
"""

import json
import shutil
import subprocess
from functools import cached_property
from pathlib import Path

from benchmarks.meter import Json, completion, prompt_of
from benchmarks.tasks import Edit, Task
from benchmarks.tools import NOT_SHOWN, Launch
from dengine_action.model.recorded import Incoming
from tests.support.repos import API_KEY, block, clean_environment, write

_CONTEXT_TOKENS = 128_000
_OUTPUT_TOKENS = 16_000


class Peer:
    program: str

    def __init__(self, home: Path) -> None:
        self._home = home
        places = ("CONFIG", "DATA", "CACHE", "STATE")
        self._variables = {"HOME": str(home)} | {f"XDG_{it}_HOME": str(home / it.lower()) for it in places}

    @classmethod
    def is_installed(cls) -> bool:
        return shutil.which(cls.program) is not None

    @cached_property
    def name(self) -> str:
        env = clean_environment(**self._variables)
        version = subprocess.check_output([self.program, "--version"], env=env, text=True).split()[-1]
        return f"{type(self).__name__} {version}"

    def ending(self, done: subprocess.CompletedProcess[str], changed: bool) -> tuple[str, str]:
        outcome = "error" if done.returncode else "green" if changed else "no_change"
        return outcome, (done.stdout + done.stderr)[-200:]


class Aider(Peer):
    """Handed the right files, so it needs no map. It runs tsc as its test, and pays for no commit message."""

    program = "aider"
    _MODEL = "openai/benchmark"
    _SWITCHED_OFF = (
        *("check-update", "analytics", "show-release-notes", "show-model-warnings", "detect-urls"),
        *("auto-commits", "auto-lint", "gitignore", "suggest-shell-commands", "pretty", "stream"),
    )

    def launch(self, task: Task, repo: Path, url: str) -> Launch:
        # For a model that it has no facts on, Aider downloads a price list.
        facts = {"max_input_tokens": _CONTEXT_TOKENS, "max_output_tokens": _OUTPUT_TOKENS}
        write(self._home, {".aider.model.metadata.json": json.dumps({self._MODEL: facts})})
        command = [
            *(self.program, "--model", self._MODEL, "--openai-api-base", url, "--openai-api-key", API_KEY),
            *(f"--no-{feature}" for feature in self._SWITCHED_OFF),
            *("--edit-format", "diff", "--map-tokens", "0", "--yes-always"),
            *("--auto-test", "--test-cmd", "node node_modules/typescript/bin/tsc --noEmit"),
            *("--message", task.request, *task.files),
        ]
        return Launch(command, repo, self._variables | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"})

    def scripted(self, task: Task, repo: Path, request: Incoming) -> Json:
        if not task.is_answerable_from(prompt_of(request)):
            return completion(NOT_SHOWN)
        return completion("".join(map(_aider_block, task.edits)) or task.reply)


def _aider_block(edit: Edit) -> str:
    search = edit.search and f"{edit.search}\n"
    opened = block(f"{edit.path}\n```typescript", search, f"{edit.replace}\n")
    return f"{opened}```\n"


class OpenCode(Peer):
    """Its shortest path: read the right files at once, make all edits at once, stop. No compile."""

    program = "opencode"
    _SWITCHED_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")

    def launch(self, task: Task, repo: Path, url: str) -> Launch:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "apiKey": API_KEY},
            "models": {"benchmark": {"limit": {"context": _CONTEXT_TOKENS, "output": _OUTPUT_TOKENS}}},
        }
        config: Json = {"provider": {"loopback": provider}, "enabled_providers": ["loopback"]}
        config |= {"share": "disabled", "lsp": False, "formatter": False}
        # OpenCode installs its plugin kit from npm unless this folder says that it has it.
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        write(
            self._home / "config/opencode", {"package-lock.json": json.dumps(lock), "node_modules/.keep": ""}
        )
        variables = {f"OPENCODE_DISABLE_{feature}": "true" for feature in self._SWITCHED_OFF}
        variables |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "PWD": str(repo)}
        # Given a title, it does not ask the model for one.
        command = [self.program, "run", "--model", "loopback/benchmark", "--title", task.id, task.request]
        return Launch(command, repo, self._variables | variables)

    def scripted(self, task: Task, repo: Path, request: Incoming) -> Json:
        turn = sum(message["role"] == "assistant" for message in request.body["messages"])
        if turn == 0:
            return _using_tools(turn, [("read", {"filePath": str(repo / path)}) for path in task.files])
        if turn > 1:
            return completion("Done.")
        if not task.is_answerable_from(prompt_of(request)):
            return completion(NOT_SHOWN)
        edits = [_opencode_edit(edit, repo) for edit in task.edits]
        return _using_tools(turn, edits) if edits else completion(task.reply)


def _opencode_edit(edit: Edit, repo: Path) -> tuple[str, Json]:
    file = {"filePath": str(repo / edit.path)}
    if edit.search:
        return "edit", file | {"oldString": edit.search, "newString": edit.replace}
    return "write", file | {"content": f"{edit.replace}\n"}


def _using_tools(turn: int, uses: list[tuple[str, Json]]) -> Json:
    functions = ({"name": name, "arguments": json.dumps(arguments)} for name, arguments in uses)
    calls = [{"id": f"call_{turn}_{n}", "type": "function", "function": it} for n, it in enumerate(functions)]
    return completion("", calls)


PEERS = {peer.program: peer for peer in (Aider, OpenCode)}
