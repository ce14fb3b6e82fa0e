"""`/dengine rebase`."""

import json
import re

import pytest

from tests.support.repos import LIMIT, RAISE, block, commit, git

pytestmark = pytest.mark.slow

RAISED, RENAMED = LIMIT.replace("1", "2"), LIMIT.replace("limit", "most")


def own_pull(project, model, reply=RAISE, options=""):
    model.says(propose=reply)
    job = project.command(project.open_issue(), f"/dengine {options} raise the limit for gold members")
    assert job.outcome == "green", job
    model.requests.clear()
    return project.pulls[-1], job.outputs["branch"]


def resolving(path, text):
    conflict = re.compile(r"(?ms)^<<<<<<< PR\n.*?^>>>>>>> base\n")
    return lambda request: block(path, conflict.search(request.prompt)[0], text)


def parents(project, branch):
    git(project.clone, "fetch", "--quiet", "origin", branch)
    return git(project.clone, "log", "-1", "--format=%P", "FETCH_HEAD").split()


def test_a_clean_merge_is_free_and_a_conflict_is_all_that_the_model_sees(on_gitea, model):
    project = on_gitea
    pull, branch = own_pull(project, model)
    project.push("main", {"src/b.ts": "export const unrelated = 1;\n"})
    for _ in range(40):
        commit(project.clone)
    git(project.clone, "push", "--quiet", "origin", "HEAD:main")
    before = project.branches

    clean = project.command(pull, "/dengine rebase")

    assert (clean.outcome, model.kinds) == ("green", []), clean
    assert parents(project, branch) == [before[branch], before["main"]]
    assert project.command(pull, "/dengine rebase").outcome == "no_change"

    main = project.push("main", {"src/a.ts": RENAMED})
    model.says(propose=resolving("src/a.ts", RENAMED.replace("1", "2")))
    resolved = project.command(pull, "/dengine rebase please")

    assert (resolved.outcome, model.kinds, parents(project, branch)[1]) == ("green", ["propose"], main), (
        resolved
    )
    assert project.show(branch, "src/a.ts") == RENAMED.replace("1", "2")
    prompt = model.prompt("propose")
    assert f"<<<<<<< PR\n{RAISED}||||||| before\n{LIMIT}=======\n{RENAMED}>>>>>>> base" in prompt
    assert "for gold members" in prompt and "unrelated" not in prompt


def test_a_conflict_in_a_file_that_the_pr_renamed_is_resolved(on_github, model):
    project, rest = on_github, "".join(f"export const v{n} = {n};\n" for n in range(9))
    project.push("main", {"src/old.ts": LIMIT + rest})
    pull = project.open_pull("work", {"src/old.ts": None, "src/new.ts": RAISED + rest})
    project.push("main", {"src/old.ts": RENAMED + rest})
    model.says(propose=resolving("src/new.ts", RENAMED.replace("1", "2")))

    job = project.command(pull, "/dengine rebase", push_to_pr="true")

    assert (job.outcome, model.kinds) == ("green", ["propose"]), job
    assert project.show("work", "src/new.ts") == RENAMED.replace("1", "2") + rest
    assert "old.ts" not in git(project.clone, "ls-tree", "-r", "FETCH_HEAD")


def test_no_marker_survives_where_no_compiler_looks(on_github, model):
    project = on_github
    project.push("main", {"notes.md": "Title\n=======\n\nThe limit is 1.\n"})
    pull, branch = own_pull(
        project, model, block("notes.md", "The limit is 1.\n", "It is 2.\n"), "--file notes.md"
    )
    project.push("main", {"notes.md": "Title\n=======\n\nThe most is 1.\n"})
    tip = project.branches[branch]
    half_done = block("notes.md", "<<<<<<< PR\nIt is 2.\n||||||| before\nThe limit is 1.\n", "")
    model.says(propose=["NO_CHANGE It is fine.", half_done, resolving("notes.md", "The most is 2.\n")])

    assert [project.command(pull, "/dengine rebase").outcome for _ in range(2)] == ["rejected"] * 2
    assert project.branches[branch] == tip and "marker is left" in project.replies(pull)[1]
    assert project.command(pull, "/dengine rebase", signed_commits="true").outcome == "green"
    assert project.show(branch, "notes.md") == "Title\n=======\n\nThe most is 2.\n"
    assert parents(project, branch) == [tip, project.branches["main"]]


def test_a_merge_is_gated_and_what_the_model_cannot_resolve_costs_nothing(on_github, model):
    project = on_github
    pull, branch = own_pull(project, model, block("src/a.ts", LIMIT, RENAMED))
    tip = project.push(branch, {})
    project.push("main", {"src/b.ts": "export { limit } from './a.js';\n"})
    assert project.command(pull, "/dengine rebase", max_repairs=0).outcome == "red"
    project.push("main", {"src/a.ts": None, "src/b.ts": "export {};\n"})
    theirs = project.open_pull("work", {"src/c.ts": "export {};\n"})

    assert [project.command(it, "/dengine rebase").outcome for it in (pull, theirs)] == [
        "rejected",
        "ignored",
    ]
    assert (model.kinds, project.branches[branch]) == ([], tip) and "with git" in project.replies(pull)[1]


def test_the_package_manager_resolves_a_lock_file(on_github, model):
    project = on_github

    def manifests(**fields):
        manifest = {"name": "shop", "private": True, "type": "module", "version": "1.0.0"} | fields
        root = {key: manifest[key] for key in ("name", "version")}
        lock = root | {"lockfileVersion": 3, "requires": True, "packages": {"": root}}
        return {
            "package.json": json.dumps(manifest, indent=2),
            "package-lock.json": json.dumps(lock, indent=2),
        }

    project.push("main", manifests())
    pull, branch = own_pull(project, model)
    project.push(branch, manifests(name="store"))
    project.push("main", manifests(version="2.0.0"))

    job = project.command(pull, "/dengine rebase")

    assert (job.outcome, model.kinds) == ("green", []), job
    assert json.loads(project.show(branch, "package-lock.json"))["packages"][""] == {
        "name": "store",
        "version": "2.0.0",
    }
