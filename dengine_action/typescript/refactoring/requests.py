"""The edits that the compiler can be asked for."""

from dataclasses import dataclass
from typing import Literal

ImportAction = Literal["remove_unused", "organise", "add_missing"]


@dataclass(frozen=True)
class Rename:
    path: str
    old: str
    new: str

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path,)


@dataclass(frozen=True)
class Move:
    old: str
    new: str

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.old, self.new)


@dataclass(frozen=True)
class FixImports:
    action: ImportAction
    paths: tuple[str, ...]


Recipe = Rename | Move | FixImports
