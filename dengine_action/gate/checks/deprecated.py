"""Uses of anything that is marked @deprecated. Only the language service reports them."""

from contextlib import suppress
from dataclasses import dataclass

from dengine_action.gate.check import Check, Report
from dengine_action.node.workbench import Workbench
from dengine_action.result import Finding, Refusal
from dengine_action.typescript.refactoring.language_server import LanguageServer
from dengine_action.typescript.refactoring.starting import server_for
from dengine_action.typescript.refactoring.text_edits import Position

_DEPRECATED = (6385, 6387)


def _advice_at(path: str, place: Position, server: LanguageServer) -> str:
    with suppress(Refusal):
        return " ".join(server.deprecation_at(path, place).split())
    return ""


@dataclass(frozen=True)
class Deprecated(Check):
    files: tuple[str, ...] = ()

    kind = "lint"

    def run(self, bench: Workbench) -> Report:
        texts, findings = dict(bench.snapshot.texts(self.files)), []
        if not texts:
            return Report("tsc")
        with server_for(next(iter(texts)), bench.layout, bench.worktree) as server:
            server.open(texts)
            advice: dict[str, str] = {}
            for path in texts:
                for code, place, message in (it for it in server.suggestions(path) if it[0] in _DEPRECATED):
                    if message not in advice:
                        advice[message] = _advice_at(path, place, server)
                    said = f"{message} {advice[message]}".strip()
                    findings.append(
                        Finding(path, place[0] + 1, place[1] + 1, f"TS{code}", said, kind=self.kind)
                    )
        return Report("tsc", findings)

    @property
    def writes(self) -> bool:
        return True

    @property
    def runs_the_repos_code(self) -> bool:
        return False

    @property
    def subject(self) -> str:
        return "Uses of deprecated code"
