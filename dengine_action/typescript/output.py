"""Reads what tsc prints, and what the tools that imitate it print."""

import posixpath
import re
from dataclasses import dataclass, field

from dengine_action.plumbing.safety import without_colour
from dengine_action.result import Finding
from dengine_action.workspace.paths import join
from dengine_action.workspace.worktree import Worktree

_PLAIN = r"(\S.*?)\((\d+),(\d+)\): "
_PRETTY = r"(\S.*?):(\d+):(\d+) - "
_ERROR = re.compile(rf"(?:{_PLAIN}|{_PRETTY})?error (TS-?\d+|NG\d+|ts\(\d+\)): (.*)", re.DOTALL)


@dataclass
class Output:
    findings: list[Finding] = field(default_factory=list)
    listed: set[str] = field(default_factory=set)
    """The worktree's files that were in a program."""
    strays: set[str] = field(default_factory=set)
    """Files of the user's checkout that were compiled in place of the worktree's."""


def read_output(text: str, tool: str, worktree: Worktree, folder: str = "") -> Output:
    """`folder` is where the tool ran."""
    root, checkout = f"{worktree.root}/", f"{worktree.repo.checkout.resolve()}/"
    output = Output()
    for entry in re.split(r"\n(?![ \t])", without_colour(text)):
        first = entry.partition("\n")[0]
        if found := _ERROR.fullmatch(entry):
            file, line, column = found.group(1, 2, 3) if found[1] else found.group(4, 5, 6)
            code = re.sub(r"ts\((\d+)\)", r"TS\1", found[7])
            path, numbers = (
                file and repo_path(file, folder, worktree),
                [it and int(it) for it in (line, column)],
            )
            message = found[8].replace(root, "").rstrip()
            output.findings.append(Finding(path, numbers[0] or None, numbers[1] or None, code, message, tool))
        elif "/node_modules/" in first:
            continue
        elif first.startswith(root):
            output.listed.add(posixpath.normpath(first.removeprefix(root)))
        elif first.startswith(checkout):
            output.strays.add(first.removeprefix(checkout))
    output.findings = list(dict.fromkeys(output.findings))
    return output


def repo_path(printed: str, folder: str, worktree: Worktree) -> str:
    path = join(folder, printed).removeprefix(f"{worktree.root}/")
    # A borrowed package lies outside the worktree.
    return re.sub(r"^(?:\.\./|/).*?(?=node_modules/)", "", path)
