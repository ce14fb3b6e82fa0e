"""Tells the jobs that are upgrades from all others. This runs for every command, so it imports little."""

import re

from dengine_action.node.installs import shapes_an_install
from dengine_action.node.requirements import Bump, Wish
from dengine_action.run.job import Job
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot


def wishes_in(request: str, base: Snapshot) -> list[Wish]:
    """`upgrade a b@2` is a command only if each word names a dependency. Otherwise it is a request."""
    verb, *words = re.sub(r"[`,]|[.!]$", " ", request.strip()).split() or [""]
    if verb.lower() != "upgrade":
        return []
    declared = {name for it in Layout(base).packages.by_folder.values() for name in it.dependencies}
    names = (word[0] + word[1:].partition("@")[0] for word in words)
    return [Wish.parse("upgrade", word) for word in words] if declared.issuperset(names) else []


def bumps_to_adapt_to(job: Job, head: Snapshot) -> list[Bump]:
    """For a fix on a PR that upgrades packages."""
    if not (job.is_fix and job.target) or (job.nearby and not any(map(shapes_an_install, job.nearby))):
        return []
    from dengine_action.node.locked import bumps_between
    from dengine_action.node.versions import is_newer

    # The target may have had upgrades of its own since the PR began.
    bumps = bumps_between(Layout(job.target), Layout(head))
    return [it for it in bumps if it.old and it.new and is_newer(it.new, it.old)]
