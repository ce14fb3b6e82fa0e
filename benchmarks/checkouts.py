"""Tries the gate on any checkouts as a new user would: a fresh clone, default settings, two small edits."""

import json
import re
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from dengine_action.model.recorded import Incoming, serving
from dengine_action.source.kinds import DECLARATIONS, TYPESCRIPT, is_test
from dengine_action.source.layout import Layout
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.model import ScriptedModel
from tests.support.repos import API_KEY, DENGINE, block, clean_environment, git

EDITS = {"harmless": "// A note.\n", "breaking": 'export const probe: number = "text";\n\n'}

_ASIDE = re.compile(r"(?:^|/)(?:examples?|docs?|website|playground|templates?|fixtures?|\.\w+)/|\.gen\.")
_STATEMENT = re.compile(r"(?:\A|(?<=\n\n))(?:import|export) [^\n]+\n")


class Place(NamedTuple):
    path: str
    number: int
    line: str


def place_to_edit(checkout: Path, folder: str = "") -> Place:
    """The most imported source file, and its first statement that is unique."""
    repo = Repo.containing(checkout)
    layout = Layout(Snapshot(repo, repo.head()))
    sources = [it for it in layout.code_files if it.endswith(TYPESCRIPT) and not it.endswith(DECLARATIONS)]
    for path in sorted(sources, key=lambda it: (-len(layout.importers.get(it, ())), it)):
        is_aside = is_test(path) or _ASIDE.search(path) or not is_within(path, folder)
        text = "" if is_aside else layout.snapshot.text(path)
        for found in _STATEMENT.finditer(text):
            if text.count(found[0]) == 1 and "@ts-nocheck" not in text:
                return Place(path, text.count("\n", 0, found.start()) + 1, found[0])
    raise click.ClickException(f"{checkout} has no TypeScript file to edit.")


def try_edit(
    checkout: Path, place: Place, edit: str, *flags: str, repair: str = "", thinking: float = 0
) -> tuple[dict, str, float]:
    """The result, the trace and the seconds. The model puts `edit` above the line, and then `repair`."""
    path, number, line = place

    def propose(request: Incoming) -> str:
        time.sleep(thinking)
        return block(path, line, edit + line)

    repaired = block(path, line, repair + line) if repair else "NO_CHANGE It is as meant."
    command = [DENGINE, "run", "Make the change", f"--file={path}#{number}-{number}", "--json", "--verbose"]
    model = ScriptedModel().says(propose=propose, repair=repaired)
    with TemporaryDirectory() as scratch, serving(model) as url:
        git(scratch, "clone", "--quiet", checkout.resolve(), "clone")
        started = time.monotonic()
        done = subprocess.run(
            [*command, *flags],
            cwd=Path(scratch, "clone"),
            env=clean_environment(LLM_BASE_URL=url, LLM_API_KEY=API_KEY, LLM_MODEL="scripted"),
            capture_output=True,
            text=True,
        )
        return json.loads(done.stdout), done.stderr, time.monotonic() - started


def is_right(kind: str, result: dict, path: str) -> bool:
    if kind == "harmless":
        return result["outcome"] == "green" and path not in result["unchecked"]
    errors = {(it["file"], it["code"]) for it in result["diagnostics"]}
    return result["outcome"] == "red" and not result["was_already_red"] and (path, "TS2322") in errors


@click.command(help=__doc__)
@click.argument("checkouts", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--logs", type=click.Path(path_type=Path), help="Keep each result and trace in this folder.")
def main(checkouts: tuple[Path, ...], logs: Path | None) -> None:
    passed = 0
    for checkout in checkouts:
        place, cells, rights = place_to_edit(checkout), [], []
        for kind, edit in EDITS.items():
            result, trace, seconds = try_edit(checkout, place, edit)
            rights.append(is_right(kind, result, place.path))
            cells.append(f"{result['outcome']:8} {seconds:5.0f} s")
            if logs:
                logs.mkdir(parents=True, exist_ok=True)
                (logs / f"{checkout.name}-{kind}.json").write_text(json.dumps(result, indent=1))
                (logs / f"{checkout.name}-{kind}.log").write_text(trace)
        passed += all(rights)
        click.echo(
            f"{checkout.name:32}{'  '.join(cells)}  {'right' if all(rights) else 'WRONG'}  {place.path}"
        )
    click.echo(f"{passed} of {len(checkouts)} are green, then red.")
    raise SystemExit(passed < len(checkouts))


if __name__ == "__main__":
    main()
