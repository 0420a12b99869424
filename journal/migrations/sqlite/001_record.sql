-- +goose Up
CREATE TABLE conversations (
    id       TEXT PRIMARY KEY,
    owner    TEXT NOT NULL,              -- '' unless a server made it
    parent   TEXT NOT NULL DEFAULT '',   -- the conversation whose subagent this is
    seq      INTEGER NOT NULL DEFAULT 0, -- of the last entry
    holder   INTEGER NOT NULL,           -- the process that has claimed it, or 0
    token    INTEGER NOT NULL,           -- of that claim, or 0
    status   TEXT NOT NULL DEFAULT '',   -- of the latest run, like the rest
    asked    INTEGER NOT NULL DEFAULT 0, -- the seq of its question
    started  TEXT,
    model    TEXT NOT NULL DEFAULT '',
    question TEXT NOT NULL DEFAULT '',   -- the first 200 characters
    result   TEXT                        -- JSON, if the last entry ends the run
);
CREATE INDEX conversations_by_time ON conversations (parent, started, id);
CREATE INDEX conversations_by_owner ON conversations (owner, parent, started, id);
CREATE INDEX conversations_by_status ON conversations (status, parent, started, id);

CREATE TABLE entries (
    conversation TEXT NOT NULL,
    seq          INTEGER NOT NULL,
    time         TEXT NOT NULL,
    kind         TEXT NOT NULL,
    body         TEXT NOT NULL, -- JSON
    exact        BLOB,          -- the body as it came, if that was not UTF-8
    PRIMARY KEY (conversation, seq)
);

CREATE TABLE usage (
    conversation          TEXT NOT NULL,
    day                   TEXT NOT NULL, -- in UTC
    model                 TEXT NOT NULL,
    owner                 TEXT NOT NULL,
    runs                  INTEGER NOT NULL,
    requests              INTEGER NOT NULL,
    tool_calls            INTEGER NOT NULL,
    tool_errors           INTEGER NOT NULL,
    input_tokens          INTEGER NOT NULL,
    output_tokens         INTEGER NOT NULL,
    thinking_tokens       INTEGER NOT NULL,
    cache_read_tokens     INTEGER NOT NULL,
    cache_write_tokens    INTEGER NOT NULL,
    cache_write_1h_tokens INTEGER NOT NULL,
    web_searches          INTEGER NOT NULL,
    unpriced              INTEGER NOT NULL, -- requests whose price is unknown
    cost_usd              REAL NOT NULL,
    cache_saved_usd       REAL NOT NULL,
    PRIMARY KEY (day, model, conversation)
) WITHOUT ROWID;
CREATE INDEX usage_by_conversation ON usage (conversation);

CREATE TABLE jobs ( -- the terms on which a server drives a conversation's latest run
    conversation TEXT PRIMARY KEY,
    seq          INTEGER NOT NULL, -- of the entry that set the run going
    max_cost     REAL NOT NULL,    -- 0 where none was set, like the next
    max_rounds   INTEGER NOT NULL,
    set_aside    REAL NOT NULL     -- of its owner's daily cap, and not spent yet
);

CREATE TABLE owners ( -- locked while money is set aside
    owner  TEXT PRIMARY KEY,
    stored INTEGER NOT NULL -- the bytes of their files
);

CREATE TABLE spending ( -- what counts against daily caps, also once a conversation is deleted
    owner TEXT NOT NULL,
    day   TEXT NOT NULL,
    shard INTEGER NOT NULL, -- so that an owner's runs seldom wait for one row
    usd   REAL NOT NULL,
    PRIMARY KEY (owner, day, shard)
) WITHOUT ROWID;

CREATE TABLE servers ( -- the processes that accept or drive jobs
    token  INTEGER PRIMARY KEY,
    holder INTEGER NOT NULL,
    alone  BOOLEAN NOT NULL -- or else one of a cluster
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
