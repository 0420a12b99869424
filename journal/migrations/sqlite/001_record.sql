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
