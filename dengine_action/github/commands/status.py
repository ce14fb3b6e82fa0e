"""The one comment that a command gets: first a sign of life, then the result."""

from contextlib import suppress

from dengine_action.github.forge import Forge, ForgeFailure, Json
from dengine_action.github.markers import marker
from dengine_action.github.reading.events import Trigger


class Status:
    def __init__(self, forge: Forge, trigger: Trigger) -> None:
        self._forge = forge
        self._trigger = trigger
        self._path = f"/issues/{trigger.number}/comments"
        self._marker = marker(trigger.key)
        self._comment: Json | None = None
        self._has_tried = False
        self.is_from_an_earlier_try = False

    @property
    def author(self) -> str:
        return str(self._comment["user"]["login"]) if self._comment else ""

    def react(self) -> None:
        with suppress(ForgeFailure):
            if self._trigger.reactions_path:
                self._forge.put("POST", self._trigger.reactions_path, {"content": "eyes"})

    def say_unless_answered(self, text: str) -> None:
        """A rerun that fails early must not replace the result of the first try."""
        if self._find() is None:
            self.say(text)

    def say(self, text: str) -> None:
        body = {"body": f"{self._marker}\n{text}"}
        if self._comment is None and (earlier := self._find() if self._has_tried else self._first_look()):
            self._comment, self.is_from_an_earlier_try = earlier, True
        if self._comment is None:
            self._has_tried = True
            self._comment = self._forge.create(self._path, body, self._find)
            return
        try:
            self._forge.put("PATCH", f"/issues/comments/{self._comment['id']}", body)
        except ForgeFailure as failure:
            if failure.status != 404:
                raise
            # Someone deleted it during the run.
            self._comment = self._forge.create(self._path, body, self._find)

    def withdraw(self) -> bool:
        """Deletes this job's comment, if another job made one for the same command at the same moment."""
        own = self._comment
        others = (it for it in self._forge.pages(self._path) if own and it["id"] != own["id"])
        if not own or self.is_from_an_earlier_try or not self._forge.ours_among(others, self._marker):
            return False
        self._forge.put("DELETE", f"/issues/comments/{own['id']}")
        return True

    def _first_look(self) -> Json | None:
        return self._forge.ours_among(self._forge.comments_in(self._trigger.number).result(), self._marker)

    def _find(self) -> Json | None:
        since = {"since": self._trigger.since} if self._trigger.since else {}
        return self._forge.ours_with(self._marker, self._path, **since)
