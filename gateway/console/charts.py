"""What the `bar_chart` macro of templates/charts.html draws."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Series:
    label: str
    # A class of the style sheet: good, warn, bad or plain.
    tone: str


@dataclass(frozen=True)
class Bar:
    label: str
    # One for each series, stacked from the bottom.
    values: list[int]
    href: str


@dataclass(frozen=True)
class BarChart:
    title: str
    series: list[Series]
    bars: list[Bar]
    # Under the left end, the middle and the right end.
    axis: tuple[str, str, str]

    @property
    def totals(self) -> list[int]:
        return [sum(column) for column in zip(*(bar.values for bar in self.bars), strict=True)]

    @property
    def top(self) -> int:
        """A round, even number that no bar passes."""
        highest = max((sum(bar.values) for bar in self.bars), default=0)
        unit: int = 10 ** (len(str(highest)) - 1)
        return next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= highest)
