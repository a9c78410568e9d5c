"""The table of results, in Markdown, as docs/benchmarks.md holds it."""

from dataclasses import dataclass

DIRECT, GATEPOST = "Direct", "Gatepost"


@dataclass(frozen=True)
class Target:
    """Gatepost's figure, or its ratio to a peer's, and the bound on it."""

    value: float
    unit: str
    bound: float
    at_least: bool = False

    def __str__(self) -> str:
        side, met = ("least", self.value >= self.bound) if self.at_least else ("most", self.value <= self.bound)
        return f"{self.value:.3g} {self.unit} (at {side} {self.bound:.3g}): {'met' if met else 'MISSED'}"


@dataclass(frozen=True)
class Row:
    measure: str
    figures: dict[str, float]
    decimals: int
    target: Target | None = None


def print_table(suites: dict[str, list[Row]]) -> None:
    subjects = list(dict.fromkeys(subject for rows in suites.values() for row in rows for subject in row.figures))
    lines = [["Measure", *subjects, "Target"]]
    for suite, rows in suites.items():
        for row in rows:
            figures = (f"{row.figures[name]:.{row.decimals}f}" if name in row.figures else "" for name in subjects)
            lines.append([f"{suite}: {row.measure}", *figures, str(row.target or "")])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
