"""Gatepost, a security gateway for MCP."""
