"""Looking servers over without serving them: targets, the report on them, and its formats."""
