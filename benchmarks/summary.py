"""From runs to each tool's figures, and their table."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, quantiles

from benchmarks.runs import Run


@dataclass(frozen=True)
class Summary:
    tool: str
    right: int
    runs: int
    mean_tokens: float
    token_range: tuple[int, int]
    mean_billed: float
    audit_share: float
    seconds: Sequence[float]
    """The quartiles."""

    @property
    def median_seconds(self) -> float:
        return self.seconds[1]


def summarise(runs: Sequence[Run]) -> Summary:
    tokens, seconds = [run.tokens for run in runs], [run.seconds for run in runs]
    audit = sum(call.billed for run in runs for call in run.calls if call.kind == "audit")
    return Summary(
        tool=runs[0].tool,
        right=sum(run.is_right for run in runs),
        runs=len(runs),
        mean_tokens=fmean(tokens),
        token_range=(min(tokens), max(tokens)),
        mean_billed=fmean(run.billed for run in runs),
        audit_share=audit and audit / sum(run.billed for run in runs),
        seconds=quantiles(seconds, method="inclusive") if len(runs) > 1 else seconds * 3,
    )


def table(summaries: Sequence[Summary]) -> str:
    heads = [
        "tool",
        "right",
        "o200k tokens: mean (range)",
        "billed",
        "audit's share",
        "seconds: median (quartiles)",
    ]
    rows = [heads, ["---"] * len(heads), *map(_cells, summaries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _cells(summary: Summary) -> list[str]:
    (fewest, most), (low, median, high) = summary.token_range, summary.seconds
    return [
        summary.tool,
        f"{summary.right}/{summary.runs}",
        f"{summary.mean_tokens:,.0f} ({fewest:,} to {most:,})",
        f"{summary.mean_billed:,.0f}",
        f"{summary.audit_share:.0%}" if summary.audit_share else "",
        f"{median:.2f} ({low:.2f} to {high:.2f})",
    ]
