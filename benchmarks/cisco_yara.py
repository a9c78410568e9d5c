"""Runs in cisco-ai-mcp-scanner's environment: tools as JSON on stdin, whether YARA flags each on stdout."""

import asyncio
import json
import sys

from mcpscanner.core.analyzers.yara_analyzer import YaraAnalyzer


async def main() -> None:
    analyzer = YaraAnalyzer()
    flagged = []
    for tool in json.load(sys.stdin):
        # The two texts that its Scanner passes to this analyzer.
        texts = (tool.pop("description", None) or "", json.dumps(tool))
        flagged.append(any([await analyzer.analyze(text, {"tool_name": tool["name"]}) for text in texts if text]))
    print(json.dumps(flagged))


asyncio.run(main())
