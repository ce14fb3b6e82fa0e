import pytest
from hypothesis import settings

from dengine_action.model.recorded import serving
from tests.support.model import ScriptedModel
from tests.support.repos import ROOT, make_repo

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=300)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The slowest tests are listed in one place, which keeps the suite's time easy to steer."""
    slowest = (ROOT / "tests/exhaustive.txt").read_text().splitlines()
    for item in items:
        if item.name in slowest:
            item.add_marker(pytest.mark.exhaustive)


@pytest.fixture
def model():
    scripted = ScriptedModel()
    with serving(scripted) as scripted.url:
        yield scripted


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo")
