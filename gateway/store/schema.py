"""The schema, as numbered SQL files. A released file never changes; a change is a new file."""

import sqlite3
from pathlib import Path

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def migrate(connection: sqlite3.Connection) -> None:
    """Apply what is missing, all or nothing, and note the count in `user_version` for a quick check at start."""
    import sqlite_utils  # slow to import, and needed only here

    steps = sqlite_utils.Migrations("gatepost")
    for file in MIGRATIONS:

        @steps(name=file.stem)
        def run_script(db: sqlite_utils.Database, file: Path = file) -> None:
            for statement in statements(file):
                db.execute(statement)

    # The write lock is taken first, so that of two upgrading processes the second finds nothing to do.
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        steps.apply(sqlite_utils.Database(connection, execute_plugins=False))
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def statements(file: Path) -> list[str]:
    return [part for part in file.read_text(encoding="utf-8").split(";\n") if part.strip()]
