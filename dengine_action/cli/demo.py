"""The real pipeline on a bundled shop, with recorded replies in the model's place."""

import shutil
from pathlib import Path
from typing import Any

import click
import yaml

from dengine_action.cli.commands import finish
from dengine_action.cli.delivery import deliver
from dengine_action.cli.terminal import Terminal
from dengine_action.context.request import Request
from dengine_action.model.recorded import serving
from dengine_action.result import EXIT_CODES, Result
from dengine_action.run import pipeline
from dengine_action.run.job import Job
from dengine_action.settings import Settings
from dengine_action.workspace.git import Git
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.scratch import scratch_folder
from dengine_action.workspace.snapshot import Snapshot

DEMO_DATA = Path(__file__).with_name("demo_data")


def show_demo() -> int:
    click.echo(
        "The model's replies are recorded, and their tokens are estimates. Git, npm and tsc really run."
    )
    with scratch_folder() as scratch:
        shutil.copytree(DEMO_DATA / "shop", scratch / "shop")
        for number, scene in enumerate(yaml.safe_load((DEMO_DATA / "scenes.yml").read_bytes()), 1):
            click.secho(f"\n{number}. {scene['heading']}", bold=True)
            click.secho(f'$ dengine run "{scene["request"]}"', fg="cyan")
            if _play(scene, scratch / "shop") != EXIT_CODES[scene["outcome"]]:
                return EXIT_CODES["error"]
    click.echo("\nOn your own repo: dengine init, then dengine doctor.")
    return 0


def _play(scene: dict[str, Any], folder: Path) -> int:
    terminal = Terminal()

    def work() -> Result:
        repo = _as_repo(folder)
        with serving(lambda request: request.reply(scene["replies"][request.kind])) as url:
            settings = Settings.model_validate(
                {"llm_base_url": url, "llm_api_key": "none", "llm_model": "recorded", "max_repairs": 0}
            )
            result = pipeline.run(
                Job(Request(scene["request"])), Snapshot(repo, repo.head()), settings, terminal
            )
        if result.receipt.calls:
            result = result.noting("(The model's part was a recorded reply.)")
        return deliver(result, repo, "main", settings, terminal)

    return finish(terminal, work)


def _as_repo(folder: Path) -> Repo:
    if (folder / ".git").exists():
        return Repo.containing(folder)
    git = Git(folder)
    git("init", "--initial-branch=main")
    git("add", ".")
    repo = Repo.containing(folder)
    git("update-ref", "HEAD", repo.commit(git("write-tree"), "The shop\n"))
    return repo
