"""What users install does the main job, in a venv of its own and far from this checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import repos
from tests.support.fake_github import running_fake_github
from tests.support.project import Project
from tests.support.repos import LIMIT, RAISE, files_of, git, repo_of_ours, run

UV = Path(sys.executable).with_name("uv")


def uv(folder, *arguments):
    subprocess.run([UV, "--quiet", *arguments], cwd=folder, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", pytest.param("git", marks=pytest.mark.exhaustive)])
def test_an_install_runs_the_command_and_the_action(way, repo, model, tmp_path, monkeypatch):
    source, venv = repo_of_ours(tmp_path / "source"), tmp_path / "venv"
    shipped = files_of(source / "dengine_action")
    if way == "wheel":
        uv(source, "build", "--python", sys.executable)
    wanted = next(source.glob("dist/*.whl")) if way == "wheel" else f"git+{source.as_uri()}@main"
    uv(tmp_path, "venv", "--python", sys.executable, venv)
    uv(tmp_path, "pip", "install", "--python", venv, wanted)
    shutil.rmtree(source)
    monkeypatch.setattr(repos, "DENGINE", str(venv / "bin/dengine"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    model.says(propose=RAISE)

    assert files_of(next(venv.glob("lib/*/site-packages/dengine_action"))) == shipped
    ran = run(repo, model)
    assert (ran.status, ran.outcome) == (0, "green"), ran
    assert git(repo, "show", f"{ran.result['commit']}:src/a.ts") == LIMIT.replace("1", "2").strip()
    with running_fake_github(tmp_path / "github") as forge:
        project = Project(forge, model, tmp_path)
        job = project.command(project.open_issue(), "/dengine raise limit in src/a.ts")
        assert (job.outcome, job.outputs["pr_url"]) == ("green", project.pulls[0]["html_url"]), job
    # The bytecode shows that it was this copy that ran.
    assert list(venv.glob("lib/*/site-packages/dengine_action/github/__pycache__"))
