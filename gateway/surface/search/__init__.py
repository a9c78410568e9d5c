"""Search mode: three tools that stand in for all the others."""

from gateway.surface.search.index import ToolIndex
from gateway.surface.search.listing import CHANGE_TOOL, FIND_TOOL, READ_TOOL, SEARCH_TOOLS, render

__all__ = ["CHANGE_TOOL", "FIND_TOOL", "READ_TOOL", "SEARCH_TOOLS", "ToolIndex", "render"]
