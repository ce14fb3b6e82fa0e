"""Turns a reply's blocks and deletions into new file contents: all of them, or none."""

from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field

from dengine_action.edits import rules
from dengine_action.edits.document import Document
from dengine_action.edits.matching import holds_lines
from dengine_action.edits.paths import check_location
from dengine_action.edits.reply import Block, Reply, Rewrite
from dengine_action.edits.weakening import check_test_keeps_its_strength
from dengine_action.result import Match, Refusal, Unallowed, counted
from dengine_action.source.kinds import is_test
from dengine_action.workspace.paths import folders_above
from dengine_action.workspace.snapshot import MAX_FILE_BYTES, Snapshot


@dataclass(frozen=True)
class Licence:
    may_suppress: bool = False
    is_repair: bool = False
    base: Snapshot | None = None
    gate_files: Collection[str] = ()
    outdated_tests: Collection[str] = ()
    """Files whose tests fail after a change of behaviour that was asked for."""


@dataclass
class Applied:
    changes: dict[str, str | None] = field(default_factory=dict)
    matches: list[Match] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def apply_reply(
    reply: Reply, snapshot: Snapshot, seen: Mapping[str, Container[int]], licence: Licence
) -> Applied:
    """`seen` holds the lines that the model was shown, by path."""
    applied = Applied()
    for path in reply.deletions:
        if path not in snapshot:
            raise Refusal(f"DELETE names {path}, which does not exist.")
        _check_access(path, snapshot, seen)
        applied.changes[path] = None
        applied.matches.append(Match(path, "deleted"))
    documents: dict[str, Document] = {}
    for block in reply.blocks:
        path = block.path
        if path not in documents:
            _check_access(path, snapshot, seen)
            exists = path in snapshot and path not in reply.deletions
            if not exists and "".join(block.lines[: block.dividers[0]]).strip():
                raise Refusal(
                    f"{path} does not exist. Use a path that was shown, or an empty SEARCH to create it."
                )
            documents[path] = Document(path, snapshot.text(path) if exists else "", seen.get(path, ()))
        if block.follows_prose:
            _check_it_fits_no_other_file(block, snapshot, seen)
        applied.matches.append(Match(path, documents[path].apply(block)))
    applied.changes |= {path: document.text for path, document in documents.items()}
    for rewrite in reply.rewrites:
        _rewrite(rewrite, snapshot.changed(applied.changes), licence, applied)
    for path, after in applied.changes.items():
        if any(folder in documents for folder in folders_above(path)):
            raise Refusal(f"{path} lies under another file of this reply.")
        applied.notes += _check_text(path, snapshot.text(path) if path in snapshot else "", after, licence)
    return applied


def _rewrite(rewrite: Rewrite, snapshot: Snapshot, licence: Licence, applied: Applied) -> None:
    from dengine_action.edits.rewriting import rewritten

    found = [*rewritten(rewrite, snapshot, licence.gate_files)]
    for path, text, _ in found:
        applied.changes[path] = text
        applied.matches.append(Match(path, "rewritten by the rule"))
    if not found:
        raise Refusal(
            f"The pattern `{rewrite.pattern}` matches nothing in {rewrite.glob}. "
            "Write one whole expression or statement, with $NAME for each part that varies."
        )
    where = f"{counted(sum(places for _, _, places in found), 'place')} in {counted(len(found), 'file')}"
    applied.notes.append(f"One rule rewrote {where} of `{rewrite.glob}`: {rewrite}")


def _check_access(path: str, snapshot: Snapshot, seen: Container[str]) -> None:
    check_location(path, snapshot)
    if path in snapshot and path not in seen:
        raise Refusal(f"{path} exists but was not shown for editing, so it cannot be changed unseen.", path)


def _check_it_fits_no_other_file(block: Block, snapshot: Snapshot, seen: Iterable[str]) -> None:
    search = block.lines[: block.dividers[0]]
    for other in seen if "".join(search).strip() else ():
        if other != block.path and holds_lines(snapshot.text(other).split("\n"), search):
            raise Refusal(f"A block may be for {block.path} or {other}. Put the path right above each block.")


def _check_text(path: str, before: str, after: str | None, licence: Licence) -> list[str]:
    notes = []
    if licence.is_repair and licence.base is not None and path in licence.base:
        oldest, may_be_outdated = licence.base.text(path), path in licence.outdated_tests
        if is_test(path) and check_test_keeps_its_strength(
            path, oldest, before, after, may_be_outdated=may_be_outdated
        ):
            notes.append(
                f"Older tests in {path} failed, and now expect other values. Check that this is meant."
            )
        if after is None:
            raise Refusal(f"A repair may not delete {path}. Mend it instead.")
    if after is None:
        return []
    if len(after) > MAX_FILE_BYTES or "\0" in after:
        raise Refusal(f"{path} would hold a NUL byte or be over the limit of {MAX_FILE_BYTES:,} bytes.")
    rules.check_no_placeholder(path, before, after)
    if licence.is_repair:
        rules.check_no_type_escape(path, before, after)
    if not (suppression := rules.added_suppression(path, before, after)):
        return notes
    if not licence.may_suppress:
        raise Unallowed(
            f"This adds {suppression} to {path}. Mend the error instead, "
            "unless the user passes `--allow suppressions`.",
            "suppressions",
        )
    return [*notes, f"This adds {suppression} to {path}, as --allow permits."]
