-- The spool of an unfinished run on several workers, in pieces that each start at a byte of a split's.
CREATE TABLE spools (
    run_id TEXT NOT NULL REFERENCES runs (id),
    split  INTEGER NOT NULL,
    start  INTEGER NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (run_id, split, start)
);
