"""Times each feature through the command line and the action, as whole processes, beside the bare compile."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from dengine_action.edits.document import Document
from dengine_action.edits.reply import Block
from dengine_action.model.recorded import Incoming, serving
from dengine_action.result import Refusal
from tests.support import repos
from tests.support.fake_github import running_fake_github
from tests.support.model import ScriptedModel
from tests.support.project import Project

PROBE = "export const speedProbe: number = 1;\n"
WRONG = PROBE.replace("1", "''")
ASK = "Raise the speed probe to 2"
RENAME = "Rename speedProbe to paceProbe"
SWEEP_FILES = 200
SLOW_MODEL_SECONDS = 5


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Feature:
    name: str
    compiles: int
    """How many the gate needs."""
    command_line: Callable[[], Timing]
    action: Callable[[], Timing]


def generated_files(count: int) -> dict[str, str]:
    """Modules of about 60 lines, each importing another."""
    functions = "".join(
        f"export function step{n}_ID(values: number[]): number {{\n"
        f"  const kept = values.filter((value) => value > {n});\n"
        "  return kept.reduce((sum, value) => sum + value, 0) + inherited([1]);\n}\n\n"
        for n in range(12)
    )
    files = {"src/m0/part0.ts": "export const step0_0 = (values: number[]): number => values.length;\n"}
    for n in range(1, count):
        parent = n // 2
        source = f'import {{ step0_{parent} as inherited }} from "../m{parent // 50}/part{parent}.js";\n\n'
        files[f"src/m{n // 50}/part{n}.ts"] = source + functions.replace("ID", str(n))
    return files


def timed(process: "subprocess.Popen[str]", expected: str) -> Timing:
    """The memory is the Python process's own peak, which only Linux shows."""
    started, peak = time.monotonic(), 0
    with ThreadPoolExecutor(1) as pool:
        ending = pool.submit(lambda: (process.communicate(), time.monotonic()))
        while not wait([ending], timeout=0.05).done:
            with suppress(OSError, IndexError):
                peak = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0])
    (stdout, stderr), ended = ending.result()
    if expected not in stdout:
        raise SystemExit(f"Expected {expected!r}:\n{stdout[-3000:]}\n{stderr[-3000:]}")
    return Timing(ended - started, peak / 1024)


class Bench:
    def __init__(self, project: Project, file: str, compile_command: str) -> None:
        self._project, self._repo, self._model = project, project.clone, project.model
        self._file = file
        self._compile_command = compile_command
        self._text = (self._repo / file).read_text()
        sweep = {
            "request": "Add a header comment",
            "each": [f"{Path(file).parts[0]}/**/*.ts"],
            "limit": SWEEP_FILES,
        }
        settings = json.dumps({"tasks": {"sweep": sweep}})
        self._green = repos.commit(self._repo, {file: f"{self._text}\n{PROBE}", ".dengine.yml": settings})
        self._red = repos.commit(self._repo, {file: f"{self._text}\n{WRONG}"})
        repos.git(
            self._repo,
            "push",
            "-q",
            "origin",
            f"{self._green}:refs/heads/main",
            f"{self._red}:refs/heads/red",
        )
        self._red_pull = project.api("POST", "/pulls", title="Red", head="red", base="main")

    def features(self) -> Iterator[Feature]:
        def both(name: str, request: str, delay: float = 0) -> Feature:
            return Feature(
                name,
                1,
                partial(self._cli, "green:", "run", request, delay=delay),
                partial(self._action, "green:", f"/dengine {request}", delay=delay),
            )

        yield Feature(
            "--help; no command",
            0,
            partial(self._cli, "Usage", "--help"),
            partial(self._action, "ignored:", "Thanks"),
        )
        yield Feature(
            "plan",
            0,
            partial(self._cli, "planned:", "plan", ASK),
            partial(self._action, "planned:", f"/dengine plan {ASK}"),
        )
        yield both("run", ASK)
        yield both("run, less a 5 s model", ASK, SLOW_MODEL_SECONDS)
        yield Feature("apply", 1, self._apply_here, self._apply_in_a_thread)
        yield Feature(
            "fix",
            2,
            partial(self._cli, "green:", "run", "fix", at=self._red),
            partial(self._action, "green:", "/dengine fix", self._red_pull),
        )
        yield both("rename", RENAME)
        yield Feature("sweep", 1, partial(self._cli, "green:", "task", "sweep"), self._sweep_on_a_schedule)

    def _reset(self, commit: str, delay: float = 0) -> None:
        def propose(request: Incoming) -> str:
            time.sleep(delay)
            if swept := re.search(r"only for (.+)\.$", request.prompt):
                return _with_a_header(swept[1], request.prompt)
            return repos.block(
                self._file, WRONG if WRONG in request.prompt else PROBE, PROBE.replace("1", "2")
            )

        self._model.says(select=f"{self._file}#speedProbe", propose=propose).requests.clear()
        repos.git(self._repo, "reset", "-q", "--hard", commit)

    def compile(self) -> Timing:
        self._reset(self._green)
        # D-Engine spares its compiler the extra certificates, so the yardstick goes without them too.
        set_up = "PATH=node_modules/.bin:$PATH; unset NODE_EXTRA_CA_CERTS"
        command = f"{set_up}; {self._compile_command} && echo compiled"
        return timed(
            subprocess.Popen(
                command, shell=True, cwd=self._repo, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
            ),
            "compiled",
        )

    def _cli(self, expected: str, *arguments: str, at: str = "", delay: float = 0) -> Timing:
        self._reset(at or self._green, delay)
        _forget_records(self._repo)
        timing = timed(repos.start_dengine(self._repo, *arguments, model=self._model), expected)
        return Timing(timing.seconds - delay, timing.megabytes)

    def _action(self, expected: str, comment: str, thread: Any = None, delay: float = 0) -> Timing:
        return self._job(
            expected, self._project.comment(thread or self._project.open_issue(), comment), {}, delay
        )

    def _job(self, expected: str, event: Any, inputs: dict[str, str], delay: float = 0) -> Timing:
        self._reset(self._green, delay)
        variables = self._project.runner_variables(self._project.folder / "job", self._repo, event, inputs)
        timing = timed(repos.start_dengine(self._repo, "action", **variables), expected)
        return Timing(timing.seconds - delay, timing.megabytes)

    def _apply_here(self) -> Timing:
        self._cli("held:", "run", ASK, "--mode=shadow")
        return self._cli("green:", "apply", repos.git(self._repo, "branch", "--list", "dengine/*").split()[0])

    def _apply_in_a_thread(self) -> Timing:
        issue = self._project.open_issue()
        self._action("held:", f"/dengine --mode shadow {ASK}", issue)
        return self._action("green:", "/dengine apply", issue)

    def _sweep_on_a_schedule(self) -> Timing:
        timing = self._job(
            "green:", ("schedule", {"repository": {"default_branch": "main"}}), {"task": "sweep"}
        )
        self._project.api("PATCH", f"/pulls/{self._project.pulls[-1]['number']}", state="closed")
        repos.git(self._project.forge.bare, "branch", "-D", "dengine/task-sweep")
        _forget_records(self._project.forge.bare)
        return timing


def _forget_records(repo: Path) -> None:
    repos.git(repo, "update-ref", "-d", "refs/dengine/records/task-sweep")


def _with_a_header(path: str, prompt: str) -> str:
    """Above the first shown import or export that is unique."""
    lines = prompt.partition(f"\n{path}\n")[2].partition("\n```\n\n")[0].splitlines()
    line = next((it for it in lines if it.startswith(("import ", "export ")) and lines.count(it) == 1), None)
    return (
        repos.block(path, f"{line}\n", f"// Swept.\n{line}\n") if line else "NO_CHANGE It has no such line."
    )


def failed_fuzzy_search() -> None:
    text = "".join(generated_files(810).values())
    search = [f"  const missing{n} = values.map((value) => value * {n}).join(', ');" for n in range(20)]
    document = Document("big.ts", text, range(10**6))
    started = time.monotonic()
    with suppress(Refusal):
        document.apply(Block("big.ts", (*search, "=======", "gone"), (len(search),)))
        raise SystemExit("The search was meant to fail.")
    print(f"A failed fuzzy search in {text.count(chr(10)):,} lines: {time.monotonic() - started:.2f} s")


def _subject(options: argparse.Namespace, folder: Path) -> tuple[str, str]:
    """Makes the repo, and returns the file to edit and the bare compile."""
    if options.repo:
        shutil.copytree(options.repo, folder, symlinks=True)
        repos.git(folder, "checkout", "-q", "-B", "main")
        return options.file, options.compile
    files = generated_files(options.generate) if options.generate else repos.shop_files()
    repos.make_repo(folder, files, options.typescript)
    file = "src/m0/part7.ts" if options.generate else "src/utils.ts"
    return file, "node node_modules/typescript/bin/tsc --noEmit"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "repo", nargs="?", help="a green repo with node_modules; it is copied. Default: the shop"
    )
    parser.add_argument("--file", help="the module of that repo to edit")
    parser.add_argument("--compile", default="tsc --noEmit", help="the compile that its gate needs")
    parser.add_argument("--generate", type=int, metavar="N", help="use a generated repo of N files")
    parser.add_argument("--typescript", type=int, choices=(5, 6, 7), default=5)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows to measure")
    options = parser.parse_args()
    failed_fuzzy_search()
    model = ScriptedModel()
    with tempfile.TemporaryDirectory() as scratch, serving(model) as model.url:
        folder = Path(scratch)
        file, compile_command = _subject(options, folder / "repo")
        with running_fake_github(folder / "forge") as forge:
            bench = Bench(Project(forge, model, folder, folder / "repo"), file, compile_command)
            print(f"{'median of ' + str(options.repeats):24}{'compile':>8}{'command line':>26}{'action':>26}")
            for feature in bench.features():
                if re.search(options.only, feature.name):
                    print(_row(feature, bench, options.repeats), flush=True)


def _row(feature: Feature, bench: Bench, repeats: int) -> str:
    """Each round has its own bare compile, since a shared machine's speed drifts."""
    compiles, command_line, action = [], [], []
    for _ in range(repeats):
        command_line.append(feature.command_line())
        compiles.append(feature.compiles and feature.compiles * bench.compile().seconds)
        action.append(feature.action())

    def cell(timings: list[Timing]) -> str:
        over = median(it.seconds - needed for it, needed in zip(timings, compiles, strict=True))
        peak = max(it.megabytes for it in timings)
        return f"{median(it.seconds for it in timings):.2f} s ({over:+.2f}), {peak:3.0f} MB"

    return f"{feature.name:24}{median(compiles):8.2f}{cell(command_line):>26}{cell(action):>26}"


if __name__ == "__main__":
    main()
