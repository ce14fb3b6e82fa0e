"""Writes the workflow and .dengine.yml into a repo, and says what is left to do."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path

import click

from dengine_action.cli.offers import offered_tasks
from dengine_action.result import EXIT_CODES, Failure
from dengine_action.settings import SETTINGS_FILES
from dengine_action.source.layout import Layout
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot

WORKFLOW = ".github/workflows/dengine.yml"
PLACEHOLDER = "OWNER/d-engine@v1"
PR_SETTING = (
    'In Settings > Actions > General, turn on "Allow GitHub Actions to create and approve pull requests". '
    "It is off by default."
)
_STARTERS = Path(__file__).with_name("starters")


def initialise(directory: Path, uses: str | None) -> int:
    try:
        repo = Repo.containing(directory)
        uses = uses or _installed_from() or PLACEHOLDER
        if not re.fullmatch(r"[\w./-]+@[\w./-]+", uses):
            raise Failure(f"--uses takes OWNER/REPO@REF, not {uses!r}.")
        workflow = (_STARTERS / "workflow.yml").read_text().replace(PLACEHOLDER, uses)
        if repo.folder:
            workflow += f"          working_directory: {json.dumps(repo.folder)}\n"
        _write(repo.checkout, WORKFLOW, workflow)
        present = [name for name in SETTINGS_FILES if (repo.checkout / name).exists()]
        tasks = offered_tasks(Layout(Snapshot(repo, "HEAD"))) if repo.commit_of("HEAD") else ""
        _write(repo.checkout, (present or SETTINGS_FILES)[0], (_STARTERS / "dengine.yml").read_text() + tasks)
    except (Failure, OSError) as failure:
        click.echo(f"error: {failure}", err=True)
        return EXIT_CODES["error"]
    steps = [
        *(
            [f"In {WORKFLOW}, replace OWNER with the account that hosts D-Engine."]
            if uses == PLACEHOLDER
            else []
        ),
        "In Settings > Secrets and variables > Actions, add the secret LLM_API_KEY, "
        "and the variables LLM_MODEL and (unless it is OpenAI) LLM_BASE_URL.",
        PR_SETTING,
        "Run `dengine doctor`, then commit both files to the default branch.",
        "Comment on any issue: /dengine add a formatDate helper",
    ]
    click.echo("\nNext:\n" + "\n".join(f"  {number}. {step}" for number, step in enumerate(steps, 1)))
    return 0


def _write(root: Path, path: str, text: str) -> None:
    file = root / path
    if file.exists():
        click.echo(f"Kept {path}, which already exists.")
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    click.echo(f"Wrote {path}")


def _installed_from() -> str | None:
    """An install from a git URL records the repo and commit, which are also the action's."""
    origin = json.loads(distribution("dengine-action").read_text("direct_url.json") or "{}")
    place = re.fullmatch(r"(?:https|ssh)://[^/]+/([\w.-]+/[\w.-]+?)(?:\.git)?/?", origin.get("url", ""))
    return f"{place[1]}@{origin['vcs_info']['commit_id']}" if place and "vcs_info" in origin else None
