-- The browsers that are signed in. Neither a cookie nor a token can be worked out from a row.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    signature  TEXT NOT NULL,
    expires_at INTEGER NOT NULL
);
