"""Unattended runs. Each night is a fresh clone."""

import json
import re
import threading

import pytest

from tests.support.repos import BREAK, LIMIT, RAISE, block, git

pytestmark = pytest.mark.slow

REQUEST = "Raise the limit"
SWEEP = "tasks:\n  docs:\n    request: Document the export\n    each: ['src/f*.ts']\n    limit: 3\n"


def test_one_pr_which_stays_declined(on_gitea, model):
    project = on_gitea
    model.says(propose=RAISE)

    first, second = project.night(request=REQUEST), project.night(request=REQUEST)
    (pull,) = project.pulls
    project.api("PATCH", f"/pulls/{pull['number']}", state="closed")
    git(project.clone, "push", "--quiet", "origin", f":{pull['head']['ref']}")
    third = project.night(request=REQUEST)

    assert (first.status, first.outcome, first.outputs["pr_url"]) == (0, "green", pull["html_url"]), first
    assert pull["html_url"] in first.summary
    assert (second.outcome, second.outputs["pr_url"], third.outcome) == (
        "no_change",
        pull["html_url"],
        "no_change",
    )
    assert (len(project.pulls), model.kinds) == (1, ["propose"])


def test_a_conflicting_pr_is_refreshed_unless_a_person_has_committed_to_it(on_gitea, model):
    project, moved = on_gitea, LIMIT.replace("limit", "most")
    model.says(propose=[RAISE, block("src/a.ts", moved, moved.replace("1", "2"))])
    branch = project.night(request=REQUEST).outputs["branch"]
    project.push("main", {"src/a.ts": moved})

    refreshed = project.night(request=REQUEST)
    assert (refreshed.outcome, project.show(branch, "src/a.ts")) == ("green", moved.replace("1", "2")), (
        refreshed
    )
    theirs = project.push(branch, {"src/mine.ts": "export {};\n"})
    project.push("main", {"src/a.ts": LIMIT.replace("1", "7")})
    left_alone = project.night(request=REQUEST)

    assert (left_alone.outcome, project.branches[branch]) == ("no_change", theirs)
    assert (len(project.pulls), len(model.kinds)) == (1, 2)


def test_a_failing_task_keeps_one_issue_and_is_paid_for_only_when_its_inputs_change(on_gitea, model):
    project = on_gitea
    model.says(propose=[BREAK, BREAK, RAISE])
    inputs = {"request": REQUEST, "max_repairs": 0, "files": "src/a.ts"}

    first = project.night(**inputs)
    project.push("main", {"README.md": "Unrelated\n"})
    second = project.night(**inputs)
    assert [(it.status, it.outcome) for it in (first, second)] == [(1, "red")] * 2
    assert (len(model.kinds), second.outputs["tokens"]) == (1, "0")
    project.night(**inputs, llm_model="another")
    (issue,) = project.issues
    assert (len(model.kinds), issue["state"]) == (2, "open") and "TS2322" in issue["body"]
    project.push("main", {"src/a.ts": f"// Changed\n{LIMIT}"})

    assert project.night(**inputs, llm_model="another").outcome == "green"
    assert [issue["state"] for issue in project.issues] == ["closed"]


@pytest.mark.parametrize("nights", [3, pytest.param(30, marks=pytest.mark.exhaustive)])
def test_nights_cost_tokens_only_on_the_first(on_github, model, nights):
    project = on_github
    project.push(
        "main",
        {
            ".dengine.yml": "max_repairs: 0\ntasks:\n"
            + "".join(f"  {it}:\n    request: Be {it}\n" for it in ("green", "red", "done"))
        },
    )
    replies = {"green": RAISE, "red": BREAK, "done": "NO_CHANGE It is."}
    model.says(propose=lambda request: replies[request.prompt.split()[-1]])

    tokens = [int(project.night(task="all").outputs["tokens"]) for _ in range(nights)]

    assert tokens[0] > 0 and tokens[1:] == [0] * (nights - 1)
    assert (len(model.kinds), len(project.pulls), len(project.issues)) == (3, 1, 1)
    assert len(git(project.forge.bare, "for-each-ref", "refs/dengine/").splitlines()) == 3


def documenting(request):
    path = re.search(r"only for (\S+)\.", request.prompt)[1]
    line = f"export const {path[4:6]}: number = 1;\n"
    return block(path, line, line.replace("1;", "'';") if "f1" in path else f"/** One. */\n{line}")


def sweep_files(count):
    return {f"src/f{n}.ts": f"export const f{n}: number = 1;\n" for n in range(count)} | {
        ".dengine.yml": SWEEP
    }


def test_a_sweep_puts_the_files_that_pass_in_one_pr_and_goes_on_from_there(on_gitea, model):
    project = on_gitea
    project.push("main", sweep_files(5))
    together = threading.Barrier(3, timeout=60)
    model.says(
        propose=lambda request: (together.wait(), documenting(request))[1],
        repair="NO_CHANGE It cannot be done.",
    )

    first = project.night(task="docs")
    assert (first.outcome, first.result["files"]) == ("green", ["src/f0.ts", "src/f2.ts"]), first
    assert "src/f1.ts" in project.pulls[0]["body"] and "src/f1.ts" in project.issues[0]["body"]
    assert (project.night(task="docs").outputs["tokens"], len(project.pulls)) == ("0", 1)
    project.api("POST", f"/pulls/{project.pulls[0]['number']}/merge", Do="squash")
    model.says(propose=documenting)
    second = project.night(task="docs")

    assert (second.result["files"], len(project.pulls), len(project.issues)) == (
        ["src/f3.ts", "src/f4.ts"],
        2,
        1,
    ), second
    assert model.kinds.count("propose") == 5


def test_a_declined_sweep_never_offers_those_files_again(on_github, model):
    project = on_github
    project.push("main", sweep_files(4) | {"src/f1.ts": None})
    model.says(propose=documenting)
    project.night(task="docs")
    project.api("PATCH", "/pulls/1", state="closed")
    project.push(
        "main",
        {"src/f0.ts": "export const f0: number = 1;\n\n", "src/f5.ts": "export const f5: number = 1;\n"},
    )

    assert project.night(task="docs").result["files"] == ["src/f5.ts"]


def test_a_merged_task_is_asked_once_more_and_then_rests(on_gitea, model):
    project = on_gitea
    model.says(propose=[RAISE, "NO_CHANGE It is 2."])
    project.api("POST", f"/pulls/{project.night(request=REQUEST).outputs['pr_number']}/merge", Do="merge")

    assert [project.night(request=REQUEST).outcome for _ in range(2)] == ["no_change"] * 2
    assert len(model.kinds) == 2


def test_a_reworded_task_may_follow_a_declined_pr(on_github, model):
    project = on_github
    model.says(propose=RAISE)
    project.push("main", {".dengine.yml": "tasks:\n  limit:\n    request: Raise it\n"})
    project.night(task="limit")
    project.api("PATCH", "/pulls/1", state="closed")
    project.push("main", {".dengine.yml": "tasks:\n  limit:\n    request: Raise it to 2\n"})

    assert (project.night(task="limit").outcome, len(project.pulls)) == ("green", 2)


@pytest.mark.parametrize(
    ("task", "status", "said"), [("list", 0, "lists the tasks"), ("dcos", 2, "It has: docs")]
)
def test_task_names(on_github, task, status, said):
    on_github.push("main", {".dengine.yml": SWEEP})

    job = on_github.night(task=task)

    assert (job.status, json.loads(job.outputs["tasks"])) == (status, ["docs"]) and said in job.log


def test_a_sweep_by_the_compiler_needs_no_key(on_github):
    files = {f"src/f{n}.ts": "import { limit } from './a.js';\nexport {};\n" for n in range(4)}
    on_github.push(
        "main", files | {".dengine.yml": SWEEP.replace("Document the export", "Remove unused imports")}
    )

    job = on_github.night(task="docs", llm_api_key="")

    assert (job.outcome, job.result["files"], job.outputs["tokens"]) == ("green", [*files][:3], "0"), job


def test_an_app_in_a_subfolder(on_github, model):
    project = on_github
    config = project.show("main", "tsconfig.json")
    project.push(
        "main",
        {
            "web/tsconfig.json": config,
            "web/src/a.ts": LIMIT,
            "web/.dengine.yml": "test_command: grep 2 src/a.ts\n",
        },
    )
    model.says(propose=RAISE.replace("src/", "web/src/"))

    job = project.night(request=REQUEST, working_directory="web", files="src/a.ts")

    assert (job.outcome, job.result["files"]) == ("green", ["web/src/a.ts"]), job
    assert "test_command: grep 2 src/a.ts" in job.result["checks"]


def test_a_red_base_stops_a_sweep_without_using_up_its_files(on_github, model):
    project = on_github
    project.push(
        "main", sweep_files(5) | {"src/f1.ts": None, "src/old.ts": "export const old: string = 1;\n"}
    )
    model.says(propose=documenting)

    assert [project.night(task="docs").outcome for _ in range(2)] == ["red"] * 2
    assert len(model.kinds) == 3
    project.push("main", {"src/old.ts": None})
    assert project.night(task="docs").result["files"] == ["src/f0.ts", "src/f2.ts", "src/f3.ts"]


def test_a_sweep_whose_refresh_fails_pays_once_and_can_still_be_declined(on_github, model):
    project, line = on_github, "export const f0: number = 1;\n"
    project.push("main", sweep_files(1))
    model.says(propose=[documenting, block("src/f0.ts", line.replace("1", "5"), line.replace("1", "''"))])
    project.night(task="docs", max_repairs=0)
    project.push("main", {"src/f0.ts": line.replace("1", "5")})

    assert [project.night(task="docs", max_repairs=0).outcome for _ in range(2)] == ["red", "no_change"]
    project.api("PATCH", "/pulls/1", state="closed")
    project.push("main", {"src/f0.ts": line})
    project.night(task="docs", max_repairs=0)
    assert (len(model.kinds), len(project.pulls)) == (2, 1)


def test_a_red_base_is_looked_at_again_for_free(on_github, model):
    project = on_github
    project.push("main", {"src/use.ts": "export { b } from './lib.js';\n", "src/lib.ts": "export {};\n"})
    model.says(propose=RAISE)

    def night_after(files):
        project.push("main", files)
        return project.night(request=REQUEST, files="src/a.ts").outcome, len(model.kinds)

    assert [night_after({"README.md": text}) for text in "ab"] == [("red", 1)] * 2
    assert night_after({"src/lib.ts": "export const b = 1;\n"}) == ("green", 2)
