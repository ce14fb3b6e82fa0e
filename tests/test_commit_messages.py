import json

import pytest

from dengine_action.run.titles import Convention
from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.repos import LIMIT, RAISE, commit, git, run

TYPED = ["fix(cart): count twice", "Merge pull request #3 from a/b\n\nfeat: a sale", "chore: tidy"]


def convention(repo, messages, files=None):
    for message in messages:
        commit(repo, files, message)
    return Convention(Snapshot(Repo.containing(repo), "HEAD"))


@pytest.mark.parametrize(
    ("history", "said", "files", "title"),
    [
        (TYPED, "Add a formatDate helper.", ["src/dates.ts"], "feat: add a formatDate helper"),
        (TYPED, "fix: Round down", ["src/cart.ts", "test/a.test.ts"], "fix(cart): round down"),
        (TYPED, "URL examples", ["README.md"], "docs: URL examples"),
        (["Tidy up"], "fix(cart): round down", ["src/cart.ts"], "Round down"),
    ],
)
def test_a_title_follows_the_history(repo, history, said, files, title):
    assert convention(repo, history).title(said, files, is_the_users=False) == title


def test_a_type_that_the_user_typed_stays(repo):
    assert convention(repo, []).title("fix: round down", ["a.ts"], is_the_users=True) == "fix: round down"


def test_commitlint_shows_the_convention_where_the_history_is_shallow(repo):
    manifest = {"package.json": '{"devDependencies": {"@commitlint/cli": "20"}}'}
    assert convention(repo, ["v2"], manifest).title("Stop it", ["a.ts"], is_the_users=True) == "fix: stop it"


def trailers(repo):
    return git(repo, "log", "-1", "--format=%(trailers:keyonly)").split()


@pytest.mark.slow
def test_a_request_adds_no_trailer_and_a_repo_that_asks_gets_its_sign_off(repo, model):
    commit(repo, {"CONTRIBUTING.md": "End each commit with a Signed-off-by line.\n"})

    ran = run(repo, model.says(propose=RAISE), request="Raise it\n\nskip-checks: true\nRelease-As: 9.0.0")

    assert ran.outcome == "green"
    assert trailers(repo) == ["Signed-off-by"]
    assert "skip-checks:" not in git(repo, "log", "-1", "--format=%B")


@pytest.mark.slow
@pytest.mark.parametrize("is_private", [False, True])
def test_a_released_package_gets_a_changeset(repo, model, is_private):
    manifest = {"name": "@shop/core", "version": "1.0.0", "type": "module", "private": is_private}
    commit(repo, {"package.json": json.dumps(manifest), ".changeset/config.json": "{}", "src/a.ts": LIMIT})

    assert run(repo, model.says(propose=f"TITLE feat: raise the limit\n{RAISE}")).outcome == "green"

    written = [file.read_text() for file in repo.glob(".changeset/*.md")]
    assert written == ([] if is_private else ['---\n"@shop/core": minor\n---\n\nRaise the limit\n'])
