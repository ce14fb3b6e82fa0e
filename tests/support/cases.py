"""The cases in cases/, and the repo that each describes."""

import subprocess

import yaml

from tests.support.repos import ROOT, TOOLS, clean_environment, commit, link, make_repo, write

CASES = {
    case["id"]: case | {"topic": file.stem}
    for file in sorted(ROOT.glob("tests/cases/*.yaml"))
    for case in yaml.safe_load(file.read_bytes())
}
# Pins the packages that a case's own packages depend on.
_REGISTRY_AS_OF = "2027-01-02"


def shell(command, folder):
    subprocess.run(
        ["sh", "-ec", command],
        cwd=folder,
        env=clean_environment(npm_config_before=_REGISTRY_AS_OF),
        check=True,
    )


def repo_of(case, compiler, folder):
    ignore = "node_modules/\n" + "".join(f"/{path}\n" for path in case.get("ignored", {}))
    files = case["files"] | {".gitignore": ignore + case["files"].get(".gitignore", "")}
    make_repo(folder, files, compiler, case.get("links"))
    if "install" in case:
        shell(case["install"], folder)
        commit(folder, message="Install")
    else:
        link(folder, {"node_modules/.bin/tsc": "../typescript/bin/tsc"})
    link(folder, {f"node_modules/{name}": TOOLS / name for name in case.get("tools", [])})
    write(folder, case.get("ignored", {}) | case.get("dirty", {}))
    return folder
