"""FastMCP's proxy. Runs in FastMCP's own environment.

Usage: fastmcp_proxy.py (stdio | PORT) (COMMAND... | URL | CONFIG_FILE)
"""

import json
import sys
from pathlib import Path

from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

where, target, *arguments = sys.argv[1:]
if arguments:
    target = StdioTransport(target, arguments)
elif target.endswith(".json"):
    target = json.loads(Path(target).read_bytes())
options = {} if where == "stdio" else {"transport": "http", "port": int(where)}
# The banner would ask the network for a newer release.
create_proxy(target).run(show_banner=False, **options)
