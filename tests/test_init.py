"""The workflows that `dengine init` writes."""

import pytest
import yaml

from tests.support.repos import ROOT, commit, dengine, write

pytestmark = pytest.mark.slow


def written(repo):
    return {file.name: yaml.safe_load(file.read_text()) for file in (repo / ".github/workflows").iterdir()}


def test_they_are_the_examples(repo):
    assert "replace each OWNER" in dengine(repo, "init").stdout

    assert written(repo) == {
        name: yaml.safe_load((ROOT / "examples" / example).read_text())
        for name, example in {"dengine.yml": "comments.yml", "dengine-store.yml": "package-store.yml"}.items()
    }


def test_both_name_the_action_and_the_projects_folder(repo):
    commit(repo, {"wéb: 1/package.json": "{}"})

    dengine(repo / "wéb: 1", "init", "--uses", "acme/d-engine@v1", TMPDIR=repo.parent)

    steps = [job["steps"][-1] for it in written(repo).values() for job in it["jobs"].values()]
    assert [(it["uses"], it["with"]["working_directory"]) for it in steps] == [
        ("acme/d-engine@v1", "wéb: 1")
    ] * 2


def test_no_store_is_filled_for_a_workflow_that_does_not_restore_it(repo):
    write(repo, {".github/workflows/dengine.yml": "name: Mine\n"})

    assert dengine(repo, "init").status == 0
    assert written(repo) == {"dengine.yml": {"name": "Mine"}}
