"""Which package manager a repo uses, and how to get it."""

import os
import posixpath
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from dengine_action.node.clean_room import sandbox_for_installs
from dengine_action.node.credentials import TOKENS, registry_variables
from dengine_action.node.store import Store
from dengine_action.result import Failure
from dengine_action.source.kinds import LOCK_FILES
from dengine_action.source.packages import PNPM_WORKSPACE, Package, mapping
from dengine_action.source.scripts.workflows import workflow_files
from dengine_action.workspace.paths import join
from dengine_action.workspace.sandbox import Sandbox
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree

_NAMED = re.compile(r"(npm|pnpm|yarn|bun)(?:@v?([\w.^~<>=|* -]*)(?:\+\S+)?)?")
_EXACT = re.compile(r"\d+\.\d+\.\d+\S*")
# From Node 20 on, each download of these fails with ERR_INVALID_THIS. The newest of the same major works.
_PNPM_BEFORE_NODE_20 = re.compile(r"7\.(?:[12]?\d|3[0-2])\.\d+|8\.[0-3]\.\d+")
_YARN_PATH = re.compile(r"yarnPath:.*yarn-(\d[\w.-]*)\.c?js")
# What a lock file starts with, and the versions that write it so.
_LOCK_FORMATS = {
    "pnpm-lock.yaml": ((r"\A---", "*"), (r"Version: '?5\.", "7"), (r"Version: '?6\.", "8")),
    "yarn.lock": (
        (r"__metadata:\s+version: 4\b", "2"),
        (r"__metadata:\s+version: 5\b", "3.1"),
        (r"__metadata:\s+version: 6\b", "3"),
        (r"__metadata:\s+version: [78]\b", "4.12"),
        ("__metadata:", "4"),
    ),
}
_USUAL_VERSIONS = {"pnpm": "10", "yarn": "1"}


class InstallFailure(Failure):
    pass


class UnsolvableInstall(InstallFailure):
    """No set of releases gives what the manifests ask for."""


@dataclass(frozen=True)
class Manager:
    name: str
    versions: tuple[str, ...]
    """Versions or ranges. The first that the registry has is taken."""
    is_pinned: bool
    lock: str = ""
    """The committed lock file that it reads, if any."""

    @property
    def major(self) -> str:
        return next(iter(re.findall(r"\d+", self.versions[0])), "")

    @property
    def is_modern_yarn(self) -> bool:
        return self.name == "yarn" and self.major != "1"

    @property
    def is_on_path(self) -> bool:
        return bool(shutil.which(self.name)) and not self.is_modern_yarn

    @property
    def variables(self) -> dict[str, str]:
        """For the install, and for the repo's commands after it."""
        if self.name == "pnpm":
            # It would take the new location for an outdated install, and start another.
            return {"pnpm_config_verify_deps_before_run": "false", "npm_config_engine_strict": "false"}
        if self.name != "yarn":
            return {}
        # Yarn stops if its config names an unset variable. No compiler reads Plug'n'Play archives.
        modern = {"YARN_NODE_LINKER": "node-modules", "YARN_ENABLE_TELEMETRY": "0"}
        return dict.fromkeys(TOKENS, "") | (
            modern if self.is_modern_yarn else {"YARN_IGNORE_ENGINES": "true"}
        )

    def provide(self, worktree: Worktree) -> None:
        """Puts it first on the sandbox's PATH."""
        if not self.is_pinned and shutil.which(self.name):
            return
        sandbox = sandbox_for_installs(worktree)
        store = Store.for_installs(sandbox)
        places = {version: self._place_for(version, sandbox, store) for version in self.versions}
        folder: Path | None = places[self.versions[0]]
        if not places[self.versions[0]].exists():
            folder = None if self._is_at_hand(sandbox) else self._fetch(places, sandbox, store)
        others = [it for it in sandbox.tool_folders if not (it / self.name).exists()]
        sandbox.tool_folders[:] = [folder / "bin", *others] if folder else others

    def _is_at_hand(self, sandbox: Sandbox) -> bool:
        program, wanted = shutil.which(self.name), self.versions[0]
        # `*` asks for the newest.
        if not program or wanted.startswith("*"):
            return False
        from dengine_action.node.versions import fits

        present = sandbox.run([program, "--version"], sandbox.home).tail
        return bool(_EXACT.fullmatch(present) and fits(present, wanted))

    def _place_for(self, version: str, sandbox: Sandbox, store: Store | None) -> Path:
        name = f"{self.name}-{quote(version, safe='').replace('%', '_')}"
        if store:
            return store.managers / name
        # A release never changes, so later runs on this machine may use it too.
        kept = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dengine")
        with suppress(OSError):
            if _EXACT.fullmatch(version):
                kept.mkdir(parents=True, exist_ok=True)
                if os.access(kept, os.W_OK):
                    return kept / name
        return sandbox.home / name

    def _fetch(self, places: dict[str, Path], sandbox: Sandbox, store: Store | None) -> Path:
        package = "@yarnpkg/cli-dist" if self.is_modern_yarn else self.name
        for version, place in places.items():
            if place.exists():
                return place
            fetched = place.with_name(f"fetching-{os.urandom(8).hex()}")
            try:
                command = ["npm", "install", "--global", f"--prefix={fetched}", "--no-audit", "--no-fund"]
                finished = sandbox.run(
                    [*command, f"{package}@{version}"], sandbox.home, download_variables(store)
                )
                if finished.ok:
                    # Whole or not at all. Another run may have been first.
                    with suppress(OSError), sandbox.files.pinned(place.parent) as folder:
                        (folder / fetched.name).rename(folder / place.name)
                    return place
            finally:
                sandbox.files.remove(fetched)
        message = f"Could not fetch {self.name}@{self.versions[0]}, the repo's package manager."
        raise InstallFailure(message, finished.tail)


def download_variables(store: Store | None) -> dict[str, str]:
    """Where packages come from, and where they are kept."""
    kept = store.variables if store else {}
    return {name: value for name, value in registry_variables().items() if name.lower() not in kept} | kept


def lock_files_of(package: Package, snapshot: Snapshot) -> list[str]:
    return [path for name in LOCK_FILES if (path := join(package.folder, name)) in snapshot]


def managers_of(package: Package, snapshot: Snapshot) -> list[Manager]:
    """The likeliest first. There are several where lock files of several are committed."""
    locks = {_manager_for(lock): lock for lock in reversed(lock_files_of(package, snapshot))}
    engines = mapping(package.manifest.get("devEngines")).get("packageManager")
    engine = mapping(engines[0] if isinstance(engines, list) and engines else engines)
    for named in (
        package.manifest.get("packageManager"),
        f"{engine.get('name')}@{engine.get('version', '')}",
    ):
        if found := _NAMED.fullmatch(str(named)):
            return [_manager(found[1], found[2] or "", locks.get(found[1], ""), package, snapshot)]
    usual = "pnpm" if join(package.folder, PNPM_WORKSPACE) in snapshot else "npm"
    names = [*reversed(locks)] or [usual]
    if len(names) > 1:
        workflows = "".join(text for _, text in snapshot.texts(workflow_files(snapshot)))
        names.sort(key=lambda name: -len(re.findall(rf"\b{name} (?:ci|i|install|run)\b", workflows)))
    return [_manager(name, "", locks.get(name, ""), package, snapshot) for name in names]


def _manager_for(lock: str) -> str:
    return next((it for it in ("pnpm", "yarn", "bun") if posixpath.basename(lock).startswith(it)), "npm")


def _manager(name: str, version: str, lock: str, package: Package, snapshot: Snapshot) -> Manager:
    def start_of(path: str) -> str:
        return (snapshot.read(path) or b"")[:2_000].decode(errors="replace")

    if name == "yarn" and not version:
        version = next(iter(_YARN_PATH.findall(start_of(join(package.folder, ".yarnrc.yml")))), "")
    if name == "pnpm" and _PNPM_BEFORE_NODE_20.fullmatch(version):
        return Manager(name, (version.partition(".")[0],), True, lock)
    if _EXACT.fullmatch(version):
        return Manager(name, (version, version.partition(".")[0]), True, lock)
    if name == "pnpm":
        version = version or str(mapping(package.manifest.get("engines")).get("pnpm", ""))
    formats = _LOCK_FORMATS.get(posixpath.basename(lock), ())
    by_lock = next((it for pattern, it in formats if re.search(pattern, start_of(lock))), "")
    if version and name != "npm":
        fitting = by_lock or _USUAL_VERSIONS.get(name, "")
        # Yarn's two lines are two packages, so there only the lock file, or else the range, can choose.
        narrowed = (by_lock or version) if name == "yarn" else f"{fitting} {version}".strip()
        return Manager(name, (narrowed, version), True, lock)
    return Manager(name, (by_lock or _USUAL_VERSIONS.get(name, "*"),), bool(by_lock), lock)
