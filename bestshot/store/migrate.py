"""Brings a database to the current format. `migrations/N-name.sql` leads from format N − 1 to N, and never changes."""

import sqlite3
from pathlib import Path

_SCRIPTS = sorted(Path(__file__).with_name("migrations").glob("*.sql"), key=lambda path: int(path.name.split("-")[0]))
FORMAT = len(_SCRIPTS)


def format_of(connection: sqlite3.Connection) -> int:
    """0 for a database that is not ours, or is empty."""
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection) -> None:
    """Each step is one transaction with its new number, so a failure or a kill leaves a whole, earlier format."""
    for number, script in enumerate(_SCRIPTS, 1):
        if format_of(connection) < number:
            try:
                connection.executescript(
                    f"BEGIN IMMEDIATE;\n{script.read_text('utf-8')}\nPRAGMA user_version = {number}; COMMIT"
                )
            finally:
                connection.rollback()
