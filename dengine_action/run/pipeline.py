"""A run, from the request to a gated commit. Delivering that commit is the front door's job."""

from typing import TYPE_CHECKING

from dengine_action.gate.gate import open_gate
from dengine_action.result import Result
from dengine_action.run.job import Job, Observer
from dengine_action.settings import Settings
from dengine_action.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from dengine_action.run.attempt import Attempt
    from dengine_action.run.stages import Stages


def run(job: Job, base: Snapshot, settings: Settings, observer: Observer) -> Result:
    with open_gate(base, settings, job.target) as gate:
        gate.start()
        # The install and the compiler are the longest path, so they do not wait for the stages to load.
        from dengine_action.run.stages import Stages

        stages = Stages(job, gate, settings, observer)

        attempt = stages.select(stages.begin())
        attempt = stages.propose(attempt)
        attempt = settle(stages, attempt)
        attempt = stages.audit(attempt)
        return stages.result_of(stages.commit(attempt))


def settle(stages: "Stages", attempt: "Attempt") -> "Attempt":
    """From a proposal to a green verdict, or to the end of the repairs."""
    while True:
        attempt = stages.apply(attempt)
        attempt = stages.mend(attempt)
        attempt = stages.gate(attempt)
        if not attempt.needs_repair:
            return attempt
        attempt = stages.repair(attempt)
