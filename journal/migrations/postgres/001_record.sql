-- +goose Up
-- The columns are those of the SQLite schema, which explains them.
CREATE TABLE conversations (
    id       text COLLATE "C" PRIMARY KEY,
    owner    text NOT NULL,
    parent   text COLLATE "C" NOT NULL DEFAULT '',
    seq      bigint NOT NULL DEFAULT 0,
    holder   bigint NOT NULL,
    token    bigint NOT NULL,
    status   text NOT NULL DEFAULT '',
    asked    bigint NOT NULL DEFAULT 0,
    started  timestamptz,
    model    text NOT NULL DEFAULT '',
    question text NOT NULL DEFAULT '',
    result   text
);
CREATE INDEX conversations_by_time ON conversations (parent, started, id);
CREATE INDEX conversations_by_owner ON conversations (owner, parent, started, id);
CREATE INDEX conversations_by_status ON conversations (status, parent, started, id);

CREATE TABLE entries (
    conversation text COLLATE "C" NOT NULL,
    seq          bigint NOT NULL,
    time         timestamptz NOT NULL,
    kind         text NOT NULL,
    body         text NOT NULL,
    exact        bytea,
    PRIMARY KEY (conversation, seq)
);

CREATE TABLE usage (
    conversation          text COLLATE "C" NOT NULL,
    day                   date NOT NULL,
    model                 text COLLATE "C" NOT NULL,
    owner                 text NOT NULL,
    runs                  bigint NOT NULL,
    requests              bigint NOT NULL,
    tool_calls            bigint NOT NULL,
    tool_errors           bigint NOT NULL,
    input_tokens          bigint NOT NULL,
    output_tokens         bigint NOT NULL,
    thinking_tokens       bigint NOT NULL,
    cache_read_tokens     bigint NOT NULL,
    cache_write_tokens    bigint NOT NULL,
    cache_write_1h_tokens bigint NOT NULL,
    web_searches          bigint NOT NULL,
    unpriced              bigint NOT NULL,
    cost_usd              double precision NOT NULL,
    cache_saved_usd       double precision NOT NULL,
    PRIMARY KEY (day, model, conversation)
);
CREATE INDEX usage_by_conversation ON usage (conversation);

CREATE TABLE leases (
    holder  bigint PRIMARY KEY,
    expires timestamptz NOT NULL
);
