"""Workflows under nektos/act, a runner that we did not write. Its host mode needs no Docker."""

import json
import re
import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import yaml

from tests.support.repos import API_KEY, DENGINE, ROOT, clean_environment, git, write

ACT = ROOT / ".tools/conda/bin/act"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())

# A Node action gets its inputs and gives its outputs just as a container does.
_ENTRY_POINT = f"""
const {{ spawnSync }} = require("node:child_process");
process.exit(spawnSync({json.dumps(DENGINE)}, ["action"], {{ stdio: "inherit" }}).status ?? 1);
"""
_APP_TOKEN = """
const token = process.env["INPUT_PRIVATE-KEY"];
require("node:fs").appendFileSync(process.env.GITHUB_OUTPUT, `token=${token}\\n`);
"""


_CACHE = Path(__file__).with_name("cache.cjs").read_text()


def node_action(main, post=None, metadata=None):
    scripts = {"main": main} | ({"post": post} if post else {})
    runs = {"using": "node20", "post-if": "success()"} | {stage: f"{stage}.cjs" for stage in scripts}
    described = (metadata or {"name": "Stand-in"}) | {"runs": runs}
    return {"action.yml": yaml.safe_dump(described)} | {f"{stage}.cjs": it for stage, it in scripts.items()}


ON_THE_HOST = node_action(_ENTRY_POINT, metadata=ACTION)
STAND_INS = {
    "OWNER/d-engine": ON_THE_HOST,
    # There is no App, so its key is taken for the token.
    "actions/create-github-app-token": node_action(_APP_TOKEN),
    "actions/cache": node_action(f"{_CACHE}restore();", post=f"{_CACHE}save();")
    | {f"restore/{name}": text for name, text in node_action(f"{_CACHE}restore();").items()},
    "actions/setup-node": node_action(""),
}
PROGRAMS = {
    # tests/test_packaging.py installs from a git URL.
    "pipx": f'ln -s {DENGINE} "$(dirname "$0")"',
    # Asked only for the address at which a container finds its host.
    "docker": "echo 127.0.0.1",
}


@dataclass
class WorkflowRun:
    status: int
    entries: list

    @property
    def jobs(self):
        """How each job that started has ended."""
        return {it["job"].split("/")[-1].strip(): it["jobResult"] for it in self.entries if "jobResult" in it}

    @property
    def outputs(self):
        """Of each step that ran D-Engine, in order."""
        steps = {}
        for it in self.entries:
            if it.get("command") == "set-output":
                steps.setdefault((it["job"], it["step"]), {})[it["name"]] = it["arg"]
        return [outputs for outputs in steps.values() if "outcome" in outputs]

    @property
    def outcomes(self):
        return [outputs["outcome"] for outputs in self.outputs]


class Runner:
    """Gives each run a fresh depth-1 clone of a project, which act's own checkout copies into the job."""

    def __init__(self, project):
        self.project = project
        self.actions = {name: self._folder_of(f"actions/{name}", files) for name, files in STAND_INS.items()}
        self._runs = count()

    def _folder_of(self, name, files):
        write(self.project.folder / name, files)
        return self.project.folder / name

    def run(self, workflow, event, *options, **secrets):
        name, payload = event
        _check_what_act_does_not(workflow, name, payload)
        files = {"workflow.yml": workflow, "event.json": json.dumps(payload)}
        files |= {f"bin/{program}": f"#!/bin/sh\n{script}\n" for program, script in PROGRAMS.items()}
        folder = self._folder_of(f"run-{next(self._runs)}", files)
        for program in (folder / "bin").iterdir():
            program.chmod(0o755)
        forge, repository = self.project.forge, f"owner/{self.project.name}"
        git(folder, "clone", "--quiet", "--depth=1", f"{forge.server_url}/{repository}.git", "clone")
        secrets = {"GITHUB_TOKEN": forge.tokens["robot"], "LLM_API_KEY": API_KEY} | secrets
        flags = [
            *("--workflows=../workflow.yml", "--eventpath=../event.json", "--json", "--defaultbranch=main"),
            *("--platform=ubuntu-latest=-self-hosted", "--container-daemon-socket=-", "--concurrent-jobs=1"),
            *("--action-offline-mode", "--cache-server-addr=127.0.0.1", "--artifact-server-addr=127.0.0.1"),
            f"--action-cache-path={folder}/act",
            f"--cache-server-path={self.project.folder}/caches",
            f"--env=GITHUB_SERVER_URL={forge.server_url}",
            f"--env=GITHUB_API_URL={forge.api_url}",
            f"--env=GITHUB_GRAPHQL_URL={forge.api_url}/graphql",
            f"--env=GITHUB_REPOSITORY={repository}",
            f"--var=LLM_BASE_URL={self.project.model.url}",
            "--var=LLM_MODEL=scripted",
            *(f"--secret={secret}={value}" for secret, value in secrets.items()),
            *(
                f"--local-repository={action}@{ref}={self.actions[action]}"
                for action, ref in re.findall(r"uses: ([\w-]+/[\w-]+)[\w/]*@(\S+)", workflow)
                if action in self.actions
            ),
        ]
        env = clean_environment(
            ACT_DISABLE_VERSION_CHECK=1,
            DOCKER_HOST=f"unix://{folder}/no-docker",
            HOME=folder,
            # As root, a step's `git config --global` would replace the usual /dev/null with a file.
            GIT_CONFIG_GLOBAL=folder / ".gitconfig",
            XDG_CONFIG_HOME=None,
            XDG_CACHE_HOME=None,
        )
        env["PATH"] = f"{folder}/bin:{env['PATH']}"
        done = subprocess.run(
            [ACT, name, *flags, *options],
            cwd=folder / "clone",
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        lines = (done.stdout + done.stderr).splitlines()
        ran = WorkflowRun(done.returncode, [json.loads(it) if it[:1] == "{" else {"msg": it} for it in lines])
        print(*(it["msg"].rstrip() for it in ran.entries), sep="\n")
        assert all(outputs.keys() <= ACTION["outputs"].keys() for outputs in ran.outputs)
        return ran


def _check_what_act_does_not(text, name, payload):
    """It ignores `types`, and passes on an input that the action does not have."""
    workflow = yaml.safe_load(text)
    # YAML reads the key `on` as true.
    if "action" in payload and name in workflow[True]:
        assert payload["action"] in workflow[True][name]["types"]
    for step in (step for job in workflow["jobs"].values() for step in job["steps"]):
        given = {
            variable.removeprefix("INPUT_").lower()
            for variable in step.get("env", ())
            if "INPUT_" in variable
        }
        if step.get("uses") in ("OWNER/d-engine@v1", "./"):
            given |= step["with"].keys()
        assert given <= ACTION["inputs"].keys()
