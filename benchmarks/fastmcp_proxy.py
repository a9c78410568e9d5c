"""FastMCP's proxy before a stdio server. Runs in FastMCP's own environment.

Usage: fastmcp_proxy.py (stdio | PORT) COMMAND...
"""

import sys

from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

where, program, *arguments = sys.argv[1:]
options = {} if where == "stdio" else {"transport": "http", "port": int(where)}
# The banner would ask the network for a newer release.
create_proxy(StdioTransport(program, arguments)).run(show_banner=False, **options)
