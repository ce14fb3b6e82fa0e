import pytest
from hypothesis import settings

from dengine_action.model.recorded import serving
from tests.support.model import ScriptedModel
from tests.support.repos import make_repo

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=300)
settings.load_profile("seeded")


@pytest.fixture
def model():
    scripted = ScriptedModel()
    with serving(scripted) as scripted.url:
        yield scripted


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo")
