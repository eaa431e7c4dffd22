CREATE TABLE runs (
    id            TEXT PRIMARY KEY,
    task_id       TEXT NOT NULL,
    schedule_time TEXT NOT NULL,
    sync          TEXT NOT NULL,
    app_id        TEXT NOT NULL,
    state         TEXT NOT NULL,
    verdict       TEXT NOT NULL,
    started_at    INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL,
    document      TEXT NOT NULL,
    totals        BLOB NOT NULL
, job_key TEXT NOT NULL DEFAULT '', resumes INTEGER NOT NULL DEFAULT 0, delivered BLOB, released INTEGER NOT NULL DEFAULT 0, due_at INTEGER NOT NULL DEFAULT 0, volume INTEGER, origin TEXT NOT NULL DEFAULT '') STRICT;
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX runs_by_task ON runs (task_id, started_at);
CREATE INDEX runs_by_app ON runs (app_id, started_at);
CREATE TABLE dirty_rows (
    run_id TEXT NOT NULL REFERENCES runs (id),
    split  INTEGER NOT NULL,
    seq    INTEGER NOT NULL,
    n      INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (run_id, split, seq, n)
) STRICT;
CREATE TABLE attempts (
    run_id  TEXT NOT NULL REFERENCES runs (id),
    split   INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    record  TEXT NOT NULL,
    PRIMARY KEY (run_id, split, attempt)
) STRICT;
CREATE INDEX runs_running ON runs (id) WHERE state = 'RUNNING';
CREATE INDEX runs_by_job ON runs (job_key, started_at);
CREATE TABLE receipts (
    job_key TEXT NOT NULL,
    slot    INTEGER NOT NULL,
    token   TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (job_key, slot)
) STRICT;
CREATE TABLE positions (
    id     TEXT NOT NULL,
    source INTEGER NOT NULL,
    record TEXT NOT NULL,
    ties   BLOB,
    PRIMARY KEY (id, source)
) STRICT;
CREATE TABLE ties (
    run_id TEXT NOT NULL REFERENCES runs (id),
    source INTEGER NOT NULL,
    ties   BLOB,
    PRIMARY KEY (run_id, source)
) STRICT;
CREATE INDEX runs_by_due ON runs (due_at);
CREATE INDEX runs_by_sync ON runs (task_id, sync, due_at);
CREATE INDEX runs_by_verdict ON runs (verdict, started_at);
CREATE INDEX runs_by_change ON runs (updated_at);
CREATE TABLE jobs (
    task_id TEXT NOT NULL,
    sync    TEXT NOT NULL,
    PRIMARY KEY (task_id, sync)
) STRICT;
CREATE TABLE expectations (
    task_id TEXT NOT NULL,
    sync    TEXT NOT NULL,
    record  TEXT NOT NULL,
    PRIMARY KEY (task_id, sync)
) STRICT;
CREATE TABLE alerts (
    day    TEXT NOT NULL,
    slot   TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (day, slot)
) STRICT;
CREATE TABLE prunings (horizon INTEGER PRIMARY KEY) STRICT;
CREATE TABLE outbox (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    idempotency_key TEXT NOT NULL,
    destination     TEXT NOT NULL,
    body            TEXT NOT NULL,
    created_at      INTEGER NOT NULL,
    claimed_until   INTEGER NOT NULL DEFAULT 0,
    tries           INTEGER NOT NULL DEFAULT 0,
    last_error      TEXT NOT NULL DEFAULT '',
    UNIQUE (idempotency_key, destination)
) STRICT;
CREATE TABLE spools (
    run_id TEXT NOT NULL REFERENCES runs (id),
    split  INTEGER NOT NULL,
    start  INTEGER NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (run_id, split, start)
);
PRAGMA application_id = 1463900482;
PRAGMA user_version = 5;
