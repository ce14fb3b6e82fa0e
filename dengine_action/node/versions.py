"""Versions and ranges, as npm reads them. What is not one fits nothing."""

import re
from collections.abc import Iterable
from typing import Any

import nodesemver

_VERSION = re.compile(r"\d+\.\d+\.\d+(?:-[\w.-]+)?")
_SIMPLE_RANGE = re.compile(r"([\^~]|>=|=|) ?v?\d+(\.\d+)?(\.\d+(?:-[\w.-]+)?)?(?:\.[x*])*")


def version_in(text: object) -> str:
    return next(iter(_VERSION.findall(str(text))), "")


def floor_of(wanted: str) -> str:
    numbers = next(iter(re.findall(r"\d+(?:\.\d+)?", wanted)), "")
    return version_in(wanted) or version_in(f"{numbers}.0.0")


def fits(version: str, wanted: str) -> bool:
    return bool(version) and bool(nodesemver.satisfies(version, wanted, loose=True))


def order(version: str) -> Any:
    return nodesemver.full_key_function(nodesemver.make_semver(version, loose=True))


def is_newer(version: str, other: str) -> bool:
    return bool(nodesemver.gt(version, other, loose=True))


def newest(versions: Iterable[str], wanted: str) -> str:
    return str(nodesemver.max_satisfying(list(versions), wanted, loose=True) or "")


def line_of(version: str) -> str:
    """What releases that may replace each other have in common: 3 for 3.1.0, and 0.4 for 0.4.2."""
    major, minor, _ = version.split(".", 2)
    return major if major != "0" else f"0.{minor}"


def in_the_style_of(wanted: str, version: str) -> str:
    if not (simple := _SIMPLE_RANGE.fullmatch(wanted)):
        return wanted if wanted == "latest" or fits(version, wanted) else f"^{version}"
    operator, minor, patch = simple.groups()
    return (operator or ("" if patch else "~" if minor else "^")) + version
