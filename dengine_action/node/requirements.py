"""What is wished of a repo's dependencies, and what became of them."""

import re
from dataclasses import dataclass
from typing import Literal

from dengine_action.result import Refusal

Action = Literal["install", "uninstall", "upgrade"]

_PART = r"[A-Za-z0-9][\w.-]*"
_NAME = re.compile(rf"(?:@{_PART}/_?)?{_PART}(?<!\.tgz)(?<!\.tar)(?<!\.tar\.gz)", re.ASCII)
_RANGE_OR_TAG = re.compile(r"(?:[\w^~<>=*][\w.^~<>=*|+ -]*)?", re.ASCII)
_LONGEST = 214


def is_registry_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and len(name) <= _LONGEST


def is_registry_range(wanted: str) -> bool:
    """Every other source has a colon or a slash, starts with a dot, or names an archive."""
    is_archive = wanted.endswith((".tgz", ".tar", ".tar.gz"))
    return bool(_RANGE_OR_TAG.fullmatch(wanted)) and len(wanted) <= _LONGEST and not is_archive


@dataclass(frozen=True)
class Wish:
    action: Action
    name: str
    wanted: str = ""
    """A version, a range or a tag. Empty for the latest."""
    is_dev: bool = False

    def __post_init__(self) -> None:
        if not (is_registry_name(self.name) and is_registry_range(self.wanted)):
            raise Refusal(
                f"{str(self)[:_LONGEST]!r} is not a registry package. Write NAME or NAME@VERSION, "
                "with no URL, path, git source, alias or option."
            )

    @classmethod
    def parse(cls, action: Action, text: str) -> "Wish":
        """From `name[@range] [dev]`."""
        words = text.split()
        is_dev = len(words) > 1 and words[-1] == "dev"
        spelling = " ".join(words[:-1] if is_dev else words)
        name, _, wanted = spelling[1:].partition("@")
        return cls(action, spelling[:1] + name, wanted, is_dev)

    def __str__(self) -> str:
        return f"{self.name}@{self.wanted}" if self.wanted else self.name


@dataclass(frozen=True)
class Bump:
    name: str
    old: str
    """Empty for a package that is new."""
    new: str
    """Empty for one that is removed."""

    def __str__(self) -> str:
        if self.old and self.new:
            return f"{self.name} from {self.old} to {self.new}"
        return f"{self.name} {self.old or self.new}"

    @property
    def sentence(self) -> str:
        return f"{'Upgrades' if self.old and self.new else 'Adds' if self.new else 'Removes'} {self}."


def types_of(name: str) -> str:
    return f"@types/{name.removeprefix('@').replace('/', '__')}"


def typed_by(name: str) -> str:
    """The package that an @types package describes. Any other name stays."""
    inner = name.removeprefix("@types/")
    return f"@{inner.replace('__', '/', 1)}" if inner != name and "__" in inner else inner
