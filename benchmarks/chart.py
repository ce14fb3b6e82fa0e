"""The headline chart: tokens and seconds per task, as a plain SVG."""

from collections.abc import Iterator, Sequence
from html import escape

from benchmarks.summary import Summary

_WIDTH = 800
_NAMES_END = 140
_PANEL = 325
_LONGEST_BAR = 230
_TOP = 40
_ROW = 32
# A page's theme need not be the system's, so these are mid-tones that read on white and on black.
_INK, _OURS, _THEIRS = "#737c87", "#2f81f7", "#9aa4af"


def draw(summaries: Sequence[Summary], caption: str) -> str:
    height = _TOP + _ROW * len(summaries) + 34
    tokens = [(it.mean_tokens, f"{it.mean_tokens:,.0f}") for it in summaries]
    seconds = [(it.median_seconds, f"{it.median_seconds:.1f} s") for it in summaries]
    colours = [_OURS if it.tool.startswith("D-Engine") else _THEIRS for it in summaries]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" role="img" '
        f'viewBox="0 0 {_WIDTH} {height}" font-family="system-ui, sans-serif" font-size="15" fill="{_INK}">',
        "<title>Tokens and seconds per task; less is better</title>",
        *(
            _text(_NAMES_END, _baseline(row), it.tool, 'text-anchor="end"')
            for row, it in enumerate(summaries)
        ),
        *_panel(_NAMES_END + 14, "Tokens per task (mean)", tokens, colours),
        *_panel(_NAMES_END + 14 + _PANEL, "Seconds per task (median)", seconds, colours),
        _text(_NAMES_END + 14, height - 10, caption, 'font-size="12"'),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _panel(left: int, title: str, bars: Sequence[tuple[float, str]], colours: Sequence[str]) -> Iterator[str]:
    yield _text(left, _TOP - 16, title, 'font-weight="600"')
    largest = max(value for value, _ in bars) or 1
    for row, ((value, label), colour) in enumerate(zip(bars, colours, strict=True)):
        top, width = _TOP + _ROW * row, _LONGEST_BAR * value / largest
        yield f'<rect x="{left}" y="{top}" width="{width:.1f}" height="22" rx="2" fill="{colour}"/>'
        yield _text(left + width + 8, _baseline(row), label, 'font-weight="600"')


def _baseline(row: int) -> int:
    return _TOP + _ROW * row + 16


def _text(x: float, y: float, words: str, style: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'
