"""Installs dependencies, and writes lock files, with the repo's own package manager and scripts off."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from dengine_action.node.clean_room import move_modules, place_for_installs
from dengine_action.node.credentials import holds_a_secret
from dengine_action.node.managers import InstallFailure, Manager, UnsolvableInstall, download_variables
from dengine_action.node.store import Store
from dengine_action.plumbing.safety import without_colour
from dengine_action.source.packages import Package, mapping
from dengine_action.workspace.git import decode
from dengine_action.workspace.paths import folders_above, inside, join, relative
from dengine_action.workspace.sandbox import Finished
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree

# Yarn would otherwise run a copy from the repo, or stop at an outer folder's packageManager.
_YARN_AS_CHOSEN = {"YARN_IGNORE_PATH": "1", "SKIP_YARN_COREPACK_CHECK": "1"}
# Links to the store cannot leave a clean room, and the manager is the quickest at making copies.
_AS_COPIES = {
    "pnpm": ["--package-import-method=copy", "--config.enable-global-virtual-store=false"],
    "bun": ["--backend=copyfile"],
}
# The managers' own codes, and Yarn 1's and Bun's words, since those two have none.
_LOCK_DOES_NOT_FIT = re.compile(
    r"code (?:EUSAGE|ERESOLVE)|ERR_PNPM_\w*LOCKFILE|YN0028|lockfile needs to be updated|lockfile had changes"
)
_PEERS_CLASH = re.compile(r"code ERESOLVE")
_UNSOLVABLE = re.compile(
    r"code (?:ERESOLVE|ETARGET|EOVERRIDE|EUSAGE)|YN00(?:16|82)"
    r"|ERR_PNPM_(?:NO_\w*MATCHING_VERSION|PEER_DEP_ISSUES)"
)
_ACCESS_DENIED = re.compile(r"\b(?:E?40[13]|ENEEDAUTH|YN0041)\b|FETCH_40[13]|404.*@[\w-]+(?:/|%2[fF])")
_TELLS_THE_CAUSE = re.compile(r"(?i)\berr(?:or)?\b|ERR_|YN00(?!0[0267]|13|32|6[01]|8[56])\d\d")
_NOISE = re.compile(r"complete log|^npm (?:error|ERR!)\s*$|^\s*at |^(?:npm )?warn")
_LINES_OF_A_CAUSE = 6


class Installer:
    def __init__(
        self, worktree: Worktree, root: Package, snapshot: Snapshot, members: list[str] | None = None
    ) -> None:
        """`members` are the folders that pnpm is to install, if not all."""
        self._worktree = worktree
        self._filters = [f"--filter=./{relative(it, root.folder)}" for it in members or ()]
        self._root = root
        self._snapshot = snapshot
        # A pnpmfile or a Yarn plugin is the repo's code, and must not run beside a token.
        self._may_run_hooks = not holds_a_secret()

    @cached_property
    def _place(self) -> Worktree:
        return place_for_installs(self._worktree, self._snapshot)

    def install(self, managers: list[Manager], *, must_fit: bool) -> tuple[Manager, bool]:
        """The manager that did it, and whether its lock file was out of date. That file is never kept."""
        for manager in managers:
            # The lock file records a pnpmfile's checksum, so without the pnpmfile it cannot be frozen.
            is_frozen = bool(manager.lock) and not self._lacks_its_hooks(manager)
            finished = self._install(manager, frozen=is_frozen)
            if finished.ok:
                return manager, False
            if not _LOCK_DOES_NOT_FIT.search(finished.output):
                break
        else:
            manager = managers[0]
            if not must_fit and (finished := self._install(manager, frozen=False)).ok:
                return manager, True
        raise self.failure(manager, finished)

    def updated_lock(self, manager: Manager, before: Snapshot) -> str:
        if self._lacks_its_hooks(manager):
            raise InstallFailure(
                f"{manager.lock} cannot be updated: that takes the repo's pnpmfile, which is never run "
                "beside a registry token."
            )
        is_npm = manager.name == "npm"
        finished = self._lock_with_npm(manager, before) if is_npm else self._run(manager, _locking(manager))
        if not finished.ok:
            raise self.failure(manager, finished)
        return self._place.read(manager.lock)

    def _lock_with_npm(self, manager: Manager, before: Snapshot) -> Finished:
        """Over peers, `npm install` may refuse a sound lock file, or write one that `npm ci` refuses."""
        locking, trial = _locking(manager), ["ci", "--dry-run", *_common(manager)]
        finished = self._run(manager, locking)
        if not finished.ok and _PEERS_CLASH.search(finished.output):
            # It holds packages that move together against each other's old versions.
            finished = self._run(manager, [*locking, "--force"])
        if not finished.ok or (finished := self._run(manager, trial)).ok:
            return finished
        # A second pass adds what the first left out.
        if self._run(manager, locking).ok and (again := self._run(manager, trial)).ok:
            return again
        self._place.reset_to(before)
        was_sound = self._run(manager, trial).ok
        self._place.reset_to(self._snapshot)
        return finished if was_sound else self._run(manager, [*locking, "--legacy-peer-deps"])

    def view(self, manager: Manager, package: str) -> Finished:
        """What the registry says of `name` or `name@version`, as JSON."""
        verbs = {"yarn": ["npm", "info"] if manager.is_modern_yarn else ["info"], "bun": ["pm", "view"]}
        return self._run(manager, [*verbs.get(manager.name, ["view"]), package, "--json"], is_install=False)

    def _lacks_its_hooks(self, manager: Manager) -> bool:
        if manager.name != "pnpm" or self._may_run_hooks:
            return False
        # A setting or a plugin may bring a pnpmfile by another name.
        lock = self._snapshot.read(manager.lock) or b""
        return b"pnpmfileChecksum" in lock or any((self._place.root / self._root.folder).glob(".pnpmfile.*"))

    def _install(self, manager: Manager, *, frozen: bool) -> Finished:
        is_apart = self._place is not self._worktree
        arguments = [
            *_installing(manager, frozen=frozen),
            *self._filters,
            *(_AS_COPIES.get(manager.name, []) if is_apart else []),
        ]
        finished = self._run(manager, arguments)
        if manager.name == "npm" and not finished.ok and _LOCK_DOES_NOT_FIT.search(finished.output):
            # No committed file records that a lock was made with this flag.
            finished = self._run(manager, [*arguments, "--legacy-peer-deps"])
        if finished.ok and is_apart:
            move_modules(self._place, self._worktree, self._root.folder)
        return finished

    def _run(self, manager: Manager, arguments: list[str], *, is_install: bool = True) -> Finished:
        manager.provide(self._worktree)
        sandbox = self._place.sandbox
        variables = variables_for(manager, self._root) | _YARN_AS_CHOSEN
        variables |= download_variables(Store.for_installs(sandbox))
        command = [manager.name, *arguments]
        if is_install and manager.name == "pnpm" and not self._may_run_hooks:
            command.append("--ignore-pnpmfile")
        if not is_install and self._lacks_its_hooks(manager):
            # pnpm's `view` has no flag to leave the pnpmfile out, and npm reads the same .npmrc.
            command[0] = "npm"
        if manager.is_modern_yarn and not self._may_run_hooks:
            self._drop_yarn_plugins()
        with self._user_config(manager, variables) as config:
            return sandbox.run(command, self._place.root / self._root.folder, config)

    def failure(self, manager: Manager, finished: Finished, command: str = "install") -> InstallFailure:
        lines = [it.strip() for it in without_colour(finished.output).splitlines() if not _NOISE.search(it)]
        start = next(
            (at for at, line in enumerate(lines) if _TELLS_THE_CAUSE.search(line)), -_LINES_OF_A_CAUSE
        )
        cause = "\n".join([line[:300] for line in lines[start:] if line][:_LINES_OF_A_CAUSE])
        hint = " If the package is private, set NODE_AUTH_TOKEN." if _ACCESS_DENIED.search(cause) else ""
        place = self._root.folder or "the repo"
        return (UnsolvableInstall if _UNSOLVABLE.search(finished.output) else InstallFailure)(
            f"`{manager.name} {command}` {finished.ending} in {place}.{hint}\n{cause}".strip().replace(
                f"{self._place.root}/", ""
            )
        )

    def _drop_yarn_plugins(self) -> None:
        import yaml

        for path in (join(folder, ".yarnrc.yml") for folder in folders_above(inside(self._root.folder))):
            with suppress(yaml.YAMLError):
                settings = mapping(yaml.safe_load(self._snapshot.read(path) or b""))
                if settings.pop("plugins", None):
                    self._place.write(path, yaml.safe_dump(settings))

    @contextmanager
    def _user_config(self, manager: Manager, variables: dict[str, str]) -> Iterator[dict[str, str]]:
        """Recent pnpm expands ${NODE_AUTH_TOKEN} only in a user's .npmrc, so the project's joins that."""
        project = self._snapshot.read(join(self._root.folder, ".npmrc")) or b""
        if manager.name != "pnpm" or b"${" not in project or not holds_a_secret():
            yield variables
            return
        names = [name for name in variables if name.lower().endswith("npm_config_userconfig")]
        own = Path(variables[names[0]]) if names else Path.home() / ".npmrc"
        combined = join(self._root.folder, ".dengine.npmrc")
        self._place.write(combined, decode((own.read_bytes() if own.is_file() else b"") + b"\n" + project))
        try:
            yield variables | dict.fromkeys(
                ("NPM_CONFIG_USERCONFIG", *names), str(self._place.root / combined)
            )
        finally:
            self._place.remove(combined)


def variables_for(manager: Manager, root: Package) -> dict[str, str]:
    """A compiler does not care which Node the repo asks for, and only `force` gets npm past devEngines."""
    is_choosy = manager.name == "npm" and "devEngines" in root.manifest
    return manager.variables | ({"npm_config_force": "true"} if is_choosy else {})


def _common(manager: Manager) -> list[str]:
    if manager.is_modern_yarn:
        return ["--skip-builds" if manager.major == "2" else "--mode=skip-build"]
    return {
        "npm": ["--ignore-scripts", "--include=dev", "--engine-strict=false", "--no-audit", "--no-fund"],
        "pnpm": ["--ignore-scripts", "--config.confirmModulesPurge=false", "--config.engine-strict=false"],
        "yarn": ["--ignore-scripts", "--non-interactive", "--production=false", "--ignore-engines"],
        "bun": ["--ignore-scripts"],
    }[manager.name]


def _installing(manager: Manager, *, frozen: bool) -> list[str]:
    if manager.name == "npm":
        return [*(["ci"] if frozen else ["install", "--no-save"]), *_common(manager)]
    if manager.is_modern_yarn:
        return ["install", *_common(manager), "--immutable" if frozen else "--no-immutable"]
    unfrozen = {"pnpm": "--no-frozen-lockfile", "yarn": "--pure-lockfile", "bun": "--no-save"}[manager.name]
    return ["install", *_common(manager), "--frozen-lockfile" if frozen else unfrozen]


def _locking(manager: Manager) -> list[str]:
    if manager.is_modern_yarn:
        return _installing(manager, frozen=False)
    only_the_lock = {
        "npm": ["--package-lock-only"],
        "pnpm": ["--lockfile-only", "--no-frozen-lockfile"],
        "yarn": [],
        "bun": ["--lockfile-only"],
    }
    return ["install", *_common(manager), *only_the_lock[manager.name]]
