"""Reading a YAML or JSON file into msgspec Structs, with errors that name the file and the line.

The wanted type decides what a scalar means, so a server called `no` or `1.10` keeps its name. A field may be a Struct,
`tuple[T, ...]`, `frozenset[T]`, `dict[str, T]`, `T | None` (the key may be left out), a `Literal`, `str`, `bool`,
`Location`, `Located`, or `Annotated[T, parse]`, where `parse` takes the text. `parse` and `__post_init__` refuse with
ValueError. Unknown keys are errors, except those in a Struct's `ignored_keys`. No error quotes from a Struct that is
`confidential`.
"""

from gateway.settings.document import Document, is_struct
from gateway.settings.tree import Located, Location
from gateway.settings.values import (
    Count,
    Duration,
    PositiveDuration,
    Size,
    expand,
    parse_duration,
    quoted,
    suggest,
    variables_in,
)

__all__ = [
    "Count",
    "Document",
    "Duration",
    "Located",
    "Location",
    "PositiveDuration",
    "Size",
    "expand",
    "is_struct",
    "parse_duration",
    "quoted",
    "suggest",
    "variables_in",
]
