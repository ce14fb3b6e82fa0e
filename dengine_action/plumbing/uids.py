"""The users that the image provides. Only root can become them."""

import os


def sandbox_uid() -> int | None:
    """Runs the repo's code."""
    return _uid_in("DENGINE_SANDBOX_UID")


def install_uid() -> int | None:
    """Runs installs that hold a secret, and none of the repo's code."""
    return _uid_in("DENGINE_INSTALL_UID")


def _uid_in(variable: str) -> int | None:
    wanted = os.environ.get(variable)
    return int(wanted) if wanted and os.geteuid() == 0 else None
