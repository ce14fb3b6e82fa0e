"""Moves `typescript` and `@types/node` with an upgrade whose declarations need newer ones, for no tokens."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

from dengine_action.context.breakage import in_packages, is_of_syntax
from dengine_action.gate.fixers.lock_files import written_between
from dengine_action.gate.gate import Gate
from dengine_action.node.granting import Granted, grant
from dengine_action.node.held_back import held_back
from dengine_action.node.installs import install_root
from dengine_action.node.locked import oldest, uses_in
from dengine_action.node.releases import Releases
from dengine_action.node.requirements import Bump, Wish
from dengine_action.node.versions import fits, floor_of, is_newer, line_of, newest, order
from dengine_action.result import Failure, Refusal, counted
from dengine_action.run.attempt import Attempt
from dengine_action.run.drafting import Drafter
from dengine_action.run.fixing import open_findings
from dengine_action.run.job import Observer
from dengine_action.settings import Settings
from dengine_action.workspace.snapshot import Snapshot

TOOLS = _COMPILER, _NODE_TYPES = "typescript", "@types/node"


def granted_by(gate: Gate, snapshot: Snapshot, wishes: Sequence[Wish]) -> Granted:
    with gate.held() as bench:
        return grant(bench, snapshot, snapshot.repo.folder, wishes)


def with_newer_tools(
    red: Attempt,
    wishes: Sequence[Wish],
    bumps: Sequence[Bump],
    gate: Gate,
    settings: Settings,
    observer: Observer,
) -> tuple[Attempt, tuple[Bump, ...]]:
    """The smallest move that leaves the fewest errors, and what it moved. `red` is the judged upgrade."""
    best: tuple[Attempt, tuple[Bump, ...]] = red, ()
    if red.ending or not red.red or red.red.evidence.was_already_red or not in_packages(open_findings(red)):
        return best
    is_held_back = held_back(gate.base, settings)
    chosen = {it.name for it in wishes} | {it.name for it in bumps}

    def may_move(name: str) -> bool:
        return name not in chosen and not is_held_back(name)

    too_old = {""} if _fails_to_parse(red) else set()
    for versions in _trials(gate, red.draft.snapshot, bumps, may_move):
        # No types help a compiler that cannot parse the package, and each trial takes an install.
        if versions[_COMPILER] in too_old:
            continue
        trial = [Wish("upgrade", name, it) for name, it in versions.items() if it]
        observer.step(f"Trying {' and '.join(map(str, trial))}")
        # A version that cannot be installed or run here is no help.
        with suppress(Refusal, Failure):
            granted = granted_by(gate, red.draft.snapshot, trial)
            if all(may_move(it.name) for it in granted.bumps):
                tried = _judged(red, granted, Drafter(gate, settings))
                if _fails_to_parse(tried) and not versions[_NODE_TYPES]:
                    too_old.add(versions[_COMPILER])
                best = (tried, granted.bumps) if _is_better(tried, best[0]) else best
        if not in_packages(open_findings(best[0])):
            break
    return best


def _trials(
    gate: Gate, snapshot: Snapshot, bumps: Sequence[Bump], may_move: Callable[[str], bool]
) -> Iterator[dict[str, str]]:
    """At most five, the nearest first. A tool that stays has no version."""
    choices: dict[str, list[str]] = {name: [""] for name in TOOLS}

    with suppress(Refusal, Failure), gate.held() as bench:
        bench.lay_out(snapshot, [])
        root = install_root(bench.layout.packages.at(snapshot.repo.folder)[0], bench.layout)
        uses, releases = oldest(uses_in(root, bench.layout)), Releases(bench.worktree, root, snapshot)
        if _COMPILER in uses and may_move(_COMPILER):
            old = uses[_COMPILER].version
            near = f"<{int(old.partition('.')[0]) + 2}"
            choices[_COMPILER] += [it for it in releases.after(_COMPILER, old) if fits(it, near)]
        if _NODE_TYPES in uses and may_move(_NODE_TYPES):
            old = uses[_NODE_TYPES].version
            # Any later line would declare what the repo's Node may lack.
            floors = (floor_of(releases.exactly(it.name, it.new).node) for it in bumps)
            line = line_of(max(filter(None, (old, *floors)), key=order))
            version = newest(releases.best(_NODE_TYPES).versions, line)
            choices[_NODE_TYPES] += [version] if version and is_newer(version, old) else []
    for versions in filter(any, product(*choices.values())):
        yield dict(zip(TOOLS, versions, strict=True))


def _judged(red: Attempt, granted: Granted, drafter: Drafter) -> Attempt:
    draft, errors = red.draft, in_packages(open_findings(red))
    had = f"{counted(len(errors), 'error')}, from {errors[0].file} on"
    why = f"Without that, the new declarations have {had}."
    draft = replace(
        draft,
        snapshot=granted.snapshot,
        matches=tuple(dict.fromkeys((*draft.matches, *written_between(draft.snapshot, granted.snapshot)))),
        notes=(*draft.notes, *granted.remarks),
        summary=(*draft.summary, f"Also upgrades {', '.join(map(str, granted.bumps))}. {why}"),
    )
    verdict, draft = drafter.judged(drafter.mended(draft))
    return replace(red, draft=draft, verdict=verdict, judged=draft.snapshot)


def _fails_to_parse(attempt: Attempt) -> bool:
    return any(map(is_of_syntax, in_packages(open_findings(attempt))))


def _is_better(tried: Attempt, best: Attempt) -> bool:
    """The compiler stops at a fault in a config or in syntax, so a low count then proves nothing."""
    now, before = ([it for it in open_findings(each) if it.kind == "types"] for each in (tried, best))
    if tried.red and (not open_findings(tried) or any((it.file or ".json").endswith(".json") for it in now)):
        return False
    if any(map(is_of_syntax, now)):
        return False
    return any(map(is_of_syntax, before)) or len(now) < len(before)
