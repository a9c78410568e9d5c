# The example community server. It is installed here because its container has no route to a registry.
FROM node:22-bookworm-slim
RUN npm install --global --ignore-scripts @modelcontextprotocol/server-everything@2026.8.31 && npm cache clean --force
USER 1000:1000
CMD ["mcp-server-everything", "streamableHttp"]
