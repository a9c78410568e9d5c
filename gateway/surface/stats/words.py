"""Figures as the command and the console show them."""

from gateway.surface.stats.report import ToolStats

HEADINGS = ("Calls", "Share", "Denied", "Errors", "Retries", "Median", "p95", "Result", "Result p95", "Tokens")


def cells(tool: ToolStats | None) -> dict[str, str]:
    if tool is None:
        return dict.fromkeys(HEADINGS, "-") | {"Calls": "0"}
    values = (
        f"{tool.calls:,}",
        _percent(tool.share),
        f"{tool.denied:,}",
        *map(_percent, (tool.error_rate, tool.retry_rate)),
        *(_scaled(ms, "ms", "s") for ms in (tool.median_ms, tool.p95_ms)),
        *(_scaled(size, "B", "kB") for size in (tool.median_bytes, tool.p95_bytes)),
        "-" if tool.tokens is None else f"{tool.tokens:,}",
    )
    return dict(zip(HEADINGS, values, strict=True))


def _percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"


def _scaled(value: float | None, unit: str, thousand: str) -> str:
    if value is None:
        return "-"
    return f"{value:.3g} {unit}" if value < 999.5 else f"{value / 1000:,.1f} {thousand}"
