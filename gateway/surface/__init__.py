"""The tool surface: its cost, its design, its use, and finding tools in it."""
