"""The tasks that suit a repo, as comments for its .dengine.yml."""

from dengine_action.gate.goals import lacking
from dengine_action.settings import Settings
from dengine_action.source.layout import Layout

_OPTIONS = {"indexes": "noUncheckedIndexedAccess", "overrides": "noImplicitOverride"}
_RULES_AGAINST_ANY = {
    "typescript-eslint": "@typescript-eslint/no-explicit-any",
    "@typescript-eslint/eslint-plugin": "@typescript-eslint/no-explicit-any",
    "@biomejs/biome": "suspicious/noExplicitAny",
    "oxlint": "typescript/no-explicit-any",
}


def offered_tasks(layout: Layout) -> str:
    declared = {name for package in layout.packages.by_folder.values() for name in package.dependencies}
    is_loose = any(it.options.get("strict") is False for it in layout.configs.values())
    options = {"strict": "strict"} if is_loose else _OPTIONS
    rules = [rule for package, rule in _RULES_AGAINST_ANY.items() if package in declared]
    tasks = {
        "unused-imports": "request: Remove unused imports",
        **{name: f"fix: {it}" for name, it in options.items() if lacking(it, layout, Settings())},
        **({"anys": f"fix: lint:{rules[0]}"} if rules else {}),
        **(
            {"old-apis": "fix: deprecated", "majors": 'upgrade: ["*", "!typescript"]'}
            if declared - {"typescript"}
            else {}
        ),
    }
    return "# tasks:\n" + "".join(f"#   {name}:\n#     {job}\n" for name, job in tasks.items())
