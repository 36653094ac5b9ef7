"""The format of the snapshot database. A released migration is never edited: add another."""

MIGRATIONS = [
    [
        # `identity` is the whole hash that `handle` abbreviates. `origin`, `decoding` and `manifest` are JSON.
        # `blob_bytes` is 0 for a file that stays in place. An expired row stays a while to say what it was.
        """CREATE TABLE handles (
            handle TEXT PRIMARY KEY, identity TEXT NOT NULL, origin TEXT NOT NULL, digest TEXT NOT NULL,
            decoding TEXT NOT NULL, manifest TEXT, stamp TEXT NOT NULL, blob_bytes INTEGER NOT NULL,
            used REAL NOT NULL, expired INTEGER NOT NULL
        )""",
        # `splices` is JSON: [start, stop, new length] in bytes of the content `before`.
        """CREATE TABLE patches (
            path BLOB NOT NULL, before TEXT NOT NULL, after TEXT NOT NULL, splices TEXT NOT NULL, made REAL NOT NULL,
            PRIMARY KEY (path, before, after)
        )""",
        "CREATE TABLE upkeep (swept REAL NOT NULL, added_bytes INTEGER NOT NULL)",
        "INSERT INTO upkeep VALUES (0, 0)",
    ]
]
