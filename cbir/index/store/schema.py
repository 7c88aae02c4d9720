"""The file format. docs/index.md describes it."""

from collections.abc import Callable
from sqlite3 import Connection

from cbir.index.store import upgrade

APPLICATION_ID = int.from_bytes(b"cbir")

# MIGRATIONS[n] takes a file from version n to n + 1, and a new file runs them all. Never edit a
# released one: add the next.
MIGRATIONS: list[list[str | Callable[[Connection], None]]] = [
    [
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE contents (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            digest BLOB NOT NULL UNIQUE,
            pixel_hash BLOB NOT NULL,
            width INTEGER NOT NULL,
            height INTEGER NOT NULL,
            format TEXT NOT NULL,
            taken TEXT)""",
        "CREATE TABLE retagged (content INTEGER PRIMARY KEY, pixel_hash BLOB NOT NULL)",
        """CREATE TABLE arrivals (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            pixel_hash BLOB NOT NULL UNIQUE)""",
        "CREATE INDEX contents_by_pixels ON contents (pixel_hash, digest)",
        """CREATE TABLE files (
            path BLOB PRIMARY KEY,
            stamp TEXT NOT NULL,
            content INTEGER NOT NULL REFERENCES contents) WITHOUT ROWID""",
        "CREATE INDEX files_by_content ON files (content)",
        """CREATE TABLE skipped (
            path BLOB PRIMARY KEY,
            stamp TEXT,
            reason TEXT NOT NULL) WITHOUT ROWID""",
        """CREATE TABLE features (
            content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
            fingerprint TEXT NOT NULL,
            data BLOB NOT NULL,
            UNIQUE (content, fingerprint))""",
        """CREATE TABLE thumbnails (
            content INTEGER PRIMARY KEY REFERENCES contents ON DELETE CASCADE,
            jpeg BLOB NOT NULL)""",
        """CREATE TABLE searches (
            id TEXT PRIMARY KEY,
            name TEXT UNIQUE,
            query TEXT NOT NULL,
            seen INTEGER NOT NULL,
            used REAL NOT NULL,
            revision INTEGER NOT NULL) WITHOUT ROWID""",
        """CREATE TABLE marks (
            search TEXT NOT NULL REFERENCES searches ON DELETE CASCADE,
            step INTEGER NOT NULL,
            content INTEGER NOT NULL REFERENCES contents,
            path BLOB,
            role TEXT NOT NULL)""",
        "CREATE INDEX marks_by_search ON marks (search, step)",
        "CREATE INDEX marks_by_content ON marks (content)",
    ],
    [
        "ALTER TABLE contents ADD COLUMN picture BLOB",
        "UPDATE contents SET picture = pixel_hash",
        "CREATE INDEX contents_by_picture ON contents (picture, digest)",
        "ALTER TABLE arrivals RENAME COLUMN pixel_hash TO picture",
        "INSERT INTO contents SELECT content, randomblob(16), pixel_hash, 0, 0, '', NULL,"
        " pixel_hash FROM retagged",
        """CREATE TABLE labels (
            step INTEGER NOT NULL,
            search TEXT REFERENCES searches ON DELETE CASCADE,
            name TEXT,
            content INTEGER NOT NULL REFERENCES contents,
            path BLOB,
            answer TEXT NOT NULL,
            box TEXT,
            among INTEGER NOT NULL,
            CHECK ((search IS NULL) != (name IS NULL)))""",
        "CREATE INDEX labels_by_search ON labels (search, step)",
        "CREATE INDEX labels_by_name ON labels (name)",
        "CREATE INDEX labels_by_content ON labels (content)",
        upgrade.to_one_label_store,
        "ALTER TABLE searches RENAME COLUMN query TO state",
        "ALTER TABLE searches DROP COLUMN seen",
        "DROP TABLE marks",
        "DROP TABLE retagged",
    ],
    [
        "ALTER TABLE contents ADD COLUMN frames INTEGER",
        "ALTER TABLE contents ADD COLUMN orientation INTEGER",
        "ALTER TABLE contents ADD COLUMN is_cut_short INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX contents_unread ON contents (id) WHERE frames IS NULL",
        "CREATE INDEX contents_cut_short ON contents (id) WHERE is_cut_short",
        "ALTER TABLE files ADD COLUMN sidecars BLOB NOT NULL DEFAULT x''",
        "ALTER TABLE files ADD COLUMN taken TEXT",
        """CREATE TABLE comparisons (
            first INTEGER NOT NULL,
            second INTEGER NOT NULL,
            version INTEGER NOT NULL,
            is_same INTEGER NOT NULL,
            PRIMARY KEY (first, second)) WITHOUT ROWID""",
        """CREATE TABLE distinctions (
            id TEXT NOT NULL,
            pixel_hash BLOB NOT NULL,
            side INTEGER NOT NULL,
            PRIMARY KEY (id, pixel_hash)) WITHOUT ROWID""",
        "CREATE TABLE newcomers (picture BLOB PRIMARY KEY) WITHOUT ROWID",
    ],
]
