"""Writes the workflows and .dengine.yml into a repo, and says what is left to do."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path

import click

from dengine_action.cli.offers import offered_tasks
from dengine_action.node.store import ARCHIVE_NAME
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
_STORE_WORKFLOW = ".github/workflows/dengine-store.yml"
_NAME_THE_OWNER = "In .github/workflows, replace each OWNER with the account that hosts D-Engine."
_NEXT_STEPS = [
    "In Settings > Secrets and variables > Actions, add the secret LLM_API_KEY, "
    "and the variables LLM_MODEL and (unless it is OpenAI) LLM_BASE_URL.",
    PR_SETTING,
    "Run `dengine doctor`, then commit these files to the default branch.",
    "Comment on any issue: /dengine add a formatDate helper",
]
_STARTERS = Path(__file__).with_name("starters")


def initialise(directory: Path, uses: str | None) -> int:
    uses = uses or _installed_from() or PLACEHOLDER
    try:
        if not re.fullmatch(r"[\w./-]+@[\w./-]+", uses):
            raise Failure(f"--uses takes OWNER/REPO@REF, not {uses!r}.")
        repo = Repo.containing(directory)
        _write(repo.checkout, WORKFLOW, _workflow("workflow.yml", uses, repo.folder))
        # A workflow that was kept may not restore the store, and then it would be filled for nothing.
        if ARCHIVE_NAME.encode() in (repo.checkout / WORKFLOW).read_bytes():
            _write(repo.checkout, _STORE_WORKFLOW, _workflow("store.yml", uses, repo.folder))
        _write_settings(repo)
    except (Failure, OSError) as failure:
        click.echo(f"error: {failure}", err=True)
        return EXIT_CODES["error"]
    steps = [_NAME_THE_OWNER, *_NEXT_STEPS] if uses == PLACEHOLDER else _NEXT_STEPS
    click.echo("\nNext:\n" + "\n".join(f"  {number}. {step}" for number, step in enumerate(steps, 1)))
    return 0


def _workflow(starter: str, uses: str, folder: str) -> str:
    """Each starter ends in the inputs of D-Engine's step."""
    text = (_STARTERS / starter).read_text().replace(PLACEHOLDER, uses)
    return text + (
        f"          working_directory: {json.dumps(folder, ensure_ascii=False)}\n" if folder else ""
    )


def _write_settings(repo: Repo) -> None:
    present = [name for name in SETTINGS_FILES if (repo.checkout / name).exists()]
    tasks = offered_tasks(Layout(Snapshot(repo, "HEAD"))) if repo.commit_of("HEAD") else ""
    _write(repo.checkout, (present or SETTINGS_FILES)[0], (_STARTERS / "dengine.yml").read_text() + tasks)


def _write(root: Path, path: str, text: str) -> None:
    file = root / path
    if file.exists():
        click.echo(f"Kept {path}, which already exists.")
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    click.echo(f"Wrote {path}")


def _installed_from() -> str | None:
    """An install from a git URL records the repo and commit, which are also the action's."""
    origin = json.loads(distribution("dengine-action").read_text("direct_url.json") or "{}")
    place = re.fullmatch(r"(?:https|ssh)://[^/]+/([\w.-]+/[\w.-]+?)(?:\.git)?/?", origin.get("url", ""))
    return f"{place[1]}@{origin['vcs_info']['commit_id']}" if place and "vcs_info" in origin else None
