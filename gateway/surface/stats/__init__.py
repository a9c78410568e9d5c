"""How the tools are used, from the log and the pins."""
