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

CREATE TABLE jobs (
    conversation text COLLATE "C" PRIMARY KEY,
    seq          bigint NOT NULL,
    max_cost     double precision NOT NULL,
    max_rounds   bigint NOT NULL,
    set_aside    double precision NOT NULL
);

CREATE TABLE owners (
    owner  text PRIMARY KEY,
    stored bigint NOT NULL
);

CREATE TABLE spending (
    owner text NOT NULL,
    day   date NOT NULL,
    shard bigint NOT NULL,
    usd   double precision NOT NULL,
    PRIMARY KEY (owner, day, shard)
);

CREATE TABLE servers (
    token  bigint PRIMARY KEY,
    holder bigint NOT NULL,
    alone  boolean NOT NULL
);

CREATE TABLE receipts (
    conversation text COLLATE "C" NOT NULL,
    key          text NOT NULL,
    digest       text NOT NULL,
    PRIMARY KEY (conversation, key)
);

CREATE TABLE files (
    conversation text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    seq          bigint NOT NULL,
    uploaded     boolean NOT NULL,
    size         bigint NOT NULL,
    content      bigint NOT NULL,
    PRIMARY KEY (conversation, name, seq)
);

CREATE TABLE chunks (
    conversation text COLLATE "C" NOT NULL,
    content      bigint NOT NULL,
    part         bigint NOT NULL,
    data         bytea NOT NULL,
    PRIMARY KEY (conversation, content, part)
);

-- The rest is PostgreSQL's alone.
CREATE TABLE leases (
    holder  bigint PRIMARY KEY,
    expires timestamptz NOT NULL
);

-- Any role can listen or send on a channel if it knows the name, so that is as private as the tables.
CREATE TABLE channel (name text NOT NULL);
INSERT INTO channel VALUES ('reckon-' || gen_random_uuid());
