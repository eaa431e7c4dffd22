-- The browsers that are signed in. Neither a cookie nor a token can be worked out from a row.
CREATE TABLE sessions (
    id         text COLLATE "C" PRIMARY KEY,
    signature  text NOT NULL,
    expires_at bigint NOT NULL
);
