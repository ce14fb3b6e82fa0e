"""Follows a script through every script and runner that it calls, down to the commands that do the work."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package, mapping, strings
from dengine_action.source.scripts.invocations import RUNNERS, read_invocation
from dengine_action.source.scripts.members import chosen_members
from dengine_action.source.scripts.shell import steps_in
from dengine_action.source.scripts.steps import Script, Step
from dengine_action.source.scripts.task_graphs import TASK_RUNNERS, nx_command, scripts_run_by
from dengine_action.workspace.paths import join

_ASSIGNMENT = re.compile(r"\w+=")
_WRAPPERS_OWN = re.compile(r"-|\w+=|\d")
_SEQUENCERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_SHORTHAND = re.compile(r"(?:npm|pnpm|yarn|bun|node):(\S+)(.*)")
_CONCURRENTLY_OPTIONS = ("-n", "--names", "-c", "--prefix-colors", "-p", "--prefix", "-m", "-s", "--success")


def steps_of_script(script: Script, layout: Layout) -> list[Step]:
    return list(_Expander(layout).script(script, Step(script.folder)))


def steps_of_text(text: str, context: Step, layout: Layout) -> list[Step]:
    return list(_Expander(layout).text(text, context))


def steps_of_command(text: str, context: Step, layout: Layout) -> list[Step]:
    """Nothing of a user's own command is lost: a task runner, or a call that leads nowhere, runs as it is."""
    expander = _Expander(layout)
    return [
        inner
        for step in steps_in(text, context)
        for inner in (step.program not in TASK_RUNNERS and list(expander.step(step))) or [step]
    ]


class _Expander:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._seen: set[tuple[Script, Sequence[str]]] = set()

    def text(self, text: str, context: Step) -> Iterator[Step]:
        for step in steps_in(text, context):
            yield from self.step(step)

    def script(self, script: Script, caller: Step, arguments: Sequence[str] = ()) -> Iterator[Step]:
        """A script that is called twice is followed once, which also ends a cycle."""
        if (script, arguments) in self._seen or script in caller.trail:
            return
        self._seen.add((script, arguments))
        package = self._layout.packages.by_folder.get(script.folder, Package(script.folder, {}))
        context = replace(caller, folder=script.folder, trail=(*caller.trail, script))
        if not (text := package.scripts.get(script.name)):
            yield from self.text(nx_command(script, self._layout), context)
            return
        yield from self.text(package.scripts.get(f"pre{script.name}", ""), context)
        if text == "wireit":
            wired = mapping(mapping(package.manifest.get("wireit")).get(script.name))
            for need in strings(wired.get("dependencies")):
                folder, _, name = need.partition(":") if need.startswith(".") else ("", "", need)
                yield from self.script(Script(join(script.folder, folder), name), context)
            text = str(wired.get("command", ""))
        yield from self.text(" ".join([text, *arguments]), context)
        yield from self.text(package.scripts.get(f"post{script.name}", ""), context)

    def step(self, step: Step) -> Iterator[Step]:
        if step.within:
            aside = _Expander(self._layout)
            yield replace(step, within=tuple(it for inner in step.within for it in aside.step(inner)))
        elif step.program in ("sh", "bash") and step.words[1:-1] == ["-c"] and not step.may_fail:
            inside = steps_in(step.words[-1], step)
            yield from [step] if inside == [step] else (it for one in inside for it in self.step(one))
        elif step.starts_with("lerna", "exec") and "--" in step.tokens:
            command = step.tokens[step.tokens.index("--") + 1 :]
            for member in chosen_members(self._layout.packages, step.folder, step.values_of("--scope")):
                if member.folder != step.folder:
                    yield from self.step(replace(step, folder=member.folder, tokens=command))
        elif inner := _unwrapped(step):
            yield from self.step(inner)
        elif step.program in RUNNERS:
            yield from self._run_by_manager(step)
        elif step.program in TASK_RUNNERS:
            for script in scripts_run_by(step, self._layout):
                yield from self.script(script, step)
        elif step.program in _SEQUENCERS:
            for words in (it.split() for it in step.words[1:] if it.strip() and not it.startswith("-")):
                pattern = re.escape(words[0]).replace(r"\*\*", ".+").replace(r"\*", "[^:]*")
                yield from self._matching(f"^{pattern}$", step, tuple(it for it in words[1:] if it != "--"))
        elif step.program in ("concurrently", "conc"):
            yield from self._concurrently(step)
        else:
            yield step

    def _matching(self, pattern: str, step: Step, arguments: Sequence[str] = ()) -> Iterator[Step]:
        for package in self._layout.packages.at(step.folder):
            for name in filter(_compiled(pattern).search, package.scripts):
                yield from self.script(Script(package.folder, name), step, arguments)

    def _concurrently(self, step: Step) -> Iterator[Step]:
        values = step.values_of(*_CONCURRENTLY_OPTIONS)
        for command in (it for it in step.words[1:] if not it.startswith("-") and it not in values):
            if short := _SHORTHAND.fullmatch(command):
                name, _, unwanted = short[1].removesuffix(")").partition("(!")
                pattern = re.escape(name).replace(r"\*", f"(?!.*(?:{unwanted})).*" if unwanted else ".*")
                yield from self._matching(f"^{pattern}$", step)
            else:
                yield from self.text(command, step)

    def _run_by_manager(self, step: Step) -> Iterator[Step]:
        call = read_invocation(step, self._layout.packages)
        if call is None:
            yield step
            return
        for folder in call.folders:
            here = replace(step, folder=folder)
            owners = [it for it in self._layout.packages.at(folder) if call.name in it.scripts]
            if call.may_be_a_script and owners:
                yield from self.script(Script(owners[0].folder, call.name), here, call.tokens[1:])
            elif call.may_be_a_script and re.fullmatch("/.+/", call.name):
                yield from self._matching(call.name[1:-1], here)
            elif call.may_be_a_program and (len(call.folders) == 1 or not call.may_be_a_script):
                program = re.sub(r"(?<=\w)@.*", "", call.tokens[0])
                # The repo's own version stands in for one that would be fetched.
                here = replace(
                    here, may_fail=step.may_fail or bool(re.search(r"\w@[\d$]|@latest|@next", step.text))
                )
                yield from self.step(replace(here, tokens=(program, *call.tokens[1:])))


def _unwrapped(step: Step) -> Step | None:
    """The command inside one that only sets its environment."""
    tokens = step.tokens
    if step.program in ("cross-env", "time", "corepack") and len(tokens) > 1:
        rest = next((at for at in range(1, len(tokens)) if not _ASSIGNMENT.match(tokens[at])), len(tokens))
        return replace(step.with_variables(*tokens[1:rest]), tokens=tokens[rest:])
    if step.program in ("env", "timeout", "dotenv", "dotenvx"):
        rest = tokens.index("--") + 1 if "--" in tokens else 1
        while rest < len(tokens) and _WRAPPERS_OWN.match(tokens[rest]):
            rest += 2 if tokens[rest] in ("-u", "-e", "-v") else 1
        return (
            replace(step, prefix=(*step.prefix, *tokens[:rest]), tokens=tokens[rest:])
            if tokens[rest:]
            else None
        )
    return replace(step, tokens=("nr", *tokens[2:])) if step.starts_with("node", "--run") else None


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error:
        return re.compile(re.escape(pattern))
