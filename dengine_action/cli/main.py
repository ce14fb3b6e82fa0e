"""The commands. Each imports what it needs when it runs, so that --help stays instant."""

import gc
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_repo = click.option("--repo", type=Path, default=".", metavar="DIR", help="The repo, or a folder in it.")
_files = click.option(
    "--file", "files", multiple=True, metavar="PATH[#Symbol]", help="Show this file; skips the selector."
)
_gate = click.option("--gate", type=click.Choice(["strict", "no-new-errors"]), help="Which errors count.")
_checks = click.option(
    "--checks", metavar="types,lint,tests", help="What the gate runs. Default: types,lint."
)
_mode = click.option(
    "--mode", type=click.Choice(["fast", "verify", "shadow"]), help="What follows a green gate."
)
_max_repairs = click.option("--max-repairs", type=int, metavar="N", help="Repair calls. Default: 1.")
_max_tokens = click.option("--max-tokens", type=int, metavar="N", help="The run's ceiling. Default: 24000.")
_allow = click.option(
    "--allow", multiple=True, metavar="WHAT", help="A protected path, `suppressions` or `dependencies`."
)
_yes = click.option("--yes", "-y", is_flag=True, help="Ask nothing.")
_needless_yes = click.option("--yes", "-y", is_flag=True, expose_value=False, help="It never asks.")
_json = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")


def _trace(context: click.Context, option: click.Parameter, is_on: bool) -> None:
    if is_on:
        from dengine_action.plumbing.safety import printable
        from dengine_action.plumbing.tracing import trace_to_stderr

        trace_to_stderr(printable)


_verbose = click.option(
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_trace,
    help="Log each command and each phase's time.",
)


def _options(*options: _Decorator) -> _Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dengine-action")
def dengine() -> None:
    """Turn a request into a TypeScript change that compiles.

    The model is any OpenAI-compatible server: set LLM_BASE_URL, LLM_API_KEY and LLM_MODEL.
    """


@dengine.command()
@click.argument("request", nargs=-1)
@_options(_repo, _files, _mode, _max_repairs, _max_tokens, _gate, _checks, _allow, _yes, _json, _verbose)
def run(request: tuple[str, ...], files: tuple[str, ...], **options: Any) -> int:
    """Make a change, gate it, and commit it. The request `fix` mends what the checks find."""
    from dengine_action.cli import commands

    return commands.carry_out(partial(commands.run, " ".join(request), files), **options)


@dengine.command()
@click.argument("request", nargs=-1, required=True)
@_options(
    _repo, _files, _mode, _max_repairs, _max_tokens, _gate, _checks, _allow, _needless_yes, _json, _verbose
)
def plan(request: tuple[str, ...], files: tuple[str, ...], **options: Any) -> int:
    """Show the selection, why, and the token ceiling."""
    from dengine_action.cli import commands

    return commands.carry_out(partial(commands.plan, " ".join(request), files), **options)


@dengine.command()
@click.argument("packages", nargs=-1, required=True, metavar="NAME[@VERSION]...")
@_options(
    _repo, _files, _mode, _max_repairs, _max_tokens, _gate, _checks, _allow, _needless_yes, _json, _verbose
)
def upgrade(packages: tuple[str, ...], files: tuple[str, ...], **options: Any) -> int:
    """Upgrade packages, mend what breaks, and commit it."""
    from dengine_action.cli import commands

    return commands.carry_out(partial(commands.upgrade, packages, files), **options)


@dengine.command()
@click.argument("branch")
@_options(_repo, _gate, _checks, _allow, _needless_yes, _json, _verbose)
def apply(branch: str, **options: Any) -> int:
    """Merge a held change, after gating it again. With --allow, finish a kept one."""
    from dengine_action.cli import commands

    return commands.carry_out(partial(commands.apply, branch), mode="fast", **options)


@dengine.command()
@click.argument("name")
@_options(_repo, _mode, _max_repairs, _max_tokens, _gate, _checks, _allow, _json, _verbose)
def task(name: str, **options: Any) -> int:
    """Run one task of .dengine.yml here."""
    from dengine_action.cli import commands

    return commands.carry_out(partial(commands.task, name), **options)


@dengine.command()
def demo() -> int:
    """See the whole pipeline on a small shop, with no key."""
    from dengine_action.cli.demo import show_demo

    return show_demo()


@dengine.command()
@_repo
@click.option("--uses", metavar="OWNER/REPO@REF", help="Where the action is hosted.")
def init(repo: Path, uses: str | None) -> int:
    """Write the workflows and .dengine.yml into a repo."""
    from dengine_action.cli.init import initialise

    return initialise(repo, uses)


@dengine.command()
@_options(_repo, _verbose)
def doctor(repo: Path) -> int:
    """Check git, Node, the compiler, the baseline and the model."""
    from dengine_action.cli.doctor import examine

    return examine(repo)


@dengine.command()
def action() -> int:
    """Handle a GitHub Actions event: the container's entry point."""
    from dengine_action.github.action import handle_event

    return handle_event()


def main() -> None:
    # A run is short and mostly imports: collecting less often saves a tenth of it.
    gc.set_threshold(200_000)
    # The worktree is prepared on a thread that mostly waits for git; it should not wait for us too.
    sys.setswitchinterval(0.0005)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = dengine.main(prog_name="dengine", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = error.exit_code
    except click.Abort:
        status = 2
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # All clean-up is done. An interrupted sweep may still have threads waiting for the model.
    os._exit(status or 0)
