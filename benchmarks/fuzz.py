"""Feeds mutated replies to the parser and the cascade, looking for a crash or a hang."""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

import yaml

from dengine_action.edits import rules
from dengine_action.edits.answers import parse_audit, parse_selection
from dengine_action.edits.document import Document
from dengine_action.edits.reply import MAX_REPLY_CHARS, parse_reply
from dengine_action.result import Refusal

_CASES = Path(__file__).parents[1] / "tests/cases/edits.yaml"
_HANG_SECONDS = 5
_SCRAPS = [
    *("<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n", "```", "<think>", "</think>", "src/a.ts\n"),
    *(
        "MOVE ",
        "RENAME ",
        "DELETE ",
        "NEED ",
        "TITLE ",
        "OK",
        "FAIL",
        "// ...",
        "// @ts-ignore",
        "a.",
        "a/",
        "(",
        "=",
    ),
    *"\n\r\t *`#:/-<>.\0\ufeff\ud800é",
]


def mutated(text: str, dice: random.Random) -> str:
    for _ in range(dice.randint(1, 5)):
        start = dice.randint(0, len(text))
        stop = min(start + dice.choice([0, 0, 1, 5, 60]), len(text))
        piece = dice.choice([*_SCRAPS, "", text[start:stop] * 2])
        # Long runs are what make a pattern backtrack.
        times = dice.choice([300, 5_000, 100_000]) if dice.random() < 0.01 else 1
        text = (text[:start] + piece * times + text[stop:])[:MAX_REPLY_CHARS]
    return text


def exercise(reply: str, files: dict[str, str]) -> str:
    parse_audit(reply)
    parse_selection(reply, files)
    try:
        for block in parse_reply(reply, files).blocks:
            before = files.get(block.path) or ""
            document = Document(block.path, before, range(10**6))
            document.apply(block)
            rules.check_no_placeholder(block.path, before, document.text)
            rules.added_suppression(block.path, before, document.text)
    except Refusal:
        return "refused"
    return "applied"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    dice = random.Random(options.seed)
    cases = yaml.safe_load(_CASES.read_bytes())
    endings: Counter[str] = Counter()
    slowest = 0.0
    while (started := time.process_time()) < options.seconds:
        case = dice.choice(cases)
        reply = mutated(case["reply"], dice)
        try:
            endings[exercise(reply, case["files"])] += 1
            slowest = max(slowest, time.process_time() - started)
            assert slowest < _HANG_SECONDS, "a hang"
        except BaseException:
            Path("failing-reply.txt").write_text(reply, errors="backslashreplace")
            raise
    print(f"{endings.total():,} replies ({dict(endings)}); the slowest took {slowest:.2f} s")


if __name__ == "__main__":
    main()
