"""One file for each linter: how to call it, and how to read what it says."""

from dengine_action.gate.linters.biome import Biome
from dengine_action.gate.linters.eslint import Eslint
from dengine_action.gate.linters.linter import Linter
from dengine_action.gate.linters.oxlint import Oxlint

LINTERS: tuple[Linter, ...] = (Eslint(), Biome(), Oxlint())
