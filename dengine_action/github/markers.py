"""The hidden first line by which D-Engine knows its own comments and issues."""

MARKER_START = "<!-- dengine:"


def marker(key: str) -> str:
    return f"{MARKER_START}v1 {key} -->"


def is_marked(body: str) -> bool:
    return body.lstrip().startswith(MARKER_START)
