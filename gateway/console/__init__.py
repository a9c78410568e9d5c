"""The web console: server-rendered pages for approvals, reviews, servers and the log."""
