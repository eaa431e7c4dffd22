CREATE TABLE spools (
    run_id text COLLATE "C" NOT NULL REFERENCES runs (id),
    split  bigint NOT NULL,
    start  bigint NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (run_id, split, start)
);
-- Hashes do not compress.
ALTER TABLE spools ALTER data SET STORAGE EXTERNAL;
