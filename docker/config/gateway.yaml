# Both replicas read this file, and reload it when it changes.
public_url: http://localhost:8080
policy: default
mcpServers:
  everything:
    url: http://everything:3001/mcp
