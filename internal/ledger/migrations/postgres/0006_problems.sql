ALTER TABLE runs
    ADD COLUMN target text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN work text NOT NULL DEFAULT '',
    ADD COLUMN after_run text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN progress text NOT NULL DEFAULT '',
    ADD COLUMN progressed_at bigint NOT NULL DEFAULT 0;
-- PostgreSQL takes no text out of JSON that has a NUL anywhere.
UPDATE runs SET progressed_at = updated_at,
    target = substr(coalesce(replace(document, '\u0000', '\u0020')::json ->> 'target', ''), 1, 500);
CREATE INDEX runs_by_target ON runs (target, due_at);
CREATE INDEX runs_by_work ON runs (work, updated_at);
CREATE INDEX runs_by_after ON runs (after_run);

CREATE TABLE run_tables (
    run_id   text COLLATE "C" NOT NULL REFERENCES runs (id),
    name     text COLLATE "C" NOT NULL,
    at       bigint NOT NULL,
    verified integer NOT NULL,
    PRIMARY KEY (run_id, name)
);
INSERT INTO run_tables SELECT id, target, updated_at, (verdict = 'VERIFIED')::integer FROM runs WHERE target <> '';
CREATE INDEX run_tables_by_name ON run_tables (name, at);
CREATE TABLE table_names (name text COLLATE "C" PRIMARY KEY);
INSERT INTO table_names SELECT DISTINCT name FROM run_tables;

CREATE TABLE acknowledgements (subject text COLLATE "C" NOT NULL, at bigint NOT NULL, record text NOT NULL);
CREATE INDEX acknowledgements_by_subject ON acknowledgements (subject, at);
