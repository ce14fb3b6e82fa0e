"""A commit's message, in the repo's own convention."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from dengine_action.model.prompts import TITLE_LENGTH
from dengine_action.plumbing.safety import inert, without_trailers
from dengine_action.run.history import recent_messages
from dengine_action.source.kinds import is_changeset, is_test
from dengine_action.workspace.snapshot import Snapshot

_TYPED = re.compile(r"(?i)(feat|fix|docs|style|refactor|perf|test|build|ci|chore)(?:\(([^)]+)\))?(!?): +(.+)")
_BY_VERB = {
    "fix": "fix|mend|repair|correct|resolve|handle|prevent|stop|avoid",
    "feat": "add|support|implement|allow|introduce|create|expose|let|make",
    "refactor": "refactor|rename|move|extract|simplify|inline|split|replace|convert|remove|organi[sz]e|use",
}
_ENFORCERS = re.compile(r"commitlint|semantic-release|release-please|semantic-pull-request")
_REQUEST_CHARS = 2_000


def type_of(title: str, files: Sequence[str]) -> str:
    if typed := _TYPED.fullmatch(title):
        return typed[1].lower()
    if all(path.endswith((".md", ".mdx")) for path in files):
        return "docs"
    if all(map(is_test, files)):
        return "test"
    return next((kind for kind, verbs in _BY_VERB.items() if re.match(rf"(?i)({verbs})\b", title)), "chore")


def one_line(text: str) -> str:
    return " ".join(text.strip().splitlines()[0].split())


def plain(title: str) -> str:
    """As a sentence, with no type before it."""
    line = typed[4] if (typed := _TYPED.fullmatch(title)) else title
    first_word = line.partition(" ")[0]
    return line[0].upper() + line[1:] if first_word.isalpha() and first_word.islower() else line


class Convention:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def _messages(self) -> list[str]:
        return recent_messages(self._snapshot)

    def _text_of(self, *paths: str) -> str:
        return "\n".join(text for _, text in self._snapshot.texts(paths))

    def title(self, said: str, files: Sequence[str], *, is_the_users: bool) -> str:
        """A type that the user has typed stays."""
        line = one_line(said)
        typed = _TYPED.fullmatch(line)
        past = [found for it in self._messages if (found := _TYPED.fullmatch(one_line(it)))]
        if typed and is_the_users:
            return _shortened(line)
        if 2 * len(past) <= len(self._messages) and not self._is_enforced:
            return _shortened(plain(line))
        scope = (typed and typed[2]) or self._scope_for(files, [it[2] for it in past if it[2]])
        subject = (typed[4] if typed else line).removesuffix(".")
        subject = re.sub(r"^[A-Z](?=[a-z]*\b)", lambda it: it[0].lower(), subject)
        return _shortened(f"{type_of(line, files)}{f'({scope})' if scope else ''}: {subject}")

    @property
    def _is_enforced(self) -> bool:
        workflows = [path for path in self._snapshot if path.startswith(".github/workflows/")]
        return bool(_ENFORCERS.search(self._text_of("package.json", *workflows)))

    def _scope_for(self, files: Sequence[str], used: list[str]) -> str:
        """One that the repo has used, and that all the changed source lies in."""
        sources = [path for path in files if not is_test(path) and not is_changeset(path)]
        names = [f"/{posixpath.splitext(path)[0]}/" for path in sources]
        return max(
            (it for it in used if names and all(f"/{it}/" in name for name in names)), key=len, default=""
        )

    def message(self, title: str, request: str, *, sign_off: bool | None) -> str:
        is_said = plain(title).lower() == plain(request).lower().removesuffix(".") or title == request
        parts = [title, *([] if is_said else [without_trailers(request[:_REQUEST_CHARS])])]
        is_signed = self._asks_for_a_sign_off if sign_off is None else sign_off
        trailer = f"\n\nSigned-off-by: {self._snapshot.repo.author}" if is_signed else ""
        return inert("\n\n".join(parts)) + f"{trailer}\n"

    @property
    def _asks_for_a_sign_off(self) -> bool:
        guides = self._text_of("CONTRIBUTING.md", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md")
        signed = sum("\nSigned-off-by: " in message for message in self._messages)
        is_written_down = ".github/dco.yml" in self._snapshot or "Signed-off-by" in guides
        return is_written_down or signed > 0.8 * len(self._messages)


def _shortened(line: str) -> str:
    return line if len(line) <= TITLE_LENGTH else line[: TITLE_LENGTH - 1].rsplit(" ", 1)[0] + "…"
