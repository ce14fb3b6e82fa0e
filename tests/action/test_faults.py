"""Fails each forge and model request of a run in turn, then reruns the job."""

from itertools import count

import pytest

from tests.support.fake_github import Refused
from tests.support.repos import BREAK, LIMIT, RAISE, block

pytestmark = pytest.mark.slow


class Saboteur:
    """Fails the request at one position, or from there on. Git's requests count too."""

    def __init__(self, fault, position):
        self._fault, self._position, self._seen = fault, position, count()
        self.has_struck = False

    def _is_due(self):
        number = next(self._seen)
        is_due = number == self._position or (self._fault == "outage" and number > self._position)
        self.has_struck |= is_due
        return is_due

    def forge(self, verb, path, proceed):
        if not self._is_due():
            return proceed()
        if self._fault == "lost answer":
            proceed()
            return None
        raise Refused(429 if self._fault == "429" else 502, "Try later", {"Retry-After": "0"})

    def model(self, reply):
        def answer(request):
            if not self._is_due():
                return reply
            if self._fault != "lost answer":
                request.send(429 if self._fault == "429" else 502, {}, {"Retry-After": "0"})
            return None

        return answer


FAULTS = ["502", "429", "lost answer"]
MEND = block("src/a.ts", LIMIT.replace("1", "'one'"), LIMIT.replace("1", "2"))


@pytest.mark.parametrize(
    ("flow", "fault"),
    [
        ("comment", "lost answer"),
        *(pytest.param("comment", fault, marks=pytest.mark.exhaustive) for fault in ("502", "429", "outage")),
        *(pytest.param("schedule", fault, marks=pytest.mark.exhaustive) for fault in [*FAULTS, "outage"]),
    ],
)
def test_no_duplicate_no_red_push_and_no_silent_end(on_github, model, flow, fault):
    project = on_github
    for position in count():
        issue, pulls_before = project.open_issue(), len(project.pulls)
        if flow == "comment":
            event, inputs = project.comment(issue, "/dengine raise the limit"), {}
        else:
            event, inputs = ("schedule", {}), {"request": f"Raise the limit, take {position}"}
        saboteur = Saboteur(fault, position)
        project.forge.interfere = saboteur.forge
        model.says(propose=saboteur.model(BREAK), repair=saboteur.model(MEND))

        first = project.run(event, **inputs)
        has_struck = saboteur.has_struck
        project.forge.interfere = lambda verb, path, proceed: proceed()
        model.says(propose=RAISE)
        second = project.run(event, **inputs)

        assert first.outcome == "green" or (first.status == 2 and "::error" in first.log), (position, first)
        assert first.outcome == "green" or fault == "outage", (position, first)
        assert second.status == 0 and len(project.pulls) == pulls_before + 1, (position, first, second)
        assert project.show(project.pulls[-1]["head"]["ref"], "src/a.ts") == LIMIT.replace("1", "2")
        if flow == "comment":
            (reply,) = project.replies(issue)
            assert project.pulls[-1]["html_url"] in reply
        if not has_struck:
            break
    assert position > 10
