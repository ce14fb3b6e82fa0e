from dengine_action.workspace.git import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.repos import commit

LINES = "".join(f"line {number}\n" for number in range(9))


def test_a_changed_snapshot_is_what_git_holds(repo):
    base = Snapshot(Repo.containing(repo), commit(repo))

    draft = base.changed({"src/a.ts": None, "src/né w.ts": "caf\udce9\n", "package.json": "{}"})

    assert draft.entries == Snapshot(base.repo, draft.revision).entries
    assert base.differing(draft) == ["package.json", "src/a.ts", "src/né w.ts"]


def test_several_changes_to_one_file_are_all_replayed_or_conflict(repo):
    base = Snapshot(Repo.containing(repo), commit(repo, {"list.txt": LINES}))

    def step(old, new):
        return base.revision, base.changed({"list.txt": LINES.replace(old, new)}).revision

    together = base.replayed(step("line 1", "one"), step("line 4", "four"))

    assert together.text("list.txt") == LINES.replace("line 1", "one").replace("line 4", "four")
    assert base.replayed(step("line 1", "one"), step("line 1", "uno")) is None
