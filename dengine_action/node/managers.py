"""Which package manager a repo uses, and how to get it."""

import os
import posixpath
import re
import shutil
from dataclasses import dataclass

from dengine_action.result import Failure
from dengine_action.source.kinds import LOCK_FILES
from dengine_action.source.packages import PNPM_WORKSPACE, Package, mapping
from dengine_action.workspace.paths import join
from dengine_action.workspace.process import PROXY_VARIABLES
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree

TOKENS = ("NODE_AUTH_TOKEN", "NPM_TOKEN")

_PINNED = re.compile(r"(npm|pnpm|yarn|bun)@([\^~]?\d+(?:\.\d+){0,2}(?:-[\w.]+)?)(?:\+\S+)?")
_REGISTRY_SETTINGS = re.compile(
    r"(?i)p?npm_config_(?:registry|cache|cafile|userconfig|offline|prefer_offline)"
    r"|yarn_(?:registry|npm_registry_server)"
)
# What a lock file starts with, and the major version that writes it so.
_LOCK_FORMATS = {
    "pnpm-lock.yaml": ((r"\A---", "latest"), (r"Version: '?5\.", "7"), (r"Version: '?6\.", "8")),
    "yarn.lock": ((r"__metadata:\s+version: [4-6]\b", "3"), ("__metadata:", "4")),
}
_USUAL_VERSIONS = {"pnpm": "10", "yarn": "1"}


@dataclass(frozen=True)
class Manager:
    name: str
    version: str
    is_pinned: bool

    @property
    def is_modern_yarn(self) -> bool:
        return self.name == "yarn" and not re.match(r"\W?1\b", self.version)

    @property
    def is_on_path(self) -> bool:
        return bool(shutil.which(self.name)) and not self.is_modern_yarn

    @property
    def variables(self) -> dict[str, str]:
        """For the install, and for the repo's commands after it."""
        if self.name == "pnpm":
            # It would take the new location for an outdated install, and start another.
            return {"pnpm_config_verify_deps_before_run": "false"}
        if self.name != "yarn":
            return {}
        # Yarn stops if its config names an unset variable. No compiler reads Plug'n'Play archives.
        modern = {"YARN_NODE_LINKER": "node-modules", "YARN_ENABLE_TELEMETRY": "0"}
        return dict.fromkeys(TOKENS, "") | (modern if self.is_modern_yarn else {})

    def can_read(self, lock: str) -> bool:
        return _manager_for(lock) == self.name

    def provide(self, worktree: Worktree) -> None:
        """Puts it first on the sandbox's PATH."""
        sandbox, home = worktree.sandbox, worktree.scratch / "home"
        tools = home / f"{self.name}-{self.version}"
        if not tools.exists():
            if shutil.which(self.name) and (
                not self.is_pinned or sandbox.run([self.name, "--version"], home).tail == self.version
            ):
                return
            wanted = f"{'@yarnpkg/cli-dist' if self.is_modern_yarn else self.name}@{self.version}"
            command = ["npm", "install", "--global", f"--prefix={tools}", "--no-audit", "--no-fund", wanted]
            finished = sandbox.run(command, home, registry_variables())
            if not finished.ok:
                raise Failure(
                    f"Could not fetch {wanted}. Check packageManager in package.json.", finished.tail
                )
        sandbox.tool_folders.insert(0, tools / "bin")


def lock_files_of(package: Package, snapshot: Snapshot) -> list[str]:
    return [path for name in LOCK_FILES if (path := join(package.folder, name)) in snapshot]


def _manager_for(lock: str) -> str:
    return next((it for it in ("pnpm", "yarn", "bun") if posixpath.basename(lock).startswith(it)), "npm")


def manager_of(package: Package, snapshot: Snapshot) -> Manager:
    engine = mapping(mapping(package.manifest.get("devEngines")).get("packageManager"))
    for named in (package.manifest.get("packageManager"), f"{engine.get('name')}@{engine.get('version')}"):
        if pinned := _PINNED.fullmatch(str(named)):
            return Manager(pinned[1], pinned[2], is_pinned=True)
    lock = next(iter(lock_files_of(package, snapshot)), "")
    name = _manager_for(lock)
    if not lock and join(package.folder, PNPM_WORKSPACE) in snapshot:
        name = "pnpm"
    for pattern, version in _LOCK_FORMATS.get(posixpath.basename(lock), ()):
        if re.search(pattern, (snapshot.read(lock) or b"")[:500].decode(errors="replace")):
            return Manager(name, version, is_pinned=True)
    return Manager(name, _USUAL_VERSIONS.get(name, "latest"), is_pinned=False)


def registry_variables() -> dict[str, str]:
    """The only place where registry tokens reach a child."""
    passed = {
        name: value
        for name, value in os.environ.items()
        if name in (*TOKENS, *PROXY_VARIABLES) or _REGISTRY_SETTINGS.fullmatch(name)
    }
    token = passed.get("NODE_AUTH_TOKEN") or passed.get("NPM_TOKEN") or ""
    return passed | {name: passed.get(name) or token for name in TOKENS}
