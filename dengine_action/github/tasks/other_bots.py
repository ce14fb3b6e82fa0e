"""Knows Renovate's and Dependabot's PRs by their packages."""

import re

_BOT_BRANCH = re.compile(r"(?:dependabot[/_-]npm_and_yarn|renovate)[/_-](.*)")
_IN_A_TITLE = re.compile(
    r"(?i)\b(?:bump|update|pin|replace)s? (?:dependency )?(\S+?(?:(?:,| and|, and) \S+?)*)"
    r"(?: (?:from|to|in|with|requirement|monorepo)\b|$)"
)
# Where each bot lists the packages of a group: the rows of a table, and Dependabot's sentences.
_IN_A_BODY = re.compile(r"(?m)^\| *\[?([^\s\]|]+)[\] ]|^Updates `([^`]+)`")


def is_open_elsewhere(package: str, branch: str, title: str, body: str = "") -> bool:
    """Whether this PR is Renovate's or Dependabot's for the package. A group's are in the body."""
    if not (bots := _BOT_BRANCH.fullmatch(branch)):
        return False
    named = [name for it in _IN_A_TITLE.findall(title) for name in re.split(r",? and |, ", it)]
    named += [row or sentence for row, sentence in _IN_A_BODY.findall(body)]
    if named:
        return package in named
    # The title follows a template of the user's own.
    plain = re.escape(package.removeprefix("@")).replace("/", "[/_-]")
    return bool(re.fullmatch(rf"(?:major-|npm-)?{plain}-(?:v?\d[\w.-]*|monorepo|vulnerability)", bots[1]))
