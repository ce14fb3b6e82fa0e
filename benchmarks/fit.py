"""Fits the weights that rank files, chunks and tests to the replayed commits of several repos.

Each ranking is a softmax over its options, so its weights are those of a conditional logit. Every repo is
also scored by weights that were fitted without it, beside the weights in the source.
"""

import argparse
import pickle
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.commits import SIZES, Commit, commits_of, open_repo
from dengine_action.context import neighbours, ranking, relevance
from dengine_action.context.excerpts import Source
from dengine_action.context.picks import Pick, can_show
from dengine_action.context.query import Query
from dengine_action.context.slicing import choose_lines
from dengine_action.source.kinds import TYPESCRIPT, is_test
from dengine_action.source.layout import Layout
from dengine_action.workspace.snapshot import Snapshot

Numbers = NDArray[np.float64]

MODELS: dict[str, dict[str, float]] = {
    "files": ranking.SIGN_WEIGHTS._asdict() | ranking.TIE_WEIGHTS._asdict(),
    "chunks": relevance.SIGN_WEIGHTS._asdict() | relevance.TIE_WEIGHTS._asdict(),
    "tests": neighbours.WEIGHTS._asdict(),
}
_RIDGE = 3.0
_MOST_STEPS = 50
_CLOSE_ENOUGH = 1e-4
_ROOM = 30_000


class Choice(NamedTuple):
    signs: Numbers
    """A row for each option."""
    right: Numbers
    """1 for each option that the commit changed."""


Choices = dict[str, list[Choice]]


def choices_in(commit: Commit, base: Snapshot, models: Collection[str]) -> Iterator[tuple[str, Choice]]:
    query, layout = Query(commit.subject), Layout(base)
    if "files" in models:
        files = ranking.signs_of_files(query, layout)
        paths = [path for path in files if path.endswith(TYPESCRIPT) and not is_test(path)]
        yield "files", _choice([files[path] for path in paths], [path in commit.places for path in paths])
    sources = [Source(path, base.text(path)) for path in commit.places if can_show(path, base)]
    chunks = relevance.signs_of_chunks(sources, query) if "chunks" in models else {}
    for source in (it for it in sources if it.path in chunks):
        changed = set().union(*commit.places[source.path])
        # Imports are always shown.
        options = [it for it in zip(source.chunks, chunks[source.path], strict=True) if not it[0].is_import]
        right = [not changed.isdisjoint(chunk.lines) for chunk, _ in options]
        yield "chunks", _choice([signs for _, signs in options], right)
    if commit.tests and "tests" in models:
        choose_lines([(Pick(source.path, ""), source) for source in sources], query, _ROOM)
        tests = neighbours.signs_of_tests(sources, query, layout)
        yield "tests", _choice([*tests.values()], [path in commit.tests for path in tests])


def _choice(signs: Sequence[Sequence[float]], right: list[bool]) -> Choice:
    return Choice(np.array(signs, dtype=float), np.array(right, dtype=float))


def choices_of(path: Path, small: int, wide: int, models: Collection[str] = (*MODELS,)) -> Choices:
    repo = open_repo(path)
    found: Choices = {model: [] for model in models}
    for size, count in (("small", small), ("wide", wide)):
        for commit in islice(commits_of(repo, SIZES[size]), count):
            for model, choice in choices_in(commit, Snapshot(repo, f"{commit.oid}^"), models):
                if choice.right.any():
                    found[model].append(choice)
    return found


def _log_chances(choice: Choice, weights: Numbers) -> Numbers:
    scores = choice.signs @ weights
    return np.asarray(scores - np.logaddexp.reduce(scores))


def _shares(choice: Choice) -> Numbers:
    """A commit that changes many options counts for more than one that changes one, but not in proportion."""
    return np.asarray(choice.right / choice.right.sum() ** 0.5)


def loss(choices: list[Choice], weights: Numbers) -> float:
    return -sum(float(_shares(choice) @ _log_chances(choice, weights)) for choice in choices)


def fit(choices: list[Choice]) -> Numbers:
    """By Newton's method, with a ridge."""

    def penalised(weights: Numbers) -> float:
        return loss(choices, weights) + _RIDGE * float(weights @ weights) / 2

    weights = np.zeros(choices[0].signs.shape[1])
    for _ in range(_MOST_STEPS):
        slope, curve = -_RIDGE * weights, _RIDGE * np.eye(len(weights))
        for choice in choices:
            chances, shares = np.exp(_log_chances(choice, weights)), _shares(choice)
            centred = choice.signs - chances @ choice.signs
            slope += shares @ centred
            curve += shares.sum() * (centred.T * chances) @ centred
        step, before = np.linalg.solve(curve, slope), penalised(weights)
        while np.abs(step).max() > _CLOSE_ENOUGH and penalised(weights + step) > before:
            step /= 2
        weights += step
        if np.abs(step).max() <= _CLOSE_ENOUGH:
            break
    return weights


def _score(choices: list[Choice], weights: Numbers) -> str:
    first = np.mean([choice.right[np.argmax(choice.signs @ weights)] for choice in choices])
    return f"loss {loss(choices, weights) / len(choices):.3f}, right first {first:.0%}"


def report(model: str, by_repo: dict[str, list[Choice]]) -> Iterator[str]:
    yield model
    in_source = np.array([*MODELS[model].values()], dtype=float)
    for repo, own in by_repo.items():
        others = [choice for name, choices in by_repo.items() if name != repo for choice in choices]
        if own and others:
            held_out = _score(own, fit(others))
            yield f"  {repo}: {len(own)} choices; held out: {held_out}; source: {_score(own, in_source)}"
    if everything := [choice for choices in by_repo.values() for choice in choices]:
        weights = zip(MODELS[model], fit(everything), strict=True)
        yield "  " + ", ".join(f"{name}={weight:.2f}" for name, weight in weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repos", type=Path, nargs="+", help="checkouts or bare repos")
    parser.add_argument("--small", type=int, default=100, help="how many small commits of each repo")
    parser.add_argument("--wide", type=int, default=25, help="how many wide commits of each repo")
    parser.add_argument("--only", choices=MODELS, help="fit one ranking alone")
    parser.add_argument("--cache", type=Path, help="a file that keeps the signs. Delete it when they change")
    options = parser.parse_args()
    cache = options.cache
    known = pickle.loads(cache.read_bytes()) if cache and cache.exists() else {}
    models = (options.only,) if options.only else (*MODELS,)
    keys = {str(path): (path.resolve(), options.small, options.wide, models) for path in options.repos}
    for key in keys.values():
        if key not in known:
            known[key] = choices_of(*key)
        if cache:
            cache.write_bytes(pickle.dumps(known))
    for model in models:
        print(*report(model, {name: known[key][model] for name, key in keys.items()}), sep="\n")


if __name__ == "__main__":
    main()
