"""JSON-RPC messages and MCP revisions. No I/O."""
