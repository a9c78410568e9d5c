"""The schema, as numbered SQL files. A released file never changes; a change is a new file."""

import sqlite3
from pathlib import Path

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def create(connection: sqlite3.Connection) -> None:
    """A new store needs no bookkeeping, and so no sqlite-utils, which would cost a first start 0.1 s and 10 MB."""
    scripts = "".join(file.read_text(encoding="utf-8") for file in MIGRATIONS)
    connection.executescript(f"BEGIN; {scripts} PRAGMA user_version = {len(MIGRATIONS)}; COMMIT;")


def migrate(connection: sqlite3.Connection) -> None:
    """Apply what is missing, all or nothing. `user_version` counts the files that a store has had."""
    import sqlite_utils

    # The write lock is taken first, so that of two upgrading processes the second finds nothing to do.
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        steps = sqlite_utils.Migrations("gatepost")
        for file in MIGRATIONS[connection.execute("PRAGMA user_version").fetchone()[0] :]:

            @steps(name=file.stem)
            def run_script(db: sqlite_utils.Database, file: Path = file) -> None:
                for statement in statements(file):
                    db.execute(statement)

        steps.apply(sqlite_utils.Database(connection, execute_plugins=False))
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def statements(file: Path) -> list[str]:
    return [part for part in file.read_text(encoding="utf-8").split(";\n") if part.strip()]
