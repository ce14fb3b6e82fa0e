"""The program that fits the ranking weights."""

import numpy as np
import pytest

from benchmarks.commits import SIZES, commits_of, open_repo
from benchmarks.fit import MODELS, Choice, choices_of, fit, report
from benchmarks.recall import has_a_blind_spot
from dengine_action.workspace.snapshot import Snapshot
from tests.support.repos import make_repo
from tests.test_context import LEDGER
from tests.test_neighbours import TESTED
from tests.test_plan import commit

pytestmark = pytest.mark.slow


def drawn(weights, count):
    random = np.random.default_rng(0)
    tables = random.normal(size=(count, 8, len(weights)))
    return [Choice(it, np.eye(8)[np.argmax(it @ weights + random.gumbel(size=8))]) for it in tables]


def test_the_weights_behind_drawn_choices_are_found_again():
    assert fit(drawn([1.5, -0.7, 0], 1_000)) == pytest.approx([1.5, -0.7, 0], abs=0.15)


def test_a_repo_is_scored_by_weights_that_were_fitted_without_it():
    weights = np.eye(len(MODELS["tests"]))[0] * 50
    lines = list(report("tests", {"many": drawn(weights, 200), "contrary": drawn(-weights, 50)}))
    assert all("right first 0%; source" in line for line in lines[1:3])


def test_a_commit_gives_a_choice_of_file_chunk_and_test(tmp_path):
    folder = make_repo(tmp_path, LEDGER | TESTED, compiler=None)
    changes = {
        "src/ledger.ts": LEDGER["src/ledger.ts"].replace("amountDue)", "amountDue + 1)"),
        "src/tax.test.ts": TESTED["src/tax.test.ts"] + "\n",
    }
    commit(folder, changes, "Add a fee in settleInvoice")
    for model, [choice] in choices_of(folder, small=5, wide=5).items():
        assert choice.signs.shape[1] == len(MODELS[model])
        assert choice.right.sum() == 1 < len(choice.right)
    assert [*choices_of(folder, small=5, wide=5, models=["chunks"])] == ["chunks"]


@pytest.mark.parametrize(
    ("subject", "is_blind"), [("Add a fee in settleInvoice", False), ("Add a fee", True)]
)
def test_a_change_where_no_word_of_the_subject_stands_is_a_blind_spot(tmp_path, subject, is_blind):
    folder = make_repo(tmp_path, LEDGER, compiler=None)
    commit(
        folder, {"src/ledger.ts": LEDGER["src/ledger.ts"].replace("amountDue)", "amountDue + 1)")}, subject
    )
    repo = open_repo(folder)
    [found] = commits_of(repo, SIZES["small"])
    assert has_a_blind_spot(found, Snapshot(repo, "HEAD^")) == is_blind
