"""The ledger's tables. `calls` is the record; triggers keep running sums of it, so that no reader has to scan it."""

import functools
import re
import sqlite3
from collections.abc import Callable

from skimfold.store.database import VACUUM_DUE, Migrations
from skimfold.store.labels import lasting_asked, lasting_origin, program_of, takes_path

LISTING_TOOL = "tools/list"  # what it cost to show skimfold's own tools to a client
SCHEMAS_TOOL = "schemas"  # not a call: its `source_tokens` are the upstream schemas that the gateway kept out
MINUTE_SECONDS = 60
QUARTER_SECONDS = 900  # every time zone's midnight falls on a quarter of an hour

# Sums of the calls since the last Clear.
ROLLUPS = ("sessions", "tools", "latencies", "periods", "views", "trims")

_COUNTER = "INTEGER NOT NULL DEFAULT 0"
_SUMS = f"calls {_COUNTER}, tokens_in {_COUNTER}, tokens_out {_COUNTER}"
_NEW_SUMS = f"NEW.tool != '{SCHEMAS_TOOL}', NEW.tokens_in, NEW.tokens_out"
_ADD_SUMS = """calls = calls + excluded.calls,
    tokens_in = tokens_in + excluded.tokens_in, tokens_out = tokens_out + excluded.tokens_out"""

_TABLES = [
    """CREATE TABLE calls (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, session TEXT NOT NULL, label TEXT NOT NULL, client TEXT NOT NULL,
        tool TEXT NOT NULL, origin TEXT NOT NULL, handle TEXT NOT NULL, asked TEXT NOT NULL,
        source_tokens INTEGER NOT NULL, tokens_in INTEGER NOT NULL, tokens_out INTEGER NOT NULL,
        latency_ms REAL NOT NULL, outcome TEXT NOT NULL, estimated INTEGER NOT NULL
    )""",
    "CREATE INDEX calls_by_session ON calls (session)",
    """CREATE TABLE credits (
        session TEXT, source TEXT, first INTEGER, last INTEGER NOT NULL, tokens INTEGER NOT NULL,
        PRIMARY KEY (session, source, first)
    ) WITHOUT ROWID""",
    f"CREATE TABLE archives (id INTEGER PRIMARY KEY, time REAL NOT NULL, last_call INTEGER NOT NULL, {_SUMS})",
    "CREATE TABLE clients (client TEXT PRIMARY KEY, last_used REAL NOT NULL) WITHOUT ROWID",
    f"""CREATE TABLE sessions (
        session TEXT PRIMARY KEY, label TEXT NOT NULL, first_origin TEXT NOT NULL, client TEXT NOT NULL,
        last_active REAL NOT NULL, {_SUMS}
    ) WITHOUT ROWID""",
    "CREATE INDEX sessions_by_activity ON sessions (last_active)",
    f"""CREATE TABLE tools (
        tool TEXT PRIMARY KEY, {_SUMS},
        errors {_COUNTER}, estimated {_COUNTER}, views {_COUNTER}, expanded {_COUNTER}, schema_tokens {_COUNTER}
    ) WITHOUT ROWID""",
    f"CREATE TABLE latencies (tool TEXT, ms REAL, calls {_COUNTER}, PRIMARY KEY (tool, ms)) WITHOUT ROWID",
    f"CREATE TABLE periods (seconds INTEGER, start INTEGER, {_SUMS}, PRIMARY KEY (seconds, start)) WITHOUT ROWID",
    f"""CREATE TABLE views (
        handle TEXT, session TEXT, tool TEXT, last_call INTEGER NOT NULL, unexpanded {_COUNTER},
        PRIMARY KEY (handle, session, tool)
    ) WITHOUT ROWID""",
]

# Latencies keep two significant digits, which bounds their number of rows.
_SUM_UP = f"""CREATE TRIGGER sum_up AFTER INSERT ON calls BEGIN
    INSERT INTO sessions VALUES (NEW.session, NEW.label, NEW.origin, NEW.client, NEW.time, {_NEW_SUMS})
    ON CONFLICT (session) DO UPDATE SET {_ADD_SUMS}, last_active = NEW.time,
        label = coalesce(nullif(NEW.label, ''), label), client = coalesce(nullif(NEW.client, ''), client),
        first_origin = coalesce(nullif(first_origin, ''), NEW.origin);

    INSERT INTO tools VALUES (
        NEW.tool, {_NEW_SUMS}, NEW.outcome = 'error', NEW.estimated, NEW.outcome = 'view', 0,
        (NEW.tool = '{SCHEMAS_TOOL}') * NEW.source_tokens
    ) ON CONFLICT (tool) DO UPDATE SET {_ADD_SUMS}, errors = errors + excluded.errors, views = views + excluded.views,
        estimated = estimated + excluded.estimated, schema_tokens = schema_tokens + excluded.schema_tokens;

    INSERT INTO latencies VALUES (NEW.tool, CAST(printf('%.1e', NEW.latency_ms) AS REAL), 1)
    ON CONFLICT (tool, ms) DO UPDATE SET calls = calls + 1;

    INSERT INTO periods VALUES
        ({MINUTE_SECONDS}, CAST(NEW.time / {MINUTE_SECONDS} AS INTEGER) * {MINUTE_SECONDS}, {_NEW_SUMS}),
        ({QUARTER_SECONDS}, CAST(NEW.time / {QUARTER_SECONDS} AS INTEGER) * {QUARTER_SECONDS}, {_NEW_SUMS})
    ON CONFLICT (seconds, start) DO UPDATE SET {_ADD_SUMS};

    INSERT INTO clients SELECT NEW.client, NEW.time WHERE NEW.client != ''
    ON CONFLICT (client) DO UPDATE SET last_used = NEW.time;

    INSERT INTO views SELECT NEW.handle, NEW.session, NEW.tool, NEW.id, 1
    WHERE NEW.outcome = 'view' AND NEW.handle != ''
    ON CONFLICT (handle, session, tool) DO UPDATE SET unexpanded = unexpanded + 1, last_call = NEW.id;
END"""

# Which view an expansion belongs to. A hook or a pipe folds in one session and the server expands in another, so an
# expansion by handle (it has no `source_tokens`) goes to the latest session that showed the view, if its own did not.
_EXPANDED_VIEWS = """handle = NEW.handle AND session = coalesce(
    (SELECT session FROM views WHERE handle = NEW.handle AND session = NEW.session),
    (SELECT session FROM views WHERE handle = NEW.handle AND NEW.source_tokens = 0 ORDER BY last_call DESC LIMIT 1)
)"""

# It runs before `sum_up`, so that a search which is itself a view does not count as its own expansion.
_COUNT_EXPANSION = f"""CREATE TRIGGER count_expansion BEFORE INSERT ON calls
WHEN NEW.tool IN ('skim_expand', 'skim_search') AND NEW.handle != '' BEGIN
    UPDATE tools SET expanded = expanded + (SELECT unexpanded FROM views WHERE {_EXPANDED_VIEWS} AND tool = tools.tool)
    WHERE tool IN (SELECT tool FROM views WHERE {_EXPANDED_VIEWS});
    UPDATE views SET unexpanded = 0 WHERE {_EXPANDED_VIEWS};
END"""

# `sum_up` fills in `sessions` by position, so its replacement must name the columns that version 1 had.
_SESSION_COLUMNS = "session, label, first_origin, client, last_active, calls, tokens_in, tokens_out"
_SINCE_CLEAR = "FROM calls WHERE session = sessions.session AND id > (SELECT coalesce(max(last_call), 0) FROM archives)"

_VERSION_2 = [
    "ALTER TABLE calls ADD COLUMN trimmed TEXT NOT NULL DEFAULT '{}'",  # JSON: the tokens saved by each kind
    "ALTER TABLE calls ADD COLUMN folder TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE sessions ADD COLUMN folder TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE sessions ADD COLUMN started REAL NOT NULL DEFAULT 0",
    f"ALTER TABLE sessions ADD COLUMN estimated {_COUNTER}",
    f"""UPDATE sessions SET (started, estimated) = (
        SELECT coalesce(min(time), sessions.last_active), total(estimated) {_SINCE_CLEAR}
    )""",
    f"CREATE TABLE trims (kind TEXT PRIMARY KEY, results {_COUNTER}, tokens_saved {_COUNTER}) WITHOUT ROWID",
    "DROP TRIGGER sum_up",
    _SUM_UP.replace("INSERT INTO sessions", f"INSERT INTO sessions ({_SESSION_COLUMNS})").removesuffix("END")
    + """
    UPDATE sessions SET started = coalesce(nullif(started, 0), NEW.time), estimated = estimated + NEW.estimated,
        folder = coalesce(nullif(folder, ''), NEW.folder) WHERE session = NEW.session;

    INSERT INTO trims SELECT key, 1, value FROM json_each(NEW.trimmed) WHERE true
    ON CONFLICT (kind) DO UPDATE SET results = results + 1, tokens_saved = tokens_saved + excluded.tokens_saved;
END""",
]

_BY_HANDLE = "tool IN ('skim_expand', 'skim_search', 'skim_patch')"


def _drop_arguments(connection: sqlite3.Connection) -> None:
    """Versions 1 and 2 kept command lines, patterns and queries.

    A call by handle has the origin of its snapshot, which may be any of those. It counts as a path if some call read
    a file by that name, or if it is one plain word.
    """
    sql = f"SELECT DISTINCT tool, origin FROM calls WHERE NOT {_BY_HANDLE} OR source_tokens > 0"
    paths = {origin for tool, origin in connection.execute(sql) if takes_path(tool)}

    @functools.lru_cache(maxsize=4096)
    def kept(tool: str, origin: str, by_handle: bool) -> str:
        if not takes_path(tool) or (by_handle and origin not in paths and " " in origin):
            origin = origin.partition("…")[0]  # with its middle cut out, a line's quotes no longer pair up
        if by_handle and origin not in paths and re.search(r"[\s=<>|;&]|:(?![/\\]\w)", origin):
            return program_of(origin)
        return lasting_origin(tool, origin)

    connection.create_function("kept", 3, kept)
    connection.create_function("kept_lines", 1, lasting_asked)
    patterns = "tool IN ('trim search', 'trim list') OR (tool = 'skim_find' AND outcome = 'error')"
    connection.execute(f"UPDATE calls SET origin = '' WHERE {patterns}")
    changes = f"origin = kept(tool, origin, {_BY_HANDLE}), asked = kept_lines(asked), vetted = 1"
    connection.execute(f"UPDATE calls SET {changes}")


_VERSION_3: list[str | Callable[[sqlite3.Connection], None]] = [
    "ALTER TABLE calls ADD COLUMN vetted INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE calls ADD COLUMN exit_code INTEGER",
    _drop_arguments,
    f"UPDATE sessions SET first_origin = coalesce((SELECT origin {_SINCE_CLEAR} AND origin != '' ORDER BY id), '')",
    # A server of an earlier release may still have the file open. Its calls count, but their text is not kept.
    """CREATE TRIGGER vet BEFORE INSERT ON calls WHEN NOT NEW.vetted BEGIN
        INSERT INTO calls VALUES (
            NULL, NEW.time, NEW.session, NEW.label, NEW.client, NEW.tool, '', NEW.handle, '', NEW.source_tokens,
            NEW.tokens_in, NEW.tokens_out, NEW.latency_ms, NEW.outcome, NEW.estimated, NEW.trimmed, NEW.folder, 1,
            NULL
        );
        SELECT RAISE(IGNORE);
    END""",
    "CREATE TABLE taken (name TEXT PRIMARY KEY) WITHOUT ROWID",  # waiting entries that are in `calls` already
    VACUUM_DUE,
]

# A released migration is never edited: add another.
MIGRATIONS: Migrations = [[*_TABLES, _SUM_UP, _COUNT_EXPANSION], _VERSION_2, _VERSION_3]
