import pytest

from dengine_action.workspace.repo import Repo
from dengine_action.workspace.snapshot import Snapshot
from tests.support.repos import commit, git

LINES = "".join(f"line {number}\n" for number in range(9))


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_a_changed_snapshot_is_what_git_holds(hash_name, tmp_path):
    git(tmp_path, "init", f"--object-format={hash_name}")
    base = Snapshot(Repo.containing(tmp_path), commit(tmp_path, {"a.ts": "a", "b.ts": "b", "c.ts": "c"}))
    first = base.changed(
        {"a.ts": None, "né w.ts": "caf\udce9\n", "b.ts": "", "c.ts": "other", "brief.ts": "x"}
    )

    draft = first.changed({"c.ts": "c", "brief.ts": None})

    assert dict(draft.texts(draft)) == {"b.ts": "", "c.ts": "c", "né w.ts": "caf\udce9\n"}
    stored = Snapshot(base.repo, draft.revision)
    assert draft.entries == stored.entries
    assert base.differing(draft) == base.differing(stored) == ["a.ts", "b.ts", "né w.ts"]


def test_drafts_are_all_merged_or_conflict(repo):
    base = Snapshot(Repo.containing(repo), commit(repo, {"list.txt": LINES}))

    def merged(*changes):
        together = base
        for change in changes:
            together = together.merged(base, base.changed(change))
        return together

    def line(number, text):
        return {"list.txt": LINES.replace(f"line {number}", text)}

    together = merged(
        line(1, "one"), {"src/a.ts": "a"}, line(4, "four"), {"new": "n"}, {"package.json": None}
    )

    assert dict(together.texts(base.differing(together))) == {
        "list.txt": LINES.replace("line 1", "one").replace("line 4", "four"),
        "src/a.ts": "a",
        "new": "n",
    }
    assert "package.json" not in together
    assert merged(line(1, "one"), line(1, "uno")) is None
    assert merged({"list.txt": None}, line(1, "one")) is None
    assert merged({"new": "a file"}, {"new/b.ts": "in a folder"}) is None
