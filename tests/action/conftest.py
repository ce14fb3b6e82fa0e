import pytest

from tests.support.fake_github import running_fake_github
from tests.support.gitea import running_gitea
from tests.support.project import Project


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def on_gitea(gitea, model, tmp_path):
    return Project(gitea, model, tmp_path)


@pytest.fixture
def on_github(model, tmp_path):
    with running_fake_github(tmp_path / "github") as fake:
        yield Project(fake, model, tmp_path)


@pytest.fixture(params=["on_gitea", "on_github"])
def on_either(request):
    return request.getfixturevalue(request.param)
