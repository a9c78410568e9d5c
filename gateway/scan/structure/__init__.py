"""What a definition says about other tools, and how its name relates to theirs."""
