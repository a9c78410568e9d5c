"""The names of the tools that are installed together."""

from collections.abc import Collection, Mapping


class Neighbours:
    def __init__(self, tools_by_server: Mapping[str, Collection[str]]) -> None:
        self._tools = tools_by_server
