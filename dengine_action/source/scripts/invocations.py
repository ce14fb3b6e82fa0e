"""Reads a package manager's command line: what it runs, and in which packages."""

from dataclasses import dataclass, replace

from dengine_action.source.packages import Packages
from dengine_action.source.scripts.members import chosen_members
from dengine_action.source.scripts.steps import Step
from dengine_action.workspace.paths import join

MANAGERS = ("npm", "pnpm", "yarn", "bun")
RUNNERS = (*MANAGERS, "npx", "pnpx", "bunx", "nr")

_FOLDER_OPTIONS = ("-C", "--dir", "--prefix", "--cwd")
_FILTER_OPTIONS = ("--filter", "-F", "--filter-prod", "--workspace", "--include", "--from", "workspace")
_OTHER_OPTIONS = (
    "--exclude",
    "--package",
    "--workspace-concurrency",
    "--reporter",
    "--shell",
    "-j",
    "--jobs",
)
_EVERY_MEMBER = ("-r", "--recursive", "--workspaces", "-ws", "--ws", "workspaces")
_RUNS_A_SCRIPT = ("run", "run-script", "nr")
_RUNS_A_PROGRAM = ("exec", "x", "dlx", "npx", "pnpx", "bunx")
_BUILT_IN = (
    *("install", "i", "ci", "add", "remove", "update", "up", "upgrade", "dedupe", "prune", "rebuild", "link"),
    *("publish", "pack", "version", "deploy", "audit", "config", "set", "cache", "store", "fetch", "npm"),
)


@dataclass(frozen=True)
class Invocation:
    folders: list[str]
    name: str
    tokens: tuple[str, ...]
    """From the name on."""
    may_be_a_script: bool
    may_be_a_program: bool


def read_invocation(step: Step, packages: Packages) -> Invocation | None:
    """None for the manager's own commands, such as `install`."""
    manager, words = step.program, step.words
    filter_options = (*_FILTER_OPTIONS, *(["-w"] if manager == "npm" else []))
    with_values = (*_FOLDER_OPTIONS, *filter_options, *_OTHER_OPTIONS, *(["-p"] if manager == "npx" else []))
    keywords = (*_RUNS_A_SCRIPT, *_RUNS_A_PROGRAM, "workspaces", "foreach")
    at = 1
    while at < len(words) and (words[at].startswith("-") or words[at] in (*keywords, *with_values)):
        at += 2 if words[at] in with_values else 1
    if at >= len(words):
        return None
    # npm takes the options after a script's name as its own, up to `--`.
    end = [*words, "--"].index("--", at) if manager == "npm" and "exec" not in words[:at] else at + 1
    head = replace(step, tokens=(manager, *step.tokens[1:at], *step.tokens[at + 1 : end]))
    rest = step.tokens[end:]
    is_script, is_program = head.has(*_RUNS_A_SCRIPT), head.has(*_RUNS_A_PROGRAM)
    built_in = (*_BUILT_IN, *(("test", "build") if manager == "bun" else ()))
    is_a_file = manager == "bun" and "." in words[at]
    if is_a_file or (words[at] in built_in and not is_script and not is_program):
        return None
    return Invocation(
        _folders(head, filter_options, packages),
        words[at],
        (step.tokens[at], *(rest[1:] if rest[:1] == ("--",) else rest)),
        may_be_a_script=not is_program,
        may_be_a_program=is_program or (manager != "npm" and not (is_script and manager in ("pnpm", "nr"))),
    )


def _folders(head: Step, filter_options: tuple[str, ...], packages: Packages) -> list[str]:
    folder = join(head.folder, next(iter(head.values_of(*_FOLDER_OPTIONS)), "."))
    filters = head.values_of(*filter_options) + [f"!{it}" for it in head.values_of("--exclude")]
    roots = [packages.workspace_of(it) for it in packages.at(folder)]
    if filters or head.has(*_EVERY_MEMBER):
        with_root = head.has("--include-workspace-root", "foreach") or "." in filters
        members = chosen_members(packages, folder, filters)
        return [member.folder for member in members if with_root or member not in roots]
    return [it.folder for it in roots] if head.has("-w", "--workspace-root", "-T") else [folder]
