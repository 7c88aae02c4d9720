"""The file format. docs/index.md describes it."""

APPLICATION_ID = int.from_bytes(b"cbir")

# MIGRATIONS[n] takes a file from version n to n + 1, and a new file runs them all. Never edit a
# released one: add the next.
MIGRATIONS: list[list[str]] = [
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
]
