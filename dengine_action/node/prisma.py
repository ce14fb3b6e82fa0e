"""Prisma's types need neither its engines, which it downloads, nor a database, though it asks for both."""

import re
from dataclasses import replace

from dengine_action.source.scripts.steps import Step
from dengine_action.typescript.compiler import installed_package
from dengine_action.workspace.paths import is_within
from dengine_action.workspace.snapshot import Snapshot
from dengine_action.workspace.worktree import Worktree

_VARIABLE = re.compile(r"""\benv\(\s*["'](\w+)["']""")
_NO_ENGINES = ("PRISMA_SCHEMA_ENGINE_BINARY=/bin/sh", "PRISMA_QUERY_ENGINE_LIBRARY=/bin/sh")


def types_only(step: Step, snapshot: Snapshot) -> Step:
    """The same `prisma generate`, with stand-ins for all that it would fetch or connect to."""
    sources = (path for path in snapshot if path.endswith(".prisma") or "prisma.config." in path)
    names = sorted({name for _, text in snapshot.texts(sources) for name in _VARIABLE.findall(text)})
    unset = [f'{name}="${{{name}:-file:unused}}"' for name in names]
    return replace(step.without("--sql"), prefix=("env", *_NO_ENGINES, *unset, *step.prefix))


def untyped_queries(step: Step, snapshot: Snapshot, worktree: Worktree) -> frozenset[str]:
    """TypedSQL asks a migrated database for its types. Declares them as `any`; gives the files affected."""
    queries = [path for path in snapshot if is_within(path, step.folder) and "/sql/" in f"/{path}"]
    stems = (path.rpartition("/")[2].removesuffix(".sql") for path in queries if path.endswith(".sql"))
    names = sorted({stem for stem in stems if stem.isidentifier()})
    client = installed_package("@prisma/client", worktree.root / step.folder, worktree.root)
    lines = ['import type { TypedSql } from "@prisma/client/runtime/library";']
    lines += [f"export declare const {name}: (...values: any[]) => TypedSql<any[], any>;" for name in names]
    if client and client.is_relative_to(worktree.root):
        for place in ("sql.d.ts", "sql/index.d.ts"):
            worktree.write(str(client.parents[1] / ".prisma/client" / place), "\n".join(lines))
    schemas = (path for path in snapshot if path.endswith(".prisma"))
    return frozenset([*queries, *schemas, *(path for name in names for path in snapshot.mentioning(name))])
