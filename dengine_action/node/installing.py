"""Installs dependencies with the repo's own package manager. None of the repo's code runs meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dengine_action.node.managers import Manager, lock_files_of, registry_variables
from dengine_action.result import Failure
from dengine_action.source.packages import Package, mapping
from dengine_action.workspace.paths import folders_above, inside, join
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree

# Yarn would otherwise run a copy from the repo, or stop at an outer folder's packageManager.
_YARN_AS_CHOSEN = {"YARN_IGNORE_PATH": "1", "SKIP_YARN_COREPACK_CHECK": "1"}


def install(worktree: Worktree, manager: Manager, root: Package, snapshot: Snapshot, *, frozen: bool) -> None:
    """A lock file that this writes stays in the worktree, and goes with the next checkout."""
    manager.provide(worktree)
    has_lock = any(map(manager.can_read, lock_files_of(root, snapshot)))
    # A pnpmfile is left out, and the lock file records its checksum, so it cannot then be frozen.
    has_hooks = any((worktree.root / root.folder).glob(".pnpmfile.*"))
    arguments = _arguments(manager, frozen=frozen and has_lock and not has_hooks)
    variables = manager.variables | registry_variables() | _YARN_AS_CHOSEN
    if manager.is_modern_yarn:
        _drop_yarn_plugins(worktree, root, snapshot)
    with _user_config(worktree, manager, root, snapshot, variables) as config:
        finished = worktree.sandbox.run([manager.name, *arguments], worktree.root / root.folder, config)
    if not finished.ok:
        raise Failure(
            f"`{manager.name} {arguments[0]}` {finished.ending} in {root.folder or 'the repo'}. Check that "
            "the lock file is up to date, and set NODE_AUTH_TOKEN for private packages."
            + (" skip_projects leaves a side project out." if root.folder else ""),
            finished.tail,
        )


def _arguments(manager: Manager, *, frozen: bool) -> list[str]:
    if manager.name == "npm":
        action = ["ci"] if frozen else ["install", "--no-save"]
        return [*action, "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"]
    if manager.is_modern_yarn:
        return ["install", "--mode=skip-build", "--immutable" if frozen else "--no-immutable"]
    flags, unfrozen = {
        "pnpm": (["--ignore-pnpmfile", "--config.confirmModulesPurge=false"], "--no-frozen-lockfile"),
        "yarn": (["--non-interactive", "--production=false", "--ignore-engines"], "--pure-lockfile"),
        "bun": ([], "--no-save"),
    }[manager.name]
    return ["install", "--ignore-scripts", *flags, "--frozen-lockfile" if frozen else unfrozen]


def _drop_yarn_plugins(worktree: Worktree, root: Package, snapshot: Snapshot) -> None:
    """They are the repo's code, and would run beside the token."""
    import yaml

    for path in (join(folder, ".yarnrc.yml") for folder in folders_above(inside(root.folder))):
        with suppress(yaml.YAMLError):
            settings = mapping(yaml.safe_load(snapshot.read(path) or b""))
            if settings.pop("plugins", None):
                worktree.write(path, yaml.safe_dump(settings))


@contextmanager
def _user_config(
    worktree: Worktree, manager: Manager, root: Package, snapshot: Snapshot, variables: dict[str, str]
) -> Iterator[dict[str, str]]:
    """Recent pnpm expands ${NODE_AUTH_TOKEN} only in a user's .npmrc, so the project's is added to that."""
    project = snapshot.read(join(root.folder, ".npmrc")) or b""
    if manager.name != "pnpm" or b"${" not in project:
        yield variables
        return
    names = [name for name in variables if name.lower().endswith("npm_config_userconfig")]
    own = Path(variables[names[0]]) if names else Path.home() / ".npmrc"
    path = join(root.folder, ".dengine.npmrc")
    combined = worktree.file(path)
    combined.write_bytes((own.read_bytes() if own.is_file() else b"") + b"\n" + project)
    try:
        yield variables | dict.fromkeys(("NPM_CONFIG_USERCONFIG", *names), str(combined))
    finally:
        combined.unlink()
