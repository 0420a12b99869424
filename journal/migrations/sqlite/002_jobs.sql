-- +goose Up
CREATE TABLE jobs ( -- the terms on which a server drives a conversation's latest run
    conversation TEXT PRIMARY KEY,
    seq          INTEGER NOT NULL, -- of the entry that set the run going
    max_cost     REAL NOT NULL,    -- 0 where none was set, like the next
    max_rounds   INTEGER NOT NULL,
    ceiling      REAL NOT NULL     -- what the conversation will have cost if the run uses all that was set aside
);

CREATE TABLE spenders ( -- a row to lock while money is set aside
    owner TEXT PRIMARY KEY
);

CREATE TABLE receipts ( -- requests that came with an idempotency key
    conversation TEXT NOT NULL,
    key          TEXT NOT NULL,
    digest       TEXT NOT NULL,
    PRIMARY KEY (conversation, key)
);

CREATE TABLE files (
    conversation TEXT NOT NULL,
    name         TEXT NOT NULL,
    seq          INTEGER NOT NULL, -- of the entry that it came with
    uploaded     BOOLEAN NOT NULL, -- or else made by the run
    size         INTEGER NOT NULL,
    content      INTEGER NOT NULL, -- names its chunks
    PRIMARY KEY (conversation, name, seq)
);

CREATE TABLE chunks (
    conversation TEXT NOT NULL,
    content      INTEGER NOT NULL,
    part         INTEGER NOT NULL,
    data         BLOB NOT NULL,
    PRIMARY KEY (conversation, content, part)
);
