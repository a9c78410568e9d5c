"""FastMCP's proxy on stdio, before the command given as arguments. Runs in FastMCP's own environment."""

import sys

from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

# The banner would ask the network for a newer release.
create_proxy(StdioTransport(sys.argv[1], sys.argv[2:])).run(show_banner=False)
