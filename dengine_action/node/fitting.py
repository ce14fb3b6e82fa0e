"""Whether the checkout's node_modules is what an install of the commit would give."""

from dengine_action.node.managers import lock_files_of
from dengine_action.source.layout import Layout
from dengine_action.source.packages import Package
from dengine_action.typescript.compiler import installed_package
from dengine_action.workspace.paths import join


def checkout_fits(root: Package, packages: list[Package], layout: Layout) -> bool:
    return _is_installed(packages, layout) and _has_same_lock(root, packages, layout)


def _is_installed(packages: list[Package], layout: Layout) -> bool:
    """A production or filtered install, or one from before a pull, lacks some of what is declared."""
    checkout = layout.snapshot.repo.checkout
    return all(
        installed_package(name, checkout / package.folder, checkout)
        for package in packages
        for name in _required(package) - dict(layout.packages.local_dependencies(package)).keys()
    )


def _required(package: Package) -> set[str]:
    names = package.declared("dependencies", "devDependencies").keys() | {"typescript"}
    return names & package.dependencies.keys() - package.declared("optionalDependencies").keys()


def _has_same_lock(root: Package, packages: list[Package], layout: Layout) -> bool:
    """Where there is no lock file, the manifests stand in for it."""
    snapshot, repo = layout.snapshot, layout.snapshot.repo
    manifests = [join(it.folder, "package.json") for it in packages if it.dependencies]
    proofs = lock_files_of(root, snapshot) or manifests
    files = [repo.checkout / path for path in proofs]
    if not all(file.is_file() for file in files):
        return False
    git = repo.git.with_({"core.autocrlf": "input", "core.safecrlf": "false"})
    saved, normalised = (git("hash-object", *flag, "--", *files).split() for flag in (["--no-filters"], []))
    return all(snapshot.oid(path) in pair for path, *pair in zip(proofs, saved, normalised, strict=True))
