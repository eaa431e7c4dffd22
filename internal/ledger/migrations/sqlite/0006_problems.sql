-- The start of the document's target, its work, and the run that its command named with --after.
ALTER TABLE runs ADD COLUMN target TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN work TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN after_run TEXT NOT NULL DEFAULT '';
-- A mark that changes whenever a live run gets any further, and when it last did.
ALTER TABLE runs ADD COLUMN progress TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN progressed_at INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET target = substr(coalesce(document ->> 'target', ''), 1, 500), progressed_at = updated_at;
CREATE INDEX runs_by_target ON runs (target, due_at);
CREATE INDEX runs_by_work ON runs (work, updated_at);
CREATE INDEX runs_by_after ON runs (after_run);

-- Each table or folder that a run wrote or checked, with the time at which the run ended or was last taken up.
CREATE TABLE run_tables (
    run_id   TEXT NOT NULL REFERENCES runs (id),
    name     TEXT NOT NULL,
    at       INTEGER NOT NULL,
    verified INTEGER NOT NULL,
    PRIMARY KEY (run_id, name)
);
INSERT INTO run_tables SELECT id, target, updated_at, verdict = 'VERIFIED' FROM runs WHERE target <> '';
CREATE INDEX run_tables_by_name ON run_tables (name, at);
CREATE TABLE table_names (name TEXT PRIMARY KEY);
INSERT INTO table_names SELECT DISTINCT name FROM run_tables;

-- The subject is a run's id, or names an expected run that never came.
CREATE TABLE acknowledgements (subject TEXT NOT NULL, at INTEGER NOT NULL, record TEXT NOT NULL);
CREATE INDEX acknowledgements_by_subject ON acknowledgements (subject, at);
